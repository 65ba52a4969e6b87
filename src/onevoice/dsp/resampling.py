"""Sample rate conversion."""

import numpy as np
import soxr

from onevoice.core.arrays import Array


def resample_audio(audio: Array, rate: int, new_rate: int) -> Array:
    """Resample `audio`, shape (samples,) or (channels, samples), from `rate` to `new_rate` Hz."""
    return audio if rate == new_rate else np.ascontiguousarray(soxr.resample(audio.T.copy(), rate, new_rate).T)
