"""Matching of the enrolment's bandwidth and the recording's. The network takes another band for another speaker."""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.stft import compute_power
from onevoice.enhancement.pretrained.architecture import BIN_COUNT

CORE_BINS = slice(13, 100)  # 400 to 3100 Hz, which every channel passes
SMOOTHING_BINS = 5
EMPTY_BAND_RATIO = 1e-4  # of the mean power in the core
MIN_WIDE_BAND_BINS = 208  # 6.5 kHz
MAX_TELEPHONE_BINS = 144  # 4.5 kHz
LOW_EDGE_RATIO = 0.3
# Bins outside the telephone band, bins inside it, and the maximum ratio of their mean powers.
TELEPHONE_EDGES = ((slice(2, 6), CORE_BINS, 0.1), (slice(176, 240), slice(70, 105), 1e-3))
DEFICIT_RANGE_DB = (8, 16)  # a band that the recording lacks by less is not matched, and by more, fully


def find_passband(spectra: Array) -> slice:
    """Return the bins that the enrolment's amplitude `spectra`, shape (count, BIN_COUNT), occupy."""
    power = np.square(spectra, dtype=np.float64).mean(axis=0)
    core = power[CORE_BINS].mean()
    stop = int(max(np.flatnonzero(power >= EMPTY_BAND_RATIO * core)[-1] + 1, CORE_BINS.stop))
    # A telephone filter with gentle slopes leaves no band empty, and is recognized by its two edges together.
    has_both_edges = all(power[x].mean() < ratio * power[y].mean() for x, y, ratio in TELEPHONE_EDGES)
    if stop < MAX_TELEPHONE_BINS or has_both_edges:
        start = min(int(np.argmax(power >= LOW_EDGE_RATIO * core)), CORE_BINS.start)
        return slice(start, min(stop, MAX_TELEPHONE_BINS))
    if stop >= MIN_WIDE_BAND_BINS or np.median(power[stop:]) > EMPTY_BAND_RATIO * core / 30:
        return slice(0, BIN_COUNT)  # at most a dull voice or microphone
    return slice(0, stop)


def compute_matching_gains(enrolment: Array, recording: Array) -> Array:
    """Return amplitude gains for the enrolment, which attenuate the bands that the recording lacks.

    Noise only adds power, so a band that is much weaker in the recording has been filtered out.

    Args:
        enrolment: The mean power in each bin, shape (BIN_COUNT,).
        recording: The same for the recording.

    Returns:
        Shape (BIN_COUNT,), at most 1.
    """
    smoothed = (np.convolve(x, np.ones(SMOOTHING_BINS), "same") + TINY for x in (enrolment, recording))
    deficit_db = 10 * np.log10(np.divide(*smoothed))
    deficit_db -= max(
        np.median(deficit_db[CORE_BINS]), 10 * np.log10(enrolment.sum() / (recording.sum() + TINY) + TINY)
    )
    return (10 ** (-deficit_db * np.interp(deficit_db, DEFICIT_RANGE_DB, (0, 1)) / 20)).astype(np.float32)


def extend_estimate(mixture: Array, estimate: Array, passband: slice) -> Array:
    """Fill the bins of `estimate` outside `passband` from `mixture`, under each frame's gain in the adjacent ones.

    Both have shape (channels, frames, BIN_COUNT). `estimate` is modified and returned.
    """
    middle = (3 * passband.start + passband.stop) // 4
    for outside, inside in [
        (slice(passband.start), slice(passband.start, middle)),
        (slice(passband.stop, None), slice(middle, passband.stop)),
    ]:
        kept, observed = (
            compute_power(spectra[0, :, inside]).sum(axis=1, keepdims=True) for spectra in (estimate, mixture)
        )
        estimate[..., outside] = mixture[..., outside] * np.sqrt(np.minimum(kept / (observed + TINY), 1))
    return estimate
