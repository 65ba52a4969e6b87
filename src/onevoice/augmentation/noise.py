"""Generated noise."""

import numpy as np

from onevoice.augmentation.equalization import compute_band_pass_gain, interpolate_gain_curve
from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, compute_rms
from onevoice.dsp.fft import compute_rfft, find_fast_size


def generate_low_pass_noise(length: int, cutoff_hz: float | None, rng: np.random.Generator) -> Array:
    """Return `length` samples of white noise, through a second-order Butterworth low-pass if `cutoff_hz` is set."""
    size = find_fast_size(length)
    noise = rng.standard_normal(size, np.float32)
    if cutoff_hz is not None:
        gain = compute_band_pass_gain(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), 0, cutoff_hz)
        noise = np.fft.irfft(compute_rfft(noise) * gain.astype(np.float32), size).astype(np.float32, copy=False)
    return noise[:length]


def generate_random_noise(length: int, rng: np.random.Generator) -> Array:
    """Return noise, shape (1, length), with a random spectrum and tones, stationary or in decaying bursts."""
    bin_count = length // 2 + 1
    gain = interpolate_gain_curve(rng.normal(0, 7, 9).cumsum(), np.log1p(np.arange(bin_count) / 200) / 5.3)
    spectrum = compute_rfft(rng.standard_normal(length)) * gain
    spectrum[rng.integers(bin_count // 2, size=rng.integers(8))] *= 100
    since_burst = (np.arange(length)[:, None] - rng.integers(length, size=rng.integers(3, 20))) % length
    envelope = np.exp(-since_burst.min(axis=1) / (SAMPLE_RATE * 10 ** rng.uniform(-2, 0.5)))
    return (np.fft.irfft(spectrum) * (envelope + 0.03))[None].astype(np.float32)


def add_noise(speech: Array, noise: Array, snr_db: float) -> Array:
    """Return `speech` plus `noise`, of the same shape, scaled to `snr_db`."""
    return speech + noise * float(compute_rms(speech) / (compute_rms(noise) + TINY) * 10 ** (-snr_db / 20))
