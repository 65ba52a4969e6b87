"""The time difference of arrival (TDOA) between two microphones, by GCC-PHAT. Delays are in samples."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.dsp.fft import compute_rfft, find_fast_size
from onevoice.dsp.stft import compute_stft

MAX_TDOA = round(1.0 / 343 * SAMPLE_RATE) + 1  # for microphones 1 m apart
OVERSAMPLING = 16
TDOA_LAGS = np.arange(-MAX_TDOA * OVERSAMPLING, MAX_TDOA * OVERSAMPLING + 1) / OVERSAMPLING
FFT_SIZE = 512


def compute_gcc_phat(audio: Array) -> Array:
    """Compute the generalized cross-correlation with phase transform (Knapp and Carter 1976).

    Args:
        audio: Shape (2, samples).

    Returns:
        The correlation at each of `TDOA_LAGS`. At a positive lag the second channel is the later one.
    """
    left, right = compute_stft(audio, FFT_SIZE, FFT_SIZE)
    cross = right * left.conj()
    whitened = (cross * (1 / (np.abs(cross) + TINY))).mean(axis=0)
    correlation = np.fft.irfft(whitened, FFT_SIZE * OVERSAMPLING) * OVERSAMPLING
    return correlation[(TDOA_LAGS * OVERSAMPLING).astype(int)]


def remove_delay(audio: Array, delay: float) -> Array:
    """Advance `audio`, shape (samples,), by a fractional `delay` in samples."""
    size = find_fast_size(len(audio) + FFT_SIZE)
    phase = np.arange(size // 2 + 1, dtype=np.float32) * np.float32(2 * np.pi * delay / size)
    return np.fft.irfft(compute_rfft(audio, size) * (np.cos(phase) + 1j * np.sin(phase)), size)[: len(audio)]
