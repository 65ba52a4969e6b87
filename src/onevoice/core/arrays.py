"""The array conventions of the package.

Audio is float32 with time on the last axis, `(samples,)` or `(channels, samples)`, at `SAMPLE_RATE` unless a rate is
passed with it. Spectra are complex64, `(..., frames, bins)`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SAMPLE_RATE = 16_000
TINY = 1e-20  # added to powers, so that division and logarithms are defined for digital silence


def compute_rms(audio: Array) -> float:
    """Return the root mean square of `audio` over all axes, or 0 if it is empty."""
    return float(np.sqrt(np.sum(np.square(audio), dtype=np.float64) / max(audio.size, 1)))


def normalize_rms(audio: Array, level_db: float = 0) -> Array:
    """Scale `audio` to an RMS of `level_db` dBFS. All-zero audio is returned unchanged."""
    return audio * (10 ** (level_db / 20) / (compute_rms(audio) or 1.0))


def fit_length(audio: Array, length: int) -> Array:
    """Truncate or zero-pad the last axis of `audio` to `length` samples."""
    if length <= audio.shape[-1]:
        return audio[..., :length]
    padded = np.zeros((*audio.shape[:-1], length), audio.dtype)
    padded[..., : audio.shape[-1]] = audio
    return padded


def normalize_rows(vectors: Array) -> Array:
    """Scale `vectors`, shape (..., dimensions), to unit Euclidean norm along the last axis."""
    return vectors / np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True) + TINY)


def compute_log_sum_exp(scores: Array) -> Array:
    """Return `ln sum exp` of `scores` along the last axis."""
    peak = scores.max(axis=-1)
    return peak + np.log(np.exp(scores - peak[..., None]).sum(axis=-1))


def subsample_evenly(items: Any, max_count: int) -> Any:
    """Return every n-th entry of the sequence `items`, with the smallest n that leaves at most `max_count`."""
    return items[:: -(-len(items) // max_count) or 1]
