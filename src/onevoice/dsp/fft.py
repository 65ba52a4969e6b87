"""Real transforms along the last axis. They use NumPy, since importing `scipy.fft` takes longer than most jobs."""

import math
from functools import cache

import numpy as np

from onevoice.core.arrays import Array, fit_length


def compute_rfft(signals: Array, size: int | None = None) -> Array:
    """Return the DFT, shape (..., size // 2 + 1), of `signals`, shape (..., samples), in their precision."""
    size = size or signals.shape[-1]
    # NumPy vectorizes over rows only if they need no padding, and without a normalization it computes in float64.
    spectra = np.fft.rfft(signals if size == signals.shape[-1] else fit_length(signals, size), norm="forward")
    parts = spectra.view(spectra.real.dtype) if spectra.flags.c_contiguous else spectra
    parts *= size
    return spectra


def find_fast_size(min_size: int) -> int:
    """Return the smallest DFT length from `min_size` on that has no prime factor above 5.

    >>> find_fast_size(1), find_fast_size(7), find_fast_size(1001), find_fast_size(4096)
    (1, 8, 1024, 4096)
    """
    exponents = range(math.ceil(math.log(min_size, 3)) + 1)
    odd_factors = (3**threes * 5**fives for threes in exponents for fives in exponents)
    return min(odd << (-(-min_size // odd) - 1).bit_length() for odd in odd_factors)


@cache
def get_dct_basis(size: int, count: int) -> Array:
    """Return the first `count` vectors of the orthonormal DCT-II, shape (size, count)."""
    basis = np.cos(np.pi * (np.arange(size)[:, None] + 0.5) * np.arange(count) / size)
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
