"""The estimate's level relative to the reference: a metric in one file."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.metrics.registry import metric


@metric(title="Level error (dB)", higher_is_better=False)
def level_error(estimate: Array, reference: Array) -> float:
    return abs(20 * np.log10(estimate.std() / reference.std()))
