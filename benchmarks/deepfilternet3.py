"""DeepFilterNet3 as a method of the pipeline: --set plugins=benchmarks/deepfilternet3.py"""

from peers import run_deepfilternet3

from onevoice.core.arrays import Array
from onevoice.enhancement.stage import method


@method
def deepfilternet3(mixture: Array) -> Array:
    return run_deepfilternet3(mixture)
