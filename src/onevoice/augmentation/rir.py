"""Room impulse responses (RIRs): convolution and statistical simulation."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.dsp.fft import compute_rfft, find_fast_size

MAX_SIMULATED_TDOA = 12  # samples: a head, or microphones 25 cm apart


def convolve_rir(audio: Array, rir: Array, onset: int = 0) -> Array:
    """Convolve audio with a RIR, keeping its length.

    Args:
        audio: Shape (samples,) or (1, samples).
        rir: Shape (taps,) or (channels, taps).
        onset: The number of leading output samples to drop.

    Returns:
        Shape (samples,) or (channels, samples).
    """
    size = find_fast_size(audio.shape[-1] + rir.shape[-1])
    output = np.fft.irfft(compute_rfft(audio, size) * compute_rfft(rir, size), size)
    return output[..., onset : onset + audio.shape[-1]]


def simulate_mono_rir(rng: np.random.Generator) -> Array:
    """Return a unit direct path and an exponentially decaying noise tail with a T60 of 0.2 to 0.8 s, shape (taps,)."""
    seconds = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    rir = rng.standard_normal(len(seconds)) * 1000 ** (-seconds / rng.uniform(0.2, 0.8))
    rir[: SAMPLE_RATE // 200] = 0
    rir *= 10 ** (-rng.uniform(0, 12) / 20) / np.linalg.norm(rir)
    rir[0] = 1
    return rir.astype(np.float32)


def simulate_stereo_rir(rng: np.random.Generator) -> Array:
    """Return a direct path from a random direction and a diffuse tail with a T60 of 0.15 to 0.7 s, shape (2, taps)."""
    taps = SAMPLE_RATE // 2
    frequency = np.linspace(0, 1, taps // 2 + 1)
    decay = 10 ** (-3 * np.arange(taps) / (rng.uniform(0.15, 0.7) * SAMPLE_RATE))
    first, second = compute_rfft(rng.standard_normal((2, taps)))
    coherence = np.sinc(frequency * MAX_SIMULATED_TDOA)
    tail = np.fft.irfft([first, coherence * first + np.sqrt(1 - coherence**2) * second]) * decay
    tail *= 10 ** (-rng.uniform(3, 15) / 20) / np.linalg.norm(tail[0])
    direct = np.fft.irfft(compute_direct_path(rng.uniform(-1, 1), rng.uniform(0, 12), frequency))
    return np.roll(direct + tail, 4 * MAX_SIMULATED_TDOA, axis=-1).astype(np.float32)


def compute_direct_path(lateral: float, shadow_db: float, frequency: Array) -> Array:
    """Compute the frequency response of two microphones to a point source.

    Args:
        lateral: The source direction, from -1 (right) to 1 (left).
        shadow_db: The level difference between the channels at the Nyquist frequency, for `lateral` 1.
        frequency: Fractions of the Nyquist frequency, shape (bins,).

    Returns:
        Shape (2, bins).
    """
    gain = np.exp(lateral * shadow_db / 17.4 * np.sqrt(frequency))
    phase = np.pi * lateral * MAX_SIMULATED_TDOA * frequency
    return np.array([gain, (np.cos(phase) - 1j * np.sin(phase)) / gain], np.complex64)
