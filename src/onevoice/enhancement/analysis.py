"""The STFT that the stages of Mowlaee and Saeidi's system share."""

from typing import Literal

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.stft import compute_istft, compute_stft


@section("stft")
class Stft(Settings):
    """Spectral analysis for the paper's stages (section 4.1)."""

    window_ms: float = setting(32.0, "Window length.", ge=4, le=256)
    shift_ms: float = setting(8.0, "Frame shift (hop), at most half the window.", ge=1, le=128)
    window: Literal["root-hann", "hann", "hamming"] = setting("root-hann", "Window shape; the paper names none.")

    def __post_init__(self) -> None:
        if 2 * self.hop_length > self.fft_size:
            raise ValueError(f"shift_ms ({self.shift_ms:g}) must be at most half of window_ms ({self.window_ms:g})")

    @property
    def fft_size(self) -> int:
        return 2 * round(self.window_ms * SAMPLE_RATE / 2000)

    @property
    def hop_length(self) -> int:
        return round(self.shift_ms * SAMPLE_RATE / 1000)

    def analyse(self, audio: Array) -> Array:
        """Return the spectra, shape (..., frames, bins), of `audio`, shape (..., samples)."""
        return compute_stft(audio, self.fft_size, self.hop_length, self.window)

    def synthesise(self, spectra: Array, length: int) -> Array:
        """Return the audio, shape (..., length), of `spectra`, shape (..., frames, bins)."""
        return compute_istft(spectra, self.fft_size, self.hop_length, length, self.window)
