"""Spatial covariance matrices of two channels.

The Hermitian matrix `[[a, c + jd], [c - jd, b]]` is packed as the four real numbers `a, b, c, d` along the first axis.
One channel is treated as two uncorrelated channels of equal power, which carry no directional information.
"""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.stft import compute_power


def compute_covariance(spectra: Array) -> Array:
    """Return `x x^H` per bin, shape (4, ...), of `spectra`, shape (channels, ...)."""
    powers = compute_power(spectra)
    cross = spectra[0] * spectra[1].conj() if len(spectra) == 2 else np.zeros_like(spectra[0])
    return np.stack([powers[0], powers[-1], cross.real, cross.imag])


def compute_mean_power(covariance: Array) -> Array:
    """Return half the trace, shape (...), of `covariance`, shape (4, ...)."""
    return 0.5 * (covariance[0] + covariance[1])


def normalize_covariance(covariance: Array, loading: float) -> Array:
    """Scale `covariance`, shape (4, ...), to unit mean power, of which the fraction `loading` is diagonal loading."""
    scaled = covariance * ((1 - loading) / (compute_mean_power(covariance) + TINY))
    scaled[:2] += 1 - compute_mean_power(scaled)
    return scaled


def compute_determinant(covariance: Array) -> Array:
    """Return the determinant, shape (...), of `covariance`, shape (4, ...)."""
    a, b, c, d = covariance
    return a * b - c * c - d * d


def compute_cacg_ratio(model: Array, observed: Array) -> Array:
    """Evaluate the complex angular central Gaussian (cACG) density, relative to that of uncorrelated channels.

    Args:
        model: The distribution's covariance, shape (4, bins).
        observed: Local covariances at any level, shape (4, frames, bins).

    Returns:
        Likelihood ratios, shape (frames, bins).
    """
    determinant = compute_determinant(model)
    a, b, c, d = model / determinant
    whitened_trace = b * observed[0] + a * observed[1] - 2 * c * observed[2] - 2 * d * observed[3]
    quadratic_form = whitened_trace / (2 * compute_mean_power(observed) + TINY)
    return 1 / (determinant * np.square(quadratic_form + 1e-3))


def compute_stokes_vector(covariance: Array) -> Array:
    """Return the Stokes vector, shape (3, ...), of `covariance`: of norm 1 for one source, 0 without correlation."""
    a, b, c, d = covariance
    return np.stack([0.5 * (a - b), c, d]) / (compute_mean_power(covariance) + TINY)


def compute_steering_vector(covariance: Array) -> Array:
    """Return the principal eigenvector, shape (2, ...), of `covariance`, with unit norm and a real first element."""
    balance, real, imaginary = compute_stokes_vector(covariance)
    angle = 0.5 * np.arctan2(np.hypot(real, imaginary), balance)
    return np.stack([np.cos(angle), np.sin(angle) * np.exp(-1j * np.arctan2(imaginary, real))])


def smooth_over_frequency(values: Array, width: int) -> Array:
    """Return the moving average of `values`, shape (..., bins), over an odd `width` of bins."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(width // 2 + 1, width // 2)], mode="edge")
    sums = padded.cumsum(axis=-1, dtype=np.float64)
    return ((sums[..., width:] - sums[..., :-width]) / width).astype(np.float32)
