"""Time-frequency masks."""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.stft import compute_istft, compute_power, compute_stft

FFT_SIZE, HOP_LENGTH = 512, 128


def apply_common_mask(mixture: Array, target: Array) -> Array:
    """Apply the mask that `target` implies at the first channel to each channel, which preserves spatial cues.

    Args:
        mixture: Shape (channels, samples).
        target: The estimate at its first channel, shape (samples,).

    Returns:
        The shape of `mixture`. The first channel is `target`.
    """
    target_power, power = (compute_power(compute_stft(audio, FFT_SIZE, HOP_LENGTH)) for audio in (target, mixture[0]))
    spectra = compute_stft(mixture[1:], FFT_SIZE, HOP_LENGTH)
    spectra *= np.sqrt(np.minimum(target_power / (power + TINY), 1))
    return np.vstack([target, compute_istft(spectra, FFT_SIZE, HOP_LENGTH, len(target))])
