"""A small classifier that tells speech from music and noise. `tools/train_speech_detector.py` trains it.

It reads only 300 to 3400 Hz, so that telephone speech is like any other.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, normalize_rms, subsample_evenly
from onevoice.dsp.fft import compute_rfft, get_dct_basis
from onevoice.dsp.mel import get_mel_filters
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.io.archive import load_archive

DETECTOR_PATH = Path(__file__).with_name("speech_detector.npz")
WINDOW_SAMPLES = 2 * SAMPLE_RATE
MAX_WINDOWS = 12
MIN_SPEECH_FRACTION = 0.3  # of the windows
FFT_SIZE, HOP_LENGTH = 1024, 160
BAND_COUNT, CEPSTRAL_COUNT = 24, 10
MODULATION_EDGES = [1, 2, 4, 7, 11, 17, 26, 40, 64]  # in steps of 0.5 Hz
PITCH_LAGS = slice(36, 256)  # 440 to 62 Hz


def compute_detector_features(window: Array) -> Array:
    """Return the modulation spectra of the cepstrum, and statistics of the pitch, of `WINDOW_SAMPLES` samples."""
    powers = compute_power(compute_stft(normalize_rms(window), FFT_SIZE, HOP_LENGTH, "hann"))
    bands = powers @ get_mel_filters(FFT_SIZE, BAND_COUNT, 300.0, 3400.0)
    logs = np.log(bands + 3e-3 * bands.mean(axis=0) + 1e-5 * bands.mean() + TINY)
    cepstra = (logs - logs.mean(axis=0)) @ get_dct_basis(logs.shape[1], CEPSTRAL_COUNT)
    modulation = np.add.reduceat(compute_power(compute_rfft(cepstra.T).T), MODULATION_EDGES)[:-1]
    harmonics = np.zeros_like(powers)
    harmonics[:, 19:128] = powers[:, 19:128] ** 0.5  # 300 Hz to 2 kHz
    correlation = np.fft.irfft(harmonics)
    candidates, weights = correlation[:, PITCH_LAGS] / (correlation[:, :1] + TINY), correlation[:, 0] + TINY
    log_lags, strengths = np.log(candidates.argmax(axis=1) + PITCH_LAGS.start), candidates.max(axis=1)
    histograms = [(strengths, [0, 0.2, 0.3, 0.4, 0.5, 0.65, 2]), (log_lags, [0, 3.8, 4.2, 4.6, 5, 6])]
    histograms += [(abs(log_lags - np.roll(log_lags, x)), [0, 0.005, 0.02, 0.05, 0.12, 0.3, 9]) for x in (2, 6, 15)]
    pitch = (np.histogram(values, edges, weights=weights / weights.sum())[0] ** 0.5 for values, edges in histograms)
    return np.concatenate(
        [np.log(modulation + 1).ravel(), np.percentile(logs.mean(1) - logs.mean(), [5, 25, 75, 95]), *pitch]
    )


def detect_speech(windows: Sequence[Array]) -> Array:
    """Return the log odds that each of `windows`, shape (WINDOW_SAMPLES,), is speech."""
    _, weights = load_archive(DETECTOR_PATH, "speech detector", 1)
    features = np.array([compute_detector_features(window) for window in windows])
    return np.maximum(features @ weights["hidden"] + weights["hidden_bias"], 0) @ weights["output"] + weights["bias"]


def is_speech(segments: Sequence[Array]) -> bool:
    """Return whether enough of `segments`, each of shape (channels, samples), is speech."""
    audio = np.concatenate([segment[0] for segment in subsample_evenly(segments, 4 * MAX_WINDOWS)])
    starts = subsample_evenly(range(0, max(len(audio) - WINDOW_SAMPLES, 0) + 1, WINDOW_SAMPLES // 2), MAX_WINDOWS)
    windows = [np.resize(audio[start : start + WINDOW_SAMPLES], WINDOW_SAMPLES) for start in starts]
    return bool(np.mean(detect_speech(windows) > 0) >= MIN_SPEECH_FRACTION)
