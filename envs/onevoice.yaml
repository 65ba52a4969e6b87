# From the top of a clone:  conda env create -f envs/onevoice.yaml && conda activate onevoice
name: onevoice
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - filelock
  - jinja2
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - pip
  - pydantic
  - pytest
  - ruamel.yaml
  - scikit-learn
  - scipy
  - threadpoolctl
  - tqdm
  # The package, with what conda-forge lacks: Snakemake is among that. The path counts from this file.
  - pip:
      - -e ..[test]
