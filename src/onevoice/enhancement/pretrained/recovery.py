"""Detection of the speaker in what the network has removed, as it does with a raised or an unusual voice."""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.enhancement.embedding.network import embed_spectra
from onevoice.enhancement.embedding.variants import RAISED_VARIANTS, USUAL_VARIANTS
from onevoice.enhancement.pretrained.architecture import ACTIVE_FRAME_RATIO

MIN_RESIDUAL_RATIO = 0.002  # of the mixture's power
MIN_FRAME_RESIDUAL_RATIO = 0.1
# Speech has weak frames between its syllables, and a residual of noise or of several voices has few.
WEAK_PERCENTILE, MAX_WEAK_RATIO = 30, 0.22
# If only one voice is present, a gain for each frame explains the residual's amplitudes, except for this fraction.
MAX_UNEXPLAINED_RATIO = 0.05
# Cosines with the speaker's nearest variant. Other talkers come less close to the raised ones.
MIN_SIMILARITY, MIN_LONE_RAISED_SIMILARITY = 0.5, 0.39
MAX_SIMILARITY_GAIN = 0.04  # if the estimate gains more over the mixture, the residual is someone else


def find_lost_frames(mixture: Array, estimate: Array, embeddings: Array) -> Array:
    """Find the frames in which the network has attenuated its own speaker.

    Args:
        mixture: Spectra, shape (frames, BIN_COUNT).
        estimate: The network's output, of the same shape.
        embeddings: The speaker's variants, from `compute_variant_embeddings`.

    Returns:
        Booleans, shape (frames,).
    """
    amplitudes, residual = abs(mixture), abs(mixture - estimate)
    observed, removed = (np.vecdot(x, x) for x in (amplitudes, residual))
    is_reduced = (removed > MIN_FRAME_RESIDUAL_RATIO * observed) & (observed > ACTIVE_FRAME_RATIO * observed.mean())
    unexplained = removed - np.square(np.vecdot(amplitudes, residual)) / (observed + TINY)
    has_pauses = np.percentile(removed, WEAK_PERCENTILE) < MAX_WEAK_RATIO * removed.mean()
    has_flat_gain = unexplained.sum() < MAX_UNEXPLAINED_RATIO * removed.sum()
    if not (has_pauses or has_flat_gain) or removed.sum() < MIN_RESIDUAL_RATIO * observed.sum():
        return np.zeros_like(is_reduced)
    similarities, is_one_voice = embeddings @ embed_spectra(residual), has_pauses and has_flat_gain
    if similarities[RAISED_VARIANTS].max() > (MIN_LONE_RAISED_SIMILARITY if is_one_voice else MIN_SIMILARITY):
        return is_reduced
    if not is_one_voice or similarities[USUAL_VARIANTS].max() < MIN_SIMILARITY:
        return np.zeros_like(is_reduced)
    before, after = ((embeddings @ embed_spectra(x)).max() for x in (amplitudes, abs(estimate)))
    return is_reduced & (after - before < MAX_SIMILARITY_GAIN)
