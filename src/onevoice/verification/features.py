"""Frame-level features, shape (frames, coefficients). None depends on the recording's level."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.dsp.fft import get_dct_basis
from onevoice.dsp.mel import get_mel_filters
from onevoice.dsp.stft import compute_power, compute_stft, split_frames
from onevoice.dsp.vad import detect_active_frames

HOP_LENGTH = SAMPLE_RATE // 100
STREAM_COUNT = 20
SUBBAND_FFT_SIZE = SAMPLE_RATE // 50
SUBBAND_FLOOR = 1e-7  # of the mean band power; anything lower is rounding error or digital silence
MFCC_FFT_SIZE, MFCC_BANDS, MFCC_COUNT = 512, 64, 48
MFCC_FLOOR = 1e-3  # of the mean band power; anything lower is the first to be masked by noise


def compute_subband_features(audio: Array) -> Array:
    """Compute the features of Ming and others: differences of adjacent log mel amplitudes, and their deltas.

    Args:
        audio: Shape (samples,).

    Returns:
        Shape (frames, 40). Columns `2n` and `2n + 1` are stream `n`, so band-limited noise corrupts few streams.
    """
    power = compute_power(compute_stft(audio, SUBBAND_FFT_SIZE, HOP_LENGTH, "hamming"))
    bands = power @ get_mel_filters(SUBBAND_FFT_SIZE, STREAM_COUNT + 1)
    return append_deltas(np.diff(0.5 * _compute_floored_log(bands, SUBBAND_FLOOR), axis=1))


def compute_mfcc_spectra(audio: Array) -> Array:
    """Return the STFT that `compute_mfccs` takes, shape (frames, bins), of `audio`, shape (samples,)."""
    return compute_stft(audio, MFCC_FFT_SIZE, HOP_LENGTH, "hann")


def compute_mfccs(spectra: Array) -> Array:
    """Return MFCCs, shape (frames, MFCC_COUNT), of `spectra`. The bands resolve the lower harmonics."""
    bands = compute_power(spectra) @ get_mel_filters(MFCC_FFT_SIZE, MFCC_BANDS, 60.0, 7600.0)
    return _compute_floored_log(bands, MFCC_FLOOR) @ get_dct_basis(MFCC_BANDS, MFCC_COUNT)


def compute_deltas(features: Array) -> Array:
    """Return the regression slope of `features`, shape (frames, coefficients), over five frames."""
    padded = features[np.clip(np.arange(-2, len(features) + 2), 0, len(features) - 1)]
    return (2 * (padded[4:] - padded[:-4]) + padded[3:-1] - padded[1:-3]) / 10


def append_deltas(features: Array) -> Array:
    """Return mean-normalized `features` beside their deltas, shape (frames, 2 * coefficients)."""
    return np.hstack([features - features.mean(axis=0), compute_deltas(features)])


def detect_endpoints(audio: Array) -> tuple[int, int]:
    """Return the first speech frame of clean `audio`, shape (samples,), and the frame after the last."""
    power = np.square(split_frames(audio, 4 * HOP_LENGTH, HOP_LENGTH)).mean(axis=1)
    active = np.flatnonzero(detect_active_frames(power, floor_percentile=5, max_range_db=45, margin_fraction=0.25))
    return int(active[0]), int(active[-1]) + 1


def create_uniform_path(audio: Array, state_count: int) -> Array:
    """Return the state path, shape (frames,), that divides the speech in `audio` evenly among `state_count` states."""
    start, stop = detect_endpoints(audio)
    elapsed = np.arange(-(-len(audio) // HOP_LENGTH) + 1) - start
    return np.clip(1 + elapsed * state_count // (stop - start), 0, state_count + 1)


def _compute_floored_log(bands: Array, floor: float) -> Array:
    return np.log(bands + (floor * bands.mean() + TINY))
