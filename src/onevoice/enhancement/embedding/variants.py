"""Embeddings of an enrolment at other pitches and in the telephone band.

The embedding depends strongly on pitch and bandwidth, so speech is compared with the variant that is nearest.
"""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, normalize_rows, subsample_evenly
from onevoice.dsp.chunking import split_segments
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.embedding.network import compute_amplitudes, compute_embedding, compute_mean_embedding
from onevoice.enhancement.pretrained.architecture import BIN_COUNT

PITCH_FACTORS = (0.88, 1.14, 1.3, 1.48, 1.68)
USUAL_VARIANTS, RAISED_VARIANTS = slice(4), slice(4, None)  # rows; the unchanged and the telephone one come first
TELEPHONE_BINS = range(10, 112)  # 300 to 3500 Hz
ENVELOPE_STD_BINS = 12  # 375 Hz, which smooths out the harmonics of a raised voice
SEGMENT_SAMPLES = 3 * SAMPLE_RATE
MAX_SEGMENTS, MAX_ALTERED_SEGMENTS = 12, 4


def compute_variant_embeddings(enrolment: Sequence[Array]) -> Array:
    """Embed the variants of a speaker.

    Args:
        enrolment: Segments, each of shape (channels, samples).

    Returns:
        Unit vectors, shape (variants, size): unchanged, in the telephone band, and at each of `PITCH_FACTORS`.
    """
    segments = [x[0] for x in subsample_evenly(split_segments(enrolment, SEGMENT_SAMPLES), MAX_SEGMENTS)]
    pairs = [(x, compute_amplitudes(x)) for x in subsample_evenly(segments, MAX_ALTERED_SEGMENTS)]
    bins = np.arange(BIN_COUNT, dtype=np.float32)
    smoothing = normalize_rows(np.exp(-0.5 * np.square((bins[:, None] - bins) / ENVELOPE_STD_BINS).clip(max=50)))
    telephone = compute_mean_embedding(amplitudes * np.isin(bins, TELEPHONE_BINS) for _, amplitudes in pairs)
    shifted = (compute_mean_embedding(_shift_pitch(*x, factor, smoothing) for x in pairs) for factor in PITCH_FACTORS)
    return np.array([compute_embedding(segments), telephone, *shifted])


def _shift_pitch(audio: Array, amplitudes: Array, factor: float, smoothing: Array) -> Array:
    """Return the amplitudes of `audio` at `factor` times its speed, under the envelopes of its own `amplitudes`."""
    shifted = compute_amplitudes(resample_audio(audio, round(factor * SAMPLE_RATE), SAMPLE_RATE))
    frames = np.minimum(np.rint(np.arange(len(shifted)) * factor).astype(int), len(amplitudes) - 1)
    original, changed = (np.square(x) @ smoothing for x in (amplitudes[frames], shifted))
    return shifted * np.sqrt(original / (changed + 1e-8 * changed.mean() + TINY))
