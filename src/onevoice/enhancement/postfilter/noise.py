"""The stationary noise tracker (section 3.2) of Rangachari and Loizou (2006).

A bin holds speech while its smoothed power exceeds its tracked minimum by a threshold. The noise estimate is updated in
proportion to the probability of speech absence.
"""

from typing import Literal

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.kernels import compile_when_hot, vector_range
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.stft import compute_power
from onevoice.enhancement.stage import Product, stage

MIN_POWER = 1e-20  # prevents division by zero, and keeps the recursions out of the slow subnormal range
PADDED_FRAMES = 2  # the first windows extend before the start of the audio


@section("noise")
class NoiseSettings(Settings):
    """Rangachari and Loizou's noise tracker (section 3.2)."""

    power_smoothing: float = setting(0.7, "eta: smoothing of the noisy power.", ge=0, lt=1)
    minimum_smoothing: float = setting(0.998, "gamma: how slowly the tracked minimum rises.", ge=0, le=1)
    look_ahead: float = setting(0.8, "beta: the look-ahead factor of the minimum tracking.", ge=0, lt=1)
    presence_smoothing: float = setting(0.2, "alpha_p: smoothing of the speech presence probability.", ge=0, le=1)
    noise_smoothing: float = setting(0.95, "alpha_d: smoothing of the noise where speech is absent.", ge=0, le=1)
    threshold_low: float = setting(2.0, "delta up to split_hz: power over minimum that counts as speech.", gt=0)
    threshold_high: float = setting(5.0, "delta above split_hz.", gt=0)
    split_hz: float = setting(3000.0, "The frequency at which delta changes.", ge=0, le=8000)
    start_frames: int = setting(5, "Frames averaged for the initial estimate.", ge=1, le=1000)
    update_from: Literal["periodogram", "smoothed"] = setting(
        "periodogram", "What the estimate follows: |Y|^2 as in their paper, or the smoothed power as in their code."
    )


@stage("utterance", name="noise")
def track_stationary_noise(wiener: Product, settings: NoiseSettings) -> Product:
    """Estimate the stationary noise.

    Args:
        wiener: The spectra `Y`, shape (frames, bins).
        settings: The tracker's constants.

    Returns:
        `amplitude`, which is `D_st`, shape (frames, bins).
    """
    power = compute_power(wiener["spectra"])
    is_audible = power.max(axis=1) > 0  # digital silence would reset the minimum to zero, and freeze the estimate
    first = min(int(is_audible.argmax()) + PADDED_FRAMES, len(power) - 1)
    initial = power[first : first + settings.start_frames].mean(axis=0)
    is_low = np.linspace(0, SAMPLE_RATE / 2, power.shape[1]) <= settings.split_hz
    threshold = np.where(is_low, settings.threshold_low, settings.threshold_high).astype(np.float32)
    minimum_constants = settings.power_smoothing, settings.minimum_smoothing, settings.look_ahead
    constants = np.array([*minimum_constants, settings.presence_smoothing, settings.noise_smoothing], np.float32)
    estimate = _track_noise(power, is_audible, initial, threshold, constants, settings.update_from == "smoothed")
    return Product(amplitude=np.sqrt(estimate, out=estimate))


@compile_when_hot
def _track_noise(
    power: Array, is_audible: Array, initial: Array, threshold: Array, constants: Array, use_smoothed: bool
) -> Array:
    eta, gamma, beta, alpha_p, alpha_d = constants
    one, tiny = np.float32(1), np.float32(MIN_POWER)
    rise, absence_weight = (one - gamma) / (one - beta), (one - alpha_p) * (one - alpha_d)
    smoothed, minimum, estimate = initial.copy(), initial.copy(), initial.copy()
    step = np.full_like(initial, one - alpha_d)  # 1 - alpha_s, which is (1 - alpha_d) times the probability of absence
    estimates = np.empty_like(power)
    for frame in range(len(power)):
        row = power[frame]
        for k in vector_range(len(row)) if is_audible[frame] else range(0):
            observed, previous, lowest = row[k] + tiny, smoothed[k], minimum[k]
            current = eta * previous + (one - eta) * observed
            raised = gamma * lowest + rise * (current - beta * previous)
            minimum[k] = lowest = np.float32(lowest < current) * raised + np.float32(lowest >= current) * current
            smoothed[k] = current
            step[k] = alpha_p * step[k] + absence_weight * np.float32(current <= threshold[k] * lowest) + tiny
            estimate[k] = np.abs(estimate[k] + step[k] * ((current if use_smoothed else observed) - estimate[k]))
        estimates[frame] = estimate
    return estimates
