"""The common part of Ephraim and Malah's MMSE estimators.

Both gains have the form `xi / (1 + xi) * f(nu)`, with `nu = gamma * xi / (1 + xi)`, where `xi` is the a priori SNR and
`gamma` the a posteriori SNR. They differ only in `f`, which is tabulated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.kernels import compile_when_hot, vector_range
from onevoice.core.settings import Settings, setting

MIN_POWER = 1e-20  # prevents division by zero
TABLE_STEPS = 256  # entries per unit of sqrt(nu)
BLOCK_FRAMES = 32  # what does not depend on the previous frame is computed for this many at once


@dataclass(frozen=True)
class MmseSettings(Settings):
    decision_weight: float = setting(0.98, "Weight of the previous frame in the a priori SNR.", ge=0, lt=1)
    prior_snr_floor_db: float = setting(-25.0, "Minimum a priori SNR.", ge=-100, le=20)
    posterior_snr_cap: float = setting(40.0, "Maximum a posteriori SNR, as a ratio.", ge=1, le=1e6)
    max_gain: float = setting(1.0, "Maximum gain.", gt=0, le=100)


def compute_mmse_gain(
    amplitude: Array, noise: Array, factor: Callable[[Array], Array], settings: MmseSettings
) -> Array:
    """Compute a spectral gain with the decision-directed a priori SNR (Ephraim and Malah 1984, equation 51).

    Args:
        amplitude: The noisy amplitudes `|Y|`, shape (frames, bins).
        noise: The noise amplitudes, shape (frames, bins).
        factor: The estimator's `f(nu)`.
        settings: The smoothing weight and the limits.

    Returns:
        The gain, shape (frames, bins).
    """
    floor = 10 ** (settings.prior_snr_floor_db / 10)
    constants = np.array([settings.decision_weight, floor, settings.posterior_snr_cap, settings.max_gain], np.float32)
    return _compute_gain(amplitude, noise, *_build_table(factor, settings.posterior_snr_cap), constants)


@cache
def _build_table(factor: Callable[[Array], Array], max_nu: float) -> tuple[Array, Array]:
    """Return the intercepts and slopes that interpolate `r * f(r**2)`, which unlike `f` is smooth at zero."""
    indices = np.arange(np.sqrt(max_nu) * TABLE_STEPS + 3)
    root = np.maximum(indices / TABLE_STEPS, 1e-8)
    slopes = np.diff(values := root * factor(root**2))
    return (values[:-1] - indices[:-1] * slopes).astype(np.float32), slopes.astype(np.float32)


@compile_when_hot
def _compute_gain(amplitude: Array, noise: Array, intercepts: Array, slopes: Array, constants: Array) -> Array:
    weight, floor, cap, max_gain = constants  # `denominator` below is 1 + xi
    one, tiny, steps = np.float32(1), np.float32(MIN_POWER), np.float32(TABLE_STEPS)
    (frame_count, bin_count), last_index, min_denominator = amplitude.shape, np.int32(len(slopes) - 1), one + floor
    gain = np.empty_like(amplitude)
    previous_power = np.square(noise[0])  # an initial a priori SNR of 0 dB
    root, value = np.empty((2, bin_count), np.float32)
    previous_weight, offset, scaled_posterior, gain_scale = np.empty((4, BLOCK_FRAMES, bin_count), np.float32)
    for start in range(0, frame_count, BLOCK_FRAMES):
        noisy, noise_block = amplitude[start : start + BLOCK_FRAMES], noise[start : start + BLOCK_FRAMES]
        for t in vector_range(len(noisy)):
            for k in vector_range(bin_count):
                inverse_power = one / (noise_block[t, k] * noise_block[t, k] + tiny)
                posterior = np.minimum(cap, noisy[t, k] * noisy[t, k] * inverse_power + tiny)
                previous_weight[t, k] = weight * inverse_power
                offset[t, k] = weight + (one - weight) * np.maximum(posterior, one)
                scaled_posterior[t, k], gain_scale[t, k] = steps * steps * posterior, one / (steps * posterior)
        for t in range(len(noisy)):
            out = gain[start + t]
            # Three loops, because the table lookup would prevent the vectorization of a single one.
            for k in vector_range(bin_count):
                denominator = np.maximum(previous_power[k] * previous_weight[t, k] + offset[t, k], min_denominator)
                root[k] = np.sqrt(scaled_posterior[t, k] - scaled_posterior[t, k] / denominator)
            for k in vector_range(bin_count):
                index = np.minimum(np.uint32(root[k]), last_index)
                value[k] = intercepts[index] + slopes[index] * root[k]
            for k in vector_range(bin_count):
                out[k] = np.minimum(value[k] * root[k] * gain_scale[t, k], max_gain)
                previous_power[k] = np.square(out[k] * noisy[t, k])
    return gain
