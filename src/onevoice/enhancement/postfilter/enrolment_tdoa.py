"""The speaker's time difference of arrival (TDOA) during enrolment."""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import Array
from onevoice.dsp.tdoa import TDOA_LAGS, compute_gcc_phat
from onevoice.enhancement.stage import Product, stage

MAX_SEGMENTS = 100


@stage("speaker", name="seat")
def estimate_enrolment_tdoa(enrolment: Sequence[Array]) -> Product:
    """Find the peak of the summed GCC-PHAT.

    Args:
        enrolment: Segments, each of shape (channels, samples).

    Returns:
        `delay`, in samples. It is NaN if all segments are mono.
    """
    stereo = [segment for segment in enrolment if len(segment) == 2]
    correlations = [compute_gcc_phat(segment) for segment in stereo[:: len(stereo) // MAX_SEGMENTS + 1]]
    return Product(delay=np.array(TDOA_LAGS[np.sum(correlations, axis=0).argmax()] if stereo else np.nan))
