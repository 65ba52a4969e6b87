"""Detection of a delay between an estimate and its reference, which would invalidate the scores."""

import numpy as np

from onevoice.core.arrays import TINY, fit_length
from onevoice.dsp.fft import compute_rfft, find_fast_size
from onevoice.metrics.signals import CHUNK_SAMPLES, Signal, iterate_chunks

MIN_PEAK_STDS = 12.0  # of the whitened correlation
MIN_PEAK_RATIO = 1.3  # to the correlation at lag zero


def find_lag(reference: Signal, estimate: Signal) -> int:
    """Return the delay in samples of `estimate` against `reference`, both (samples,), or 0 if none is significant.

    Whitening prevents a pitch period from being taken for a delay, and the plain correlation must agree.
    """
    start = CHUNK_SAMPLES * int(np.argmax([chunk.var() * len(chunk) for chunk in iterate_chunks(reference)]))
    excerpt = reference[start : start + CHUNK_SAMPLES]
    pair = np.stack([excerpt, fit_length(estimate[start : start + CHUNK_SAMPLES], len(excerpt))])
    pair -= pair.mean(axis=1, keepdims=True)
    size = find_fast_size(2 * pair.shape[-1])
    clean, estimated = compute_rfft(pair, size)
    cross = estimated * clean.conj()
    plain, whitened = np.abs(np.fft.irfft([cross, cross / (np.abs(cross) ** 0.8 + TINY)], size))
    peak = int(whitened.argmax())
    is_significant = whitened[peak] > max(MIN_PEAK_STDS * np.sqrt(np.mean(whitened**2)), MIN_PEAK_RATIO * whitened[0])
    return (peak + size // 2) % size - size // 2 if is_significant and plain[peak] > plain[0] else 0


def describe_lag(lag: int, rate: int) -> str:
    """Return the error message for a delay of `lag` samples at `rate` Hz."""
    side, lag = "behind" if lag > 0 else "ahead of", abs(lag)
    return f"has a delay: it is {lag} samples ({1000 * lag / rate:.1f} ms) {side} its reference; align it first"
