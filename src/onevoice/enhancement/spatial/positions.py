"""Enrolled source positions, as long-window spatial covariances clustered by k-means on their Stokes vectors.

From one position the target reaches the microphones through one pair of RIRs. So at each frequency a unitary rotation
of the two channels puts the target in the first and blocks it in the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onevoice.core.arrays import Array
from onevoice.dsp.covariance import (
    compute_covariance,
    compute_steering_vector,
    compute_stokes_vector,
    normalize_covariance,
    smooth_over_frequency,
)
from onevoice.dsp.fft import compute_rfft
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.enhancement.spatial.parameters import SPATIAL
from onevoice.models.kmeans import cluster_kmeans, compute_label_means

RESPONSE_TAPS = 16384  # longer than a room's reverberation
DIRECT_PATH_BINS = 513  # 500 Hz, which resolves the direct path and not the reflections
CLUSTERING_FFT_SIZE, CLUSTERING_BINS, CLUSTERING_DIMENSIONS, CLUSTERING_RESTARTS = 1024, slice(16, 400), 6, 8


@dataclass(frozen=True)
class Rotation:
    """A circular, and therefore exactly invertible, unitary filter for two channels."""

    steering_vector: Array  # (2, length // 2 + 1)
    length: int

    def apply_forward(self, audio: Array) -> Array:
        """Rotate `audio`, shape (2, at most `length`), to the matched and the blocked channel, shape (2, length)."""
        (a, b), (left, right) = self.steering_vector, compute_rfft(audio, self.length)
        return np.fft.irfft([a.conj() * left + b.conj() * right, a * right - b * left], self.length)

    def apply_inverse(self, audio: Array) -> Array:
        """Rotate `audio`, shape (2, length), back to the microphones."""
        (a, b), (matched, blocked) = self.steering_vector, compute_rfft(audio)
        return np.fft.irfft([a * matched - b.conj() * blocked, b * matched + a.conj() * blocked], self.length)


@dataclass(frozen=True)
class SourcePosition:
    covariance: Array  # (4, RESPONSE_TAPS // 2 + 1)
    response: Array  # (2, RESPONSE_TAPS): the steering vector in the time domain, with time zero in the middle

    def get_covariance(self, fft_size: int) -> Array:
        """Return the spatial covariance, shape (4, bins), at the resolution of `fft_size`."""
        return normalize_covariance(_downsample_bins(self.covariance, fft_size), SPATIAL.position_loading)

    def get_rotated_covariance(self, fft_size: int) -> Array:
        """Return the covariance, shape (4, bins), after the rotation. Movement leaks into the blocked channel."""
        incoherence = np.maximum(1 - np.linalg.norm(compute_stokes_vector(self.covariance), axis=0), 0)
        leak = _downsample_bins(incoherence, fft_size)
        return normalize_covariance(np.stack([2 - leak, leak, 0 * leak, 0 * leak]), SPATIAL.position_loading)

    def scale_second_channel(self, gain: float) -> "SourcePosition":
        """Return the position as it is recorded with `gain` on the second channel."""
        return SourcePosition(
            scale_covariance(self.covariance, gain), self.response * np.array([[1], [gain]], np.float32)
        )

    def create_rotation(self, length: int) -> Rotation:
        """Return the rotation for audio of up to `length` samples."""
        indices = (np.arange(RESPONSE_TAPS) - RESPONSE_TAPS // 2) % length
        wrapped = np.array([np.bincount(indices, taps, length) for taps in self.response], np.float32)
        steering_vector = compute_rfft(wrapped) + np.float32(1e-9)
        return Rotation(steering_vector / np.sqrt(compute_power(steering_vector).sum(axis=0)), length)


def scale_covariance(covariance: Array, gain: float) -> Array:
    """Return `covariance`, shape (4, bins), with `gain` on the second channel, normalized again."""
    return normalize_covariance(covariance * np.array([[1], [gain**2], [gain], [gain]], np.float32), 0)


def estimate_source_positions(segments: Sequence[Array], max_count: int) -> list[SourcePosition]:
    """Cluster enrolment segments by position.

    Args:
        segments: Each of shape (channels, samples), with a stationary speaker. Mono ones are ignored.
        max_count: The maximum number of positions.

    Returns:
        The positions. There are none if all segments are mono.
    """
    stereo = [segment for segment in segments if len(segment) == 2]
    labels = _cluster_segments(stereo, min(max_count, len(stereo) // SPATIAL.segments_per_position))
    sums = np.zeros((len(set(labels)), 4, RESPONSE_TAPS // 2 + 1), np.float32)
    for segment, label in zip(stereo, labels, strict=True):
        sums[label] += _sum_covariance(segment, RESPONSE_TAPS)
    return [SourcePosition(x, _compute_response(x)) for x in (normalize_covariance(total, 0) for total in sums)]


def _cluster_segments(stereo: Sequence[Array], cluster_count: int) -> Array:
    if cluster_count < 2:
        return np.zeros(len(stereo), int)
    covariances = (_sum_covariance(segment, CLUSTERING_FFT_SIZE)[:, CLUSTERING_BINS] for segment in stereo)
    features = np.stack([compute_stokes_vector(covariance).ravel() for covariance in covariances])
    features -= features.mean(axis=0)
    variances, axes = np.linalg.eigh(features @ features.T)
    points = (axes * np.sqrt(np.abs(variances)))[:, -CLUSTERING_DIMENSIONS:]

    def compute_inertia(labels: Array) -> float:
        return np.square(points - compute_label_means(points, labels, cluster_count)[labels]).sum()

    return min((cluster_kmeans(points, cluster_count, i) for i in range(CLUSTERING_RESTARTS)), key=compute_inertia)


def _compute_response(covariance: Array) -> Array:
    """A steering vector's phase is arbitrary. That of the direct path keeps the response short."""
    fine, coarse = map(compute_steering_vector, (covariance, smooth_over_frequency(covariance, DIRECT_PATH_BINS)))
    aligned = fine * np.exp(-1j * np.angle((coarse.conj() * fine).sum(axis=0)))
    return np.roll(np.fft.irfft(aligned), RESPONSE_TAPS // 2, axis=-1)


def _downsample_bins(values: Array, fft_size: int) -> Array:
    step = RESPONSE_TAPS // fft_size
    return smooth_over_frequency(values, step + 1)[..., ::step]


def _sum_covariance(segment: Array, fft_size: int) -> Array:
    return compute_covariance(compute_stft(segment, fft_size, fft_size // 2)).sum(axis=1)
