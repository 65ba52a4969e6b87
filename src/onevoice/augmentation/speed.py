"""Speed perturbation, which scales the pitch and the formants together."""

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.dsp.resampling import resample_audio


def perturb_speed(audio: Array, factor: float) -> Array:
    """Return 16 kHz `audio`, shape (..., samples), played `factor` times as fast."""
    return resample_audio(audio, round(SAMPLE_RATE * factor), SAMPLE_RATE)
