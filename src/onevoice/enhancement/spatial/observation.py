"""A segment's local covariances, with the estimated target mask."""

from dataclasses import dataclass

import numpy as np

from onevoice.core.arrays import Array
from onevoice.dsp.covariance import compute_covariance, compute_mean_power
from onevoice.dsp.stft import compute_power, compute_stft

HOPS_PER_WINDOW = 4
POWER_FLOOR = 1e-6  # for audio at unit RMS


@dataclass(frozen=True)
class Observation:
    """Models are fitted to the means of frame pairs, which halves the work and lowers the covariances' variance."""

    spectra: Array  # (channels, frames, bins)
    covariances: Array  # (4, pairs, bins)
    power: Array  # (pairs, bins)
    mask: Array  # (pairs, bins)

    def estimate_target_covariance(self) -> Array:
        """Return the mask-weighted spatial covariance, shape (4, bins)."""
        return (self.covariances * (np.square(self.mask) / np.sqrt(self.power))).sum(axis=1)


def compute_observation(mixture: Array, target_estimate: Array, fft_size: int) -> Observation:
    """Analyse `mixture`, at unit RMS, and its `target_estimate`, both (channels, samples), with `fft_size`."""
    spectra, estimate = (compute_stft(x, fft_size, fft_size // HOPS_PER_WINDOW) for x in (mixture, target_estimate))
    covariances = _average_pairs(compute_covariance(spectra))
    target, noise = (_average_pairs(compute_power(x).sum(axis=0)) + POWER_FLOOR for x in (estimate, spectra - estimate))
    return Observation(spectra, covariances, compute_mean_power(covariances) + POWER_FLOOR, target / (target + noise))


def interpolate_pairs(values: Array, frame_count: int) -> Array:
    """Interpolate `values`, shape (..., pairs, bins), to shape (..., frame_count, bins)."""
    result = np.repeat(values, 2, axis=-2)
    step = 0.25 * np.diff(values, axis=-2)
    result[..., 1:-1:2, :] += step
    result[..., 2::2, :] -= step
    return result[..., :frame_count, :]


def _average_pairs(values: Array) -> Array:
    result = values[..., ::2, :].copy()
    result[..., : values.shape[-2] // 2, :] += values[..., 1::2, :]
    result[..., : values.shape[-2] // 2, :] *= 0.5
    return result
