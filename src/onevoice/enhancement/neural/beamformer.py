"""The linear front end, which computes four outputs, shape (channels, 4, samples), as the network's input.

    adaptive   the MVDR beamformer
    fixed      the projection onto the target's RTF (a matched filter)
    recorded   the channel itself
    blocked    the output of the blocking matrix

The target is equal in the first three, and absent from the last.
"""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.covariance import compute_covariance
from onevoice.dsp.fft import compute_rfft
from onevoice.dsp.stft import compute_istft, compute_power, compute_stft
from onevoice.enhancement.neural.parameters import NEURAL
from onevoice.enhancement.neural.steering import RTF_FFT_SIZE, apply_blocking_matrix, smooth_triangularly

FFT_SIZE = 1024
HOP_LENGTH = FFT_SIZE // 2


def compute_mono_outputs(mixture: Array) -> Array:
    """Return the outputs for each channel of `mixture`, shape (channels, samples), processed on its own."""
    return np.stack([mixture, mixture, mixture, np.zeros_like(mixture)], axis=1)


def compute_beamformer_outputs(mixture: Array, rtf: Array) -> Array:
    """Steer the beamformers at the target.

    Args:
        mixture: Shape (2, samples), of at most `MAX_SEGMENT_SAMPLES`.
        rtf: The target's relative transfer function, shape (2, RTF_BINS).

    Returns:
        Shape (2, 4, samples).
    """
    length, spectrum = mixture.shape[-1], compute_rfft(mixture, RTF_FFT_SIZE)
    fixed = np.fft.irfft(rtf * (rtf.conj() * spectrum).sum(axis=0))[:, :length]
    blocked = np.fft.irfft(apply_blocking_matrix(spectrum, rtf))[:length]
    covariance = compute_covariance(compute_rfft(_estimate_noise(mixture, blocked), RTF_FFT_SIZE))
    weights = compute_mvdr_weights(smooth_triangularly(covariance, NEURAL.smoothing_passes), rtf)
    adaptive = np.fft.irfft(rtf * (weights.conj() * spectrum).sum(axis=0))[:, :length]
    return np.stack([adaptive, fixed, mixture, np.broadcast_to(blocked, mixture.shape)], axis=1)


def select_rtf(mixture: Array, target_estimate: Array, rtfs: Array) -> Array:
    """Select the RTF whose blocking matrix leaves the least power in the target's bins.

    Args:
        mixture: Shape (2, samples).
        target_estimate: A first estimate at the first channel, shape (1, samples).
        rtfs: The candidates, shape (candidates, 2, RTF_BINS).

    Returns:
        Shape (2, RTF_BINS).
    """
    low = slice(RTF_FFT_SIZE // 4 + 1)  # the band below 4 kHz, at half the sample rate
    spectrum = compute_rfft(np.vstack([target_estimate, mixture]), RTF_FFT_SIZE)[:, low]
    audio = np.fft.irfft(np.vstack([spectrum, apply_blocking_matrix(spectrum[1:], rtfs[..., low])]))
    spectra = compute_stft(audio[:, : mixture.shape[-1] // 2 + 1], FFT_SIZE // 2, FFT_SIZE // 2)
    target, left, right, *residuals = compute_power(spectra)
    weight = np.sqrt(target) * np.minimum(target / (left + TINY), 1) ** 2
    return rtfs[np.argmin([(weight * np.log(x / (left + right + TINY) + 3e-3)).sum() for x in residuals])]


def compute_mvdr_weights(noise_covariance: Array, rtf: Array) -> Array:
    """Compute the minimum variance distortionless response, `w = R^-1 d / (d^H R^-1 d)`, with diagonal loading.

    Args:
        noise_covariance: `R`, shape (4, bins).
        rtf: `d`, shape (2, bins).

    Returns:
        `w`, shape (2, bins).
    """
    left, right, real, imaginary = noise_covariance / (noise_covariance[0] + noise_covariance[1] + TINY)
    left, right, cross = left + NEURAL.loading, right + NEURAL.loading, real - 1j * imaginary
    weights = np.stack([right * rtf[0] - cross.conj() * rtf[1], left * rtf[1] - cross * rtf[0]])
    return weights * (1 / (rtf.conj() * weights).real.sum(axis=0))


def _estimate_noise(mixture: Array, blocked: Array) -> Array:
    """Attenuate the bins of `mixture` in which the `blocked` signal holds a small fraction of the power."""
    spectra = compute_stft(mixture, FFT_SIZE, HOP_LENGTH)
    powers = compute_power(compute_stft(blocked, FFT_SIZE, HOP_LENGTH)), compute_power(spectra).sum(axis=0)
    blocked_power, total_power = (smooth_triangularly(smooth_triangularly(power.T, 1).T, 1) for power in powers)
    fraction = blocked_power / (total_power + TINY)
    mask = fraction / (fraction + 0.4 * fraction.mean(axis=0) + TINY)
    return compute_istft(spectra * mask, FFT_SIZE, HOP_LENGTH, len(blocked))
