"""Segmentation of a recording into spans of a few seconds in which the sources are stationary."""

from itertools import pairwise

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, compute_rms
from onevoice.dsp.chunking import find_nonzero_spans
from onevoice.dsp.covariance import compute_covariance, compute_stokes_vector, smooth_over_frequency
from onevoice.dsp.fft import compute_rfft
from onevoice.dsp.partition import find_optimal_partition
from onevoice.dsp.stft import get_window, split_frames
from onevoice.enhancement.spatial.parameters import SPATIAL

FFT_SIZE = 2048
STEP_SAMPLES = 1024  # the resolution of the boundaries
CHUNK_STEPS = 32  # analysed at once, which bounds the memory
CROSSFADE_SAMPLES = 512


def find_segments(audio: Array, max_seconds: float) -> list[slice]:
    """Segment a recording at the changes of its spatial features.

    Args:
        audio: Shape (2, samples).
        max_seconds: The maximum segment length.

    Returns:
        Slices that cover all but the digital silence. Adjacent ones overlap by `CROSSFADE_SAMPLES`.
    """
    segments, margin = [], CROSSFADE_SAMPLES // 2
    for start, stop in find_nonzero_spans(audio, SPATIAL.min_segment_steps * STEP_SAMPLES):
        edges = [start, *(start + offset for offset in _find_boundaries(audio[:, start:stop], max_seconds)), stop]
        segments += [slice(max(a - margin, start), min(b + margin, stop)) for a, b in pairwise(edges)]
    return [segment for segment in segments if compute_rms(audio[:, segment])]


def _find_boundaries(audio: Array, max_seconds: float) -> list[int]:
    steps = _detect_change_points(_compute_spatial_features(audio), int(max_seconds * SAMPLE_RATE / STEP_SAMPLES))
    return [STEP_SAMPLES * step - STEP_SAMPLES // 4 for step in steps]


def _compute_spatial_features(audio: Array) -> Array:
    """Return the Stokes vectors' fine structure over frequency at each step. Reflections tie it to the position."""
    step_count = audio.shape[-1] // STEP_SAMPLES
    frames = split_frames(audio / np.abs(audio).max(), FFT_SIZE, STEP_SAMPLES // 2)[:, : 2 * step_count]
    features = np.empty((step_count, 3, FFT_SIZE // 4), np.float32)
    for start in range(0, step_count, CHUNK_STEPS):
        spectra = compute_rfft(frames[:, 2 * start : 2 * (start + CHUNK_STEPS)] * get_window(FFT_SIZE))
        stokes = compute_stokes_vector(compute_covariance(spectra[..., :-1]))
        stokes -= SPATIAL.smooth_fraction_removed * smooth_over_frequency(stokes, SPATIAL.smoothing_bins)
        stokes = stokes[:, ::2] + stokes[:, 1::2]
        features[start : start + CHUNK_STEPS] = (stokes[..., ::2] + stokes[..., 1::2]).swapaxes(0, 1)
    return features.reshape(step_count, 3 * FFT_SIZE // 4) / np.float32(FFT_SIZE**0.5)


def _detect_change_points(features: Array, max_steps: int) -> list[int]:
    """Minimize the squared distance of `features` from their segment's mean, plus a cost for each boundary."""
    min_steps = SPATIAL.min_segment_steps
    if len(features) < 2 * min_steps:
        return []
    sums = np.concatenate([np.zeros_like(features[:1]), features]).cumsum(axis=0, dtype=np.float64)
    squares = np.einsum("tf,tf->t", sums, sums)

    def compute_cost(starts: slice, stop: int, lengths: Array) -> Array:  # a segment lowers it by |sum|^2 / length
        return SPATIAL.boundary_cost - (squares[stop] - 2 * sums[starts] @ sums[stop] + squares[starts]) / lengths

    return find_optimal_partition(len(features), min_steps, max(max_steps, 2 * min_steps), compute_cost)
