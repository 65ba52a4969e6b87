"""Evidence for the phrase from band levels, with a model of the noise.

A state's clean spectrum, the utterance's channel and its noise floor predict each frame (parallel model combination,
Gales and Young 1996). Noise only adds energy, so a band below its prediction contradicts the phrase in any noise.
"""

from collections.abc import Iterable

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.mel import get_mel_filters
from onevoice.dsp.stft import compute_power
from onevoice.models.kmeans import compute_label_means
from onevoice.verification.features import MFCC_FFT_SIZE

BAND_COUNT = 16
POWER_FLOOR = 1e-4  # of the mean band power
NOISE_PERCENTILE = 25
# Differences of log band powers, in nats.
NOISE_OFFSET, TOLERANCE, MAX_DIFFERENCE, MIN_AUDIBLE_SNR = 0.2, 0.3, 5.0, 1.0
CHANNEL_STD_BANDS = 1.5
SPAN_DIVISORS = (1, 2, 4)  # a cost is averaged over the phrase, its worst half and its worst quarter


def compute_log_bands(spectra: Array) -> Array:
    """Return level-invariant log powers, shape (frames, BAND_COUNT), of the output of `compute_mfcc_spectra`."""
    bands = compute_power(spectra) @ get_mel_filters(MFCC_FFT_SIZE, BAND_COUNT, 60.0, 7600.0)
    return np.log(bands / (bands.mean() + TINY) + POWER_FLOOR)


def estimate_state_spectra(utterances: Iterable[tuple[Array, Array]], state_count: int) -> Array:
    """Average `utterances`, each its log bands and its state path, to shape (state_count, BAND_COUNT)."""
    bands, paths = map(np.concatenate, zip(*utterances, strict=True))
    return compute_label_means(bands, paths, state_count)


def estimate_noise_floor(bands: Array) -> Array:
    """Return the noise in log `bands`, shape (frames, BAND_COUNT), as shape (BAND_COUNT,)."""
    return np.percentile(bands, NOISE_PERCENTILE, axis=0)


def compute_mismatch_features(bands: Array, noise: Array, state_spectra: Array, path: Array) -> list[float]:
    """Measure how far an utterance is from a phrase.

    Args:
        bands: The utterance's, shape (frames, BAND_COUNT).
        noise: The output of `estimate_noise_floor`.
        state_spectra: The output of `estimate_state_spectra`. The first and the last state are background.
        path: Each frame's state, shape (frames,).

    Returns:
        For each of `SPAN_DIVISORS`: the missing energy; the excess energy; both against those of the best-fitting
        state; and the difference in spectral shape. Then 1 if the top bands are empty, as in a telephone call.
    """
    predicted = np.logaddexp(state_spectra + _estimate_channel(bands, noise, state_spectra, path), noise + NOISE_OFFSET)
    differences = bands[:, None] - predicted
    deficit, excess = (
        np.square(np.clip(x - TOLERANCE, 0, MAX_DIFFERENCE)).mean(2) for x in (-differences, differences)
    )
    total, aligned = deficit + 0.5 * excess + 0.2, (np.arange(len(path)), path)
    snrs = bands - noise, predicted[path] - noise
    observed, expected = (snr - snr.mean(axis=1, keepdims=True) for snr in snrs)
    correlation = (observed * expected).sum(1) / np.sqrt(np.square(observed).sum(1) * np.square(expected).sum(1) + 1)
    uniform, audibility = np.ones(len(path)), np.maximum(snrs[1] - MIN_AUDIBLE_SNR, 0).mean(axis=1)

    def average_worst_spans(costs: Array, weights: Array) -> Iterable[float]:
        sums, totals = (np.bincount(path, x, len(state_spectra))[1:-1] for x in (costs * weights, weights))
        for span in (np.ones(max(len(sums) // divisor, 1)) for divisor in SPAN_DIVISORS):
            span_totals = np.convolve(totals, span, "valid") + 1e-3 * totals.sum() + TINY
            yield float(np.max(np.convolve(sums, span, "valid") / span_totals))

    return [
        *average_worst_spans(np.sqrt(deficit[aligned]), uniform),
        *average_worst_spans(np.sqrt(excess[aligned]), uniform),
        *average_worst_spans(np.log(total[aligned] / total.min(axis=1)), uniform),
        *average_worst_spans(1 - correlation, audibility),
        float(np.clip(2 - np.exp(bands[:, -2:]).mean() / POWER_FLOOR / 2, 0, 1)),
    ]


def _estimate_channel(bands: Array, noise: Array, state_spectra: Array, path: Array) -> Array:
    """Return the log gain of each band, from the states that are loudest in it. Masked bands follow the others."""
    is_speech = (path > 0) & (path < len(state_spectra) - 1)
    weights = np.exp(0.7 * (state_spectra[path] - state_spectra[1:-1].max(axis=0))) * is_speech[:, None] + 1e-9
    gains, snrs = (np.average(bands - x, axis=0, weights=weights) for x in (state_spectra[path], noise))
    distances = np.subtract.outer(*[np.arange(BAND_COUNT)] * 2) / CHANNEL_STD_BANDS
    smoothing = np.exp(-0.5 * np.square(distances)) * np.clip(snrs, 0.1, 3)
    return smoothing @ gains / smoothing.sum(axis=1)
