"""The speaker model of `pretrained`: a sample of the enrolment's amplitude spectra, and its speaker embeddings."""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rms, subsample_evenly
from onevoice.dsp.chunking import split_segments
from onevoice.enhancement.embedding.network import compute_amplitudes
from onevoice.enhancement.embedding.variants import compute_variant_embeddings
from onevoice.enhancement.pretrained.architecture import ACTIVE_FRAME_RATIO, BIN_COUNT
from onevoice.enhancement.stage import Product, stage

MAX_EXEMPLARS = 384
MAX_SOURCE_SEGMENTS = 64


@stage("speaker", name="exemplars")
def select_exemplars(enrolment: Sequence[Array]) -> Product:
    """Select evenly spaced active frames.

    Args:
        enrolment: Segments, each of shape (channels, samples).

    Returns:
        `spectra`, the amplitudes at the first channel, shape (count, BIN_COUNT), and if there is any speech, the
        `embeddings` of `compute_variant_embeddings`.
    """
    segments = subsample_evenly(split_segments(enrolment, 5 * SAMPLE_RATE), MAX_SOURCE_SEGMENTS)
    spectra = [compute_amplitudes(normalize_rms(x[0])) for x in segments]
    amplitudes = np.vstack(spectra or [np.zeros((1, BIN_COUNT), np.float32)])
    power = np.square(amplitudes).mean(axis=1)
    active = amplitudes[power >= ACTIVE_FRAME_RATIO * power.mean()]
    selected = active[np.linspace(0, len(active) - 1, min(len(active), MAX_EXEMPLARS)).astype(int)]
    if not segments:
        return Product(spectra=selected)
    return Product(spectra=selected, embeddings=compute_variant_embeddings(enrolment))
