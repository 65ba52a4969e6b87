"""Detection of other people in an enrolment."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rows
from onevoice.core.parallel import map_in_threads
from onevoice.enhancement.embedding.network import compute_embedding

MAX_CHUNK_SAMPLES = 4 * SAMPLE_RATE
MIN_CHUNK_SAMPLES = SAMPLE_RATE  # a shorter one is not judged
# Another person's chunk has a lower cosine than this, which was below that of every held-out talker's own chunks.
THRESHOLD_AT_ONE_SECOND, THRESHOLD_PER_LOG_SECOND = 0.02, 0.29


def find_other_speakers(chunks: Sequence[Array]) -> set[int]:
    """Return the indices of the `chunks`, each of shape (channels, samples), that are clearly not the main speaker's.

    The main speaker's embedding is the mean of the half of the chunks that is nearest to their medoid.
    """
    if len(judged := {i: chunk[0] for i, chunk in enumerate(chunks) if chunk.shape[1] >= MIN_CHUNK_SAMPLES}) < 2:
        return set()
    embeddings = np.array(list(map_in_threads(compute_embedding, ([chunk] for chunk in judged.values()))))
    similarities, core_count = embeddings @ embeddings.T, len(judged) // 2
    medoid = np.sort(similarities, axis=1)[:, core_count:].mean(axis=1).argmax()
    centre = normalize_rows(embeddings[np.argsort(-similarities[medoid], kind="stable")[:core_count]].sum(axis=0))
    log_seconds = np.log([len(chunk) / SAMPLE_RATE for chunk in judged.values()])
    return set(compress(judged, embeddings @ centre < THRESHOLD_AT_ONE_SECOND + THRESHOLD_PER_LOG_SECOND * log_seconds))
