"""Relative transfer functions (RTFs), at a resolution that includes the reverberation.

In a transform much longer than the RIR, a stationary source reaches the two microphones with one complex ratio per bin.
An RTF is that ratio as a unit steering vector, shape (2, RTF_BINS), whose first element is real.
"""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, normalize_rms, subsample_evenly
from onevoice.dsp.chunking import split_segments
from onevoice.dsp.covariance import compute_covariance, compute_steering_vector
from onevoice.dsp.fft import compute_rfft
from onevoice.dsp.stft import compute_power
from onevoice.enhancement.neural.parameters import NEURAL

RTF_FFT_SIZE = 65_536
RTF_BINS = RTF_FFT_SIZE // 2 + 1
MAX_SEGMENT_SAMPLES = 3 * SAMPLE_RATE  # per transform; the remainder is padding for the reverberation
TAPER_SAMPLES = SAMPLE_RATE // 10
MAX_SEGMENTS = 100
CLUSTERING_BINS = slice(RTF_FFT_SIZE // 128, RTF_FFT_SIZE // 4, 8)  # a subset of 125 Hz to 4 kHz


def estimate_rtfs(speech: Sequence[Array]) -> Array:
    """Cluster clean speech by position, and estimate each cluster's RTF by its principal eigenvector.

    Args:
        speech: Segments, each of shape (channels, samples). Mono ones are ignored.

    Returns:
        Shape (positions, 2, RTF_BINS). There are no positions if all segments are mono.
    """
    stereo = [segment for segment in split_segments(speech, MAX_SEGMENT_SAMPLES) if len(segment) == 2]
    if not stereo:
        return np.zeros((0, 2, RTF_BINS), np.complex64)
    spectra = [compute_tapered_spectrum(segment) for segment in subsample_evenly(stereo, MAX_SEGMENTS)]
    labels = _cluster_spectra(np.stack([spectrum[:, CLUSTERING_BINS] for spectrum in spectra]))
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    totals = (np.sum([compute_covariance(spectra[index]) for index in cluster], axis=0) for cluster in clusters)
    return np.stack([compute_steering_vector(smooth_triangularly(total, 1)) for total in totals])


def add_swapped_rtfs(rtfs: Array) -> Array:
    """Return `rtfs`, shape (positions, 2, bins), followed by their equivalents for swapped channels."""
    return np.concatenate([rtfs, rtfs[:, ::-1] * np.exp(-1j * np.angle(rtfs[:, 1:]))])


def compute_tapered_spectrum(segment: Array) -> Array:
    """Return the spectrum, shape (2, RTF_BINS), of `segment`. Its ends are tapered, as a cut RIR tail fits no RTF."""
    ramp = np.minimum(np.arange(1, segment.shape[-1] + 1, dtype=np.float32) / TAPER_SAMPLES, 1)
    return compute_rfft(normalize_rms(segment) * (ramp * ramp[::-1]), RTF_FFT_SIZE)


def apply_blocking_matrix(spectrum: Array, rtf: Array) -> Array:
    """Cancel the source with `rtf` from `spectrum`, both of shape (..., 2, bins), to shape (..., bins)."""
    return rtf[..., 0, :] * spectrum[..., 1, :] - rtf[..., 1, :] * spectrum[..., 0, :]


def compute_residual_log_ratio(spectrum: Array, rtf: Array) -> Array:
    """Return the mean log fraction of the power of `spectrum`, (..., 2, bins), that blocking `rtf` leaves."""
    residual = compute_power(apply_blocking_matrix(spectrum, rtf))
    return np.log(residual / (compute_power(spectrum).sum(axis=-2) + TINY) + 1e-3).mean(axis=-1)


def smooth_triangularly(values: Array, passes: int) -> Array:
    """Smooth `values`, shape (rows, columns), along the columns, by a triangle that doubles in each of `passes`."""
    for step in (2**index for index in range(passes)):
        padded = np.pad(values, ((0, 0), (step, step)), "edge")
        values = 0.5 * values + 0.25 * (padded[:, : -2 * step] + padded[:, 2 * step :])
    return values


def _cluster_spectra(spectra: Array) -> Array:
    """Run k-means on the blocking residual, initialized from the segments' lateral order."""
    count = np.clip(len(spectra) // NEURAL.segments_per_rtf, 1, NEURAL.max_rtfs)
    covariances = np.stack([compute_covariance(spectrum) for spectrum in spectra])
    covariances /= np.sqrt(covariances[:, :1] + covariances[:, 1:2] + TINY)
    lateral = -np.sign(covariances[:, 3, : spectra.shape[-1] // 2]).mean(axis=1)
    labels = lateral.argsort().argsort() * count // len(spectra)
    for _ in range(NEURAL.clustering_iterations):
        rtfs = [compute_steering_vector(covariances[labels == label].sum(axis=0)) for label in np.unique(labels)]
        labels = np.argmin([compute_residual_log_ratio(spectra, rtf) for rtf in rtfs], axis=0)
    return labels
