"""The network's input features. The constant factors scale each to a standard deviation of about one."""

import torch
from torch import Tensor

from onevoice.core.arrays import TINY
from onevoice.enhancement.neural.bands import to_bands

FEATURE_COUNT = 16
FLOOR = 1e-6  # of the chunk's mean power
TIME_AXIS, BAND_AXIS = 2, 3  # axes


def compute_features(spectra: Tensor, log_spectrum: Tensor) -> Tensor:
    """Compute level-invariant features.

    Args:
        spectra: The beamformer outputs, shape (batch, 4, frames, bins).
        log_spectrum: Each speaker's mean log spectrum, shape (batch, bands).

    Returns:
        Shape (batch, frames, bands, FEATURE_COUNT).
    """
    real, imaginary = spectra.real.contiguous(), spectra.imag.contiguous()
    powers = to_bands(real * real + imaginary * imaginary)
    means = powers.mean(dim=(TIME_AXIS, BAND_AXIS), keepdim=True)
    level = means[:, :1] + 1e-3 * means[:, 2:3] + TINY
    is_steered = (means[:, 3:] > 0).float()
    powers = powers / level + FLOOR
    logs = powers.log()
    adaptive, noise = logs[:, :1], logs[:, 3:]

    # The MVDR output's cross spectra with the fixed and recorded ones.
    in_phase = to_bands(real[:, :1] * real[:, 1:3] + imaginary[:, :1] * imaginary[:, 1:3]) / level
    quadrature = to_bands(imaginary[:, :1] * real[:, 1:3] - real[:, :1] * imaginary[:, 1:3]) / level
    to_coherence = (powers[:, :1] * powers[:, 1:3]).rsqrt()
    removed = (powers[:, :1] + powers[:, 1:2] - 2 * in_phase[:, :1]).clamp(min=FLOOR).log()

    # The target is present where the MVDR output exceeds the blocked one by more than in the noise-dominated frames.
    excess = adaptive - noise
    noise_weights = torch.softmax(0.5 * noise - excess.clamp(min=-3), dim=TIME_AXIS)
    noise_excess = (noise_weights * excess).sum(dim=TIME_AXIS, keepdim=True)

    columns = [
        0.3 * adaptive + 1,
        0.5 * (adaptive - adaptive.mean(dim=TIME_AXIS, keepdim=True)),
        0.3 * (adaptive - adaptive.mean(dim=BAND_AXIS, keepdim=True)),
        0.7 * (logs[:, 1:3] - adaptive),
        2 * (in_phase * to_coherence - 1) + is_steered,
        2 * quadrature * to_coherence,
        is_steered * 0.4 * excess,
        is_steered * 0.4 * (excess - noise_excess),
        is_steered * 0.4 * (removed - adaptive),
        is_steered * 0.4 * (noise - noise.mean(dim=TIME_AXIS, keepdim=True)),
        0.3 * powers[:, :1].mean(dim=TIME_AXIS, keepdim=True).log().expand_as(noise) + 0.5,
        (1 - is_steered).expand_as(noise),
        log_spectrum[:, None, None].expand_as(noise),
    ]
    return torch.cat(columns, dim=1).permute(0, 2, 3, 1).contiguous()
