"""Detection of the turns of a similar voice, which the network keeps.

The estimate is cut into segments at its weakest frames, and each gets a speaker embedding. The Viterbi algorithm joins
them into turns. A turn is another talker's only if its own embedding, which is far more reliable, confirms that.
"""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, normalize_rows
from onevoice.enhancement.embedding.network import embed_spectra
from onevoice.enhancement.embedding.variants import RAISED_VARIANTS, USUAL_VARIANTS
from onevoice.enhancement.pretrained.architecture import HOP_LENGTH

FRAME_SECONDS = HOP_LENGTH / SAMPLE_RATE
SEGMENT_FRAMES = 28  # at least, and half of that at either end
SMOOTHING_FRAMES = 5
SPEECH_POWER_RATIO = 1e-3  # of the strongest frame; durations count only the frames above it
MIN_TURN_SECONDS = 0.8
MIN_KEPT_RATIO = 0.3  # of the mixture's power; in more noise than that, the embedding may miss the speaker
# The cost of a change of talker in cosine times seconds, by the level at the cut in dB.
CUT_LEVELS_DB, CHANGE_COSTS = (-40, -10), (0.025, 0.1)
# The rest are cosines. Losing the speaker is worse than keeping another talker, so the thresholds are low.
MIN_SEGMENT_THRESHOLD, SEGMENT_PERCENTILE, SEGMENT_MARGIN = 0.3, 80, 0.15
# Turns above `MIN_OWN_SIMILARITY` are the speaker's, and a reference from the same room and day.
MIN_OWN_SIMILARITY, MIN_OWN_MARGIN = 0.5, 0.25
THRESHOLD_AT_ONE_SECOND, THRESHOLD_PER_LOG_SECOND, MAX_THRESHOLD = 0.25, 0.2, 0.57  # against that reference
ENROLMENT_THRESHOLD_OFFSET = -0.35  # against the enrolment alone
CONTRAST_WEIGHT = 0.6


def find_other_turns(estimate: Array, observed_power: Array, embeddings: Array) -> Array:
    """Find the frames in which only another talker speaks.

    Args:
        estimate: The amplitudes of the network's output, shape (frames, BIN_COUNT).
        observed_power: The mixture's power in each frame, shape (frames,).
        embeddings: The speaker's variants, from `compute_variant_embeddings`.

    Returns:
        Booleans, shape (frames,).
    """
    power = np.vecdot(estimate, estimate)
    is_speech = power > SPEECH_POWER_RATIO * power.max()
    if is_speech.sum() * FRAME_SECONDS < MIN_TURN_SECONDS:
        return np.zeros(len(power), bool)
    edges, costs = _find_cuts(power)
    seconds = np.add.reduceat(is_speech, edges[:-1]) * FRAME_SECONDS
    segments = np.zeros((len(seconds), embeddings.shape[1]), np.float32)
    for index in np.flatnonzero(seconds):
        segments[index] = embed_spectra(estimate[edges[index] : edges[index + 1]])

    def confirm_turns(scores: Array) -> tuple[Array, Array | None]:
        """Return the other talker's frames, and the direction from that talker to the speaker if both speak."""
        is_other = np.repeat(_decode_talkers(seconds * scores, costs), np.diff(edges))
        if not is_other.any():
            return is_other, None
        starts = np.r_[0, np.flatnonzero(np.diff(is_other)) + 1]
        durations, kept, observed = (np.add.reduceat(x, starts) for x in (is_speech, power, observed_power))
        turns = np.array([embed_spectra(x) for x in np.split(estimate, starts[1:])])
        is_candidate = is_other[starts] & (kept > MIN_KEPT_RATIO * observed)
        is_own = ~is_other[starts] & ((turns @ embeddings.T).max(axis=1) > MIN_OWN_SIMILARITY)
        own = normalize_rows(durations[is_own] @ turns[is_own])
        is_confirmed = is_candidate & _reject_turns(turns, durations * FRAME_SECONDS, embeddings, own)
        contrast = normalize_rows(own + embeddings[0]) - normalize_rows(durations[is_confirmed] @ turns[is_confirmed])
        has_both = is_own.any() and is_confirmed.any()
        return np.repeat(is_confirmed, np.diff([*starts, len(power)])), contrast if has_both else None

    similarities = (segments @ embeddings.T).max(axis=1)
    threshold = max(MIN_SEGMENT_THRESHOLD, np.percentile(similarities, SEGMENT_PERCENTILE) - SEGMENT_MARGIN)
    is_other, contrast = confirm_turns(similarities - threshold)
    return is_other if contrast is None else confirm_turns(CONTRAST_WEIGHT * segments @ contrast)[0]


def _reject_turns(turns: Array, seconds: Array, embeddings: Array, own: Array) -> Array:
    """Return which of `turns`, with `seconds` of speech each, match neither the `embeddings` nor the turns `own`."""
    usual, raised = ((turns @ embeddings[rows].T).max(axis=1) for rows in (USUAL_VARIANTS, RAISED_VARIANTS))
    threshold = np.minimum(THRESHOLD_AT_ONE_SECOND + THRESHOLD_PER_LOG_SECOND * np.log(seconds + TINY), MAX_THRESHOLD)
    differs_from_own = (turns @ own < threshold) & own.any()
    differs_from_own &= usual < min(MIN_OWN_SIMILARITY, (embeddings @ own).max() - MIN_OWN_MARGIN)
    is_distant = usual < threshold + ENROLMENT_THRESHOLD_OFFSET
    # A higher voice may be the speaker's raised one, so it is left to the network.
    return (seconds > MIN_TURN_SECONDS) & (raised < usual) & (is_distant | differs_from_own)


def _find_cuts(power: Array) -> tuple[Array, Array]:
    """Return the segments' edges in frames, and the cost of a change of talker at each inner edge."""
    smoothed = np.convolve(power / power.max(), np.full(SMOOTHING_FRAMES, 1 / SMOOTHING_FRAMES), "same")
    is_allowed, cuts = np.zeros(len(power), bool), []
    is_allowed[SEGMENT_FRAMES // 2 : -SEGMENT_FRAMES // 2] = True
    for frame in smoothed.argsort(kind="stable").tolist():
        if is_allowed[frame]:
            cuts.append(frame)
            is_allowed[max(frame - SEGMENT_FRAMES + 1, 0) : frame + SEGMENT_FRAMES] = False
    edges = np.sort([0, *cuts, len(power)])
    return edges, np.interp(10 * np.log10(smoothed[edges[1:-1]] + TINY), CUT_LEVELS_DB, CHANGE_COSTS)


def _decode_talkers(scores: Array, costs: Array) -> Array:
    """Return which segments are another talker's, from `scores` that favour the speaker and the `costs` of a change.

    >>> _decode_talkers(np.array([1, -0.1, 1, -1, 0.1, -1]), np.full(5, 0.3)).astype(int)
    array([0, 0, 0, 1, 1, 1])
    """
    totals, changes = np.zeros(2), []
    for score, cost in zip(scores, [0, *costs], strict=True):
        changes.append(totals[::-1] - cost > totals)
        totals = np.maximum(totals, totals[::-1] - cost) - [0, score]
    states = [int(totals.argmax())]
    for is_changed in changes[:0:-1]:
        states.append(states[-1] ^ int(is_changed[states[-1]]))
    return np.array(states[::-1], bool)
