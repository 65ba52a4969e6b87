"""Segmentation of a recording at the changes of its spatial covariance."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.dsp.chunking import plan_chunks
from onevoice.dsp.covariance import compute_covariance, compute_determinant
from onevoice.dsp.partition import find_optimal_partition
from onevoice.dsp.stft import compute_stft
from onevoice.enhancement.neural.parameters import NEURAL
from onevoice.enhancement.neural.steering import MAX_SEGMENT_SAMPLES

STEP_SAMPLES = 512  # the resolution of the boundaries
COMPARED_BINS = slice(8, 400, 2)  # 125 Hz to 6 kHz
BOUNDARY_MARGIN = 128  # samples on each side of a boundary that are cross-faded


def detect_change_points(audio: Array) -> list[int]:
    """Maximize the likelihood of the normalized observations, under one spatial covariance per segment and bin.

    Args:
        audio: Shape (channels, samples).

    Returns:
        The interior boundaries in samples. Mono or short audio has none.
    """
    if len(audio) == 1 or audio.shape[-1] <= MAX_SEGMENT_SAMPLES:
        return []
    frames = compute_covariance(compute_stft(audio, 2 * STEP_SAMPLES, STEP_SAMPLES)[..., COMPARED_BINS]).swapaxes(0, 1)
    frames /= frames[:, :1] + frames[:, 1:2] + TINY
    frames[:, :2] += 0.01
    sums = np.concatenate([np.zeros_like(frames[:1]), frames]).cumsum(axis=0)

    def compute_cost(starts: slice, stop: int, lengths: Array) -> Array:
        log_determinant = np.log(compute_determinant((sums[stop] - sums[starts]).swapaxes(0, 1))).mean(axis=1)
        return lengths * (log_determinant - 2 * np.log(lengths)) + NEURAL.boundary_cost

    low, high = (x * SAMPLE_RATE // STEP_SAMPLES for x in (NEURAL.min_segment_seconds, NEURAL.max_segment_seconds))
    return [x * STEP_SAMPLES - STEP_SAMPLES // 2 for x in find_optimal_partition(len(frames), low, high, compute_cost)]


def plan_segment_chunks(edges: Sequence[int], max_samples: int, overlap: int) -> list[slice]:
    """Cover each span between consecutive `edges`, extended by `BOUNDARY_MARGIN`, as `plan_chunks` does."""
    spans = ((max(a - BOUNDARY_MARGIN, 0), min(b + BOUNDARY_MARGIN, edges[-1])) for a, b in pairwise(edges))
    return [chunk for span in spans for chunk in plan_chunks(*span, max_samples, overlap)]
