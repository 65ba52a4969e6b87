"""The mel filter bank."""

from functools import cache

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array


@cache
def get_mel_filters(fft_size: int, band_count: int, low_hz: float = 0.0, high_hz: float = SAMPLE_RATE / 2) -> Array:
    """Return triangular filters of unit sum from `low_hz` to `high_hz`, shape (fft_size // 2 + 1, band_count)."""
    edges_hz = 700 * np.expm1(np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), band_count + 2))
    bin_hz = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    filters = np.stack([np.interp(bin_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(band_count)], axis=1)
    return (filters / filters.sum(axis=0)).astype(np.float32)
