"""Random reverberation, microphone responses and noise, applied in the STFT domain."""

from collections.abc import Callable, Sequence

import numpy as np

from onevoice.augmentation.equalization import compute_band_pass_gain, interpolate_gain_curve
from onevoice.augmentation.rir import convolve_rir, simulate_mono_rir
from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.dsp.stft import compute_power


class Augmenter:
    """Converts clean utterances to multi-condition training spectra.

    Args:
        analyze: The STFT, from shape (samples,) to shape (frames, bins).
        rng: The source of all random choices.
    """

    def __init__(self, analyze: Callable[[Array], Array], rng: np.random.Generator) -> None:
        self._analyze, self._rng = analyze, rng
        self._white_noise = analyze(rng.standard_normal(10 * SAMPLE_RATE, np.float32))
        self._bin_hz = np.linspace(0, SAMPLE_RATE / 2, self._white_noise.shape[1], dtype=np.float32)
        self._mel_position = np.log1p(self._bin_hz / 700) / np.log1p(self._bin_hz[-1] / 700)

    def augment_utterance(self, utterance: Array, interferers: Sequence[Array]) -> Array:
        """Return noisy spectra, shape (frames, bins), of `utterance`. `interferers` are other speakers' utterances."""
        if self._rng.random() < 0.3:
            utterance = convolve_rir(utterance, simulate_mono_rir(self._rng))
        speech = self._analyze(utterance) * self._draw_microphone_response()
        noise = _normalize_power(self._draw_stationary_noise(len(speech)))
        if self._rng.random() < 0.7:
            event = _normalize_power(self._draw_event(len(utterance), len(speech), interferers))
            noise = event + noise * self._draw_gain(-25, 5)
        return _normalize_power(speech) + _normalize_power(noise) * self._draw_gain(-20, 3)

    def _draw_event(self, sample_count: int, frame_count: int, interferers: Sequence[Array]) -> Array:
        """Return the spectra of modulated noise, an interfering speaker or a harmonic sound."""
        rng, time = self._rng, np.linspace(0, 1, frame_count)[:, None]
        if (kind := rng.random()) < 0.35:
            noise = self._draw_stationary_noise(frame_count)
            return noise * self._draw_curve(12, frame_count // 12 + 2, time) * self._draw_tilt(0, 25)
        if kind < 0.7:
            # Time-reversed and at another speed, so that it matches no enrolled speaker or phrase.
            source = interferers[int(rng.integers(len(interferers)))]
            positions = (rng.integers(len(source)) - np.arange(sample_count) * rng.uniform(0.8, 1.25)) % len(source)
            return self._analyze(np.interp(positions, np.arange(len(source)), source)) * self._draw_curve(4)
        glide = self._draw_curve(rng.choice([0, 0.5, 2.5]), int(rng.integers(2, 12)), time)
        pitch_hz = 150 * self._draw_gain(0, 20) * glide
        offset_hz = self._bin_hz - np.maximum(np.round(self._bin_hz / pitch_hz), 1) * pitch_hz
        harmonics = np.exp(-np.minimum(0.5 * np.square(offset_hz / 25), 20)) * self._draw_curve(8, 16)
        harmonics *= self._draw_tilt(-30, 0)
        return self._draw_white_noise(frame_count) * harmonics * self._draw_curve(rng.uniform(0, 12), 6, time)

    def _draw_gain(self, min_db: float, max_db: float) -> float:
        return 10 ** (self._rng.uniform(min_db, max_db) / 20)

    def _draw_tilt(self, min_db: float, max_db: float) -> Array:
        return self._draw_gain(min_db, max_db) ** self._mel_position

    def _draw_curve(self, std_db: float, knot_count: int = 7, positions: Array | None = None) -> Array:
        knots_db = self._rng.normal(0, std_db, knot_count)
        return interpolate_gain_curve(knots_db, self._mel_position if positions is None else positions)

    def _draw_microphone_response(self) -> Array:
        gain = self._draw_curve(3)
        if self._rng.random() < 0.3:
            gain *= compute_band_pass_gain(self._bin_hz, self._rng.uniform(100, 400), self._rng.uniform(3400, 7000))
        return gain

    def _draw_white_noise(self, frame_count: int) -> Array:
        start = self._rng.integers(len(self._white_noise))
        return self._white_noise.take(start + np.arange(frame_count), axis=0, mode="wrap")

    def _draw_stationary_noise(self, frame_count: int) -> Array:
        return self._draw_white_noise(frame_count) * (self._draw_curve(6) * self._draw_tilt(-35, 0))


def _normalize_power(spectra: Array) -> Array:
    return spectra * float((compute_power(spectra).mean() + TINY) ** -0.5)
