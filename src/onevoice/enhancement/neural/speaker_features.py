"""The speaker features that condition the network."""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, normalize_rms
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.enhancement.enrolment import measure_seconds
from onevoice.enhancement.neural.beamformer import FFT_SIZE, HOP_LENGTH
from onevoice.enhancement.neural.steering import estimate_rtfs
from onevoice.enhancement.stage import Product, stage

MAX_SECONDS = 300  # the averages converge long before
PITCH_EDGES_HZ = np.geomspace(60, 400, 25)
VOICING_THRESHOLD = 0.25  # of a frame's autocorrelation at lag zero


@stage("speaker", name="profile")
def compute_speaker_features(enrolment: Sequence[Array]) -> Product:
    """Summarize the enrolment.

    Args:
        enrolment: Segments, each of shape (channels, samples).

    Returns:
        `seats`, the RTFs, shape (positions, 2, RTF_BINS); the mean amplitude `spectrum`, shape (bins,); and the
        `pitch` histogram over `PITCH_EDGES_HZ`.
    """
    spectrum, pitch = np.zeros(FFT_SIZE // 2 + 1, np.float32), np.zeros(len(PITCH_EDGES_HZ) - 1, np.float32)
    for segment in enrolment[:: max(1, int(measure_seconds(enrolment) / MAX_SECONDS))]:
        powers = compute_power(compute_stft(normalize_rms(segment), FFT_SIZE, HOP_LENGTH)).mean(axis=0)
        spectrum += np.sqrt(powers).sum(axis=0)
        pitch += np.histogram(_estimate_pitch_hz(powers), PITCH_EDGES_HZ)[0]
    spectrum /= spectrum.mean() + TINY
    return Product(seats=estimate_rtfs(enrolment), spectrum=spectrum, pitch=pitch / max(pitch.sum(), 1))


def _estimate_pitch_hz(powers: Array) -> Array:
    """Return the pitch of the high-energy voiced frames, from the autocorrelation of their amplitudes below 2 kHz."""
    energy = powers.sum(axis=1)
    correlation = np.fft.irfft(np.sqrt(powers[energy > energy.mean() / 4, : FFT_SIZE // 8]), FFT_SIZE)
    min_lag, max_lag = int(SAMPLE_RATE / PITCH_EDGES_HZ[-1]), int(SAMPLE_RATE / PITCH_EDGES_HZ[0])
    candidates = correlation[:, min_lag:max_lag]
    is_voiced = candidates.max(axis=1) > VOICING_THRESHOLD * correlation[:, 0]
    return SAMPLE_RATE / (min_lag + candidates[is_voiced].argmax(axis=1))
