"""The open-set decision: whether the best-ranked speaker is in the recording at all."""

import math

import numpy as np

from onevoice.core.arrays import Array
from onevoice.enhancement.embedding.network import embed_spectra
from onevoice.enhancement.speaker import Speaker
from onevoice.identification.parameters import IDENTIFICATION


def get_speaker_embedding(speaker: Speaker) -> tuple[Array, float]:
    """Return the embedding of `speaker`, and an offset for its cosines.

    A file of format 1 has no embedding. One from its unordered spectra serves, and gives lower cosines.
    """
    if "embedding" in (voiceprint := speaker.models["voiceprint"]).arrays:
        return voiceprint["embedding"], 0.0
    return embed_spectra(speaker.models["exemplars"]["spectra"]), IDENTIFICATION.unordered_offset


def compute_decision_margin(similarities: Array, embeddings: Array, best: int) -> float:
    """Return a value that is positive if the recording holds the speaker at index `best`.

    A shared microphone or room raises all similarities, so the other speakers' mean is partly subtracted. The threshold
    grows with the number of speakers, since each is another chance for an impostor.

    Args:
        similarities: The cosine between the recording's embedding and each speaker's, shape (speakers,).
        embeddings: The speakers', shape (speakers, size).
        best: The candidate.
    """
    tuned = IDENTIFICATION
    others = similarities[embeddings @ embeddings[best] < tuned.duplicate_similarity]
    cohort_mean = np.mean([*others, tuned.prior_cohort_mean])
    threshold = tuned.threshold + tuned.threshold_per_decade * math.log10(1 + len(others))
    return float(similarities[best] - tuned.cohort_weight * cohort_mean - threshold)
