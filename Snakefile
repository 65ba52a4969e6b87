"""onevoice's experiments. `snakemake --cores N` runs what config.yaml asks for, and only what is not yet cached.

Every job fills one directory, work/<rule>/<speaker>/<key>. The key is a hash of the job's settings, code and input.
Parts of the results are targets too, such as results/latest/scores.csv and results/latest/audio/lsa.
"""

import sys
from pathlib import Path

ONEVOICE_DIRECTORY = str(workflow.current_basedir)
if Path(ONEVOICE_DIRECTORY, "src/onevoice").is_dir():  # in a clone, run the code that lies here
    sys.path.insert(0, str(Path(ONEVOICE_DIRECTORY, "src")))

from onevoice.pipeline.launch import Pipeline

pipeline = Pipeline(workflow, ONEVOICE_DIRECTORY)


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/enhancement.smk"
include: "workflow/rules/plugins.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/verification.smk"
include: "workflow/rules/report.smk"


pipeline.validate_rules()


rule all:
    """Point results/latest at the complete results, and print their tables."""
    default_target: True
    localrule: True
    retries: 0
    input:
        results=pipeline.inputs.list_all_outputs(),
    log:
        "work/logs/all.log",
    run:
        pipeline.finish_run()


onstart:
    pipeline.start_run()


onsuccess:
    pipeline.stop_run()


onerror:
    pipeline.stop_run()
