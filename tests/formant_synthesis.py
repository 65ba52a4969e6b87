"""Synthetic speakers: a pulse train through time-varying formants."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.dsp.stft import compute_istft, compute_stft

FORMANTS_HZ = {
    "a": (730, 1090, 2440),
    "e": (530, 1840, 2480),
    "i": (270, 2290, 3010),
    "o": (570, 840, 2410),
    "u": (300, 870, 2240),
}
# Pitch in Hz, the vocal tract's scale, and a fourth formant.
SPEAKERS = {"anna": (210, 1.15, 4300), "ben": (100, 0.9, 3300), "zoë": (160, 1.03, 5200), "stranger": (128, 1.0, 3800)}


def synthesize_vowels(speaker, vowels, seed, snr_db=30):
    rng = np.random.default_rng([seed, *speaker.encode()])
    pitch_hz, scale, fourth_hz = SPEAKERS[speaker]
    length = int(len(vowels) * 0.2 * SAMPLE_RATE * rng.uniform(0.93, 1.07))
    cycles = np.cumsum(np.linspace(1.08, 0.92, length) * pitch_hz * rng.uniform(0.99, 1.01) / SAMPLE_RATE)
    pulses = sum(np.cos(2 * np.pi * harmonic * cycles) for harmonic in range(1, int(7000 / pitch_hz)))
    spectra = compute_stft(pulses, 512, 128)
    peaks_hz = np.array([(*np.multiply(FORMANTS_HZ[vowel], scale), fourth_hz) for vowel in vowels])
    peaks_hz = peaks_hz[np.arange(len(spectra)) * len(vowels) // len(spectra), :, None]
    envelope = (1 / (1 + ((np.fft.rfftfreq(512, 1 / SAMPLE_RATE) - peaks_hz) / 80) ** 2) * (500 / peaks_hz) ** 0.5).sum(
        axis=1
    )
    speech = np.pad(compute_istft(spectra * envelope, 512, 128, length), SAMPLE_RATE // 6)
    return (0.05 * (speech / speech.std() + rng.standard_normal(len(speech)) * 10 ** (-snr_db / 20))).astype(np.float32)
