"""Left-to-right hidden Markov models (HMMs) of a phrase.

An HMM has the phrase's states in order, between a first and a last background state that a path may skip.
"""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.kernels import compile_kernel
from onevoice.models.gmm import Gmm
from onevoice.models.kmeans import compute_label_means

REALIGNMENTS = 4
LOG_ZERO = -1e30


@compile_kernel
def decode_viterbi(emissions: Array, self_loop_probabilities: Array) -> tuple[float, Array]:
    """Find the most probable state path.

    Args:
        emissions: Log emission scores, shape (frames, states).
        self_loop_probabilities: Shape (states,).

    Returns:
        `ln P(path) + sum of emissions`, which is about `LOG_ZERO` if there are fewer frames than phrase states, and
        the path, shape (frames,).
    """
    frame_count, state_count = emissions.shape
    log_loop, log_exit = np.log(self_loop_probabilities), np.log(1 - self_loop_probabilities)
    best = np.full(state_count, LOG_ZERO)
    best[:2] = emissions[0, :2] + np.log(0.5)
    has_advanced = np.zeros((frame_count, state_count), np.bool_)
    for frame in range(1, frame_count):
        for state in range(state_count - 1, 0, -1):
            looped, entered = best[state] + log_loop[state], best[state - 1] + log_exit[state - 1]
            has_advanced[frame, state] = entered > looped
            best[state] = max(looped, entered) + emissions[frame, state]
        best[0] += log_loop[0] + emissions[frame, 0]
    state = state_count - 2 + np.argmax(best[-2:])
    score, path = best[state], np.empty(frame_count, np.int64)
    for frame in range(frame_count - 1, -1, -1):
        path[frame] = state
        state -= has_advanced[frame, state]
    return score, path


@compile_kernel
def compute_viterbi_scores(emissions: Array, self_loop_probabilities: Array, starts: Array) -> Array:
    """Compute the score of `decode_viterbi` for many HMMs at once.

    Args:
        emissions: Shape (frames, states of all HMMs).
        self_loop_probabilities: Shape (states of all HMMs,).
        starts: The first state of each HMM, then the total number of states, shape (HMMs + 1,).

    Returns:
        Shape (HMMs,).
    """
    log_loop = np.log(self_loop_probabilities).astype(np.float32)
    log_entry = np.roll(np.log(1 - self_loop_probabilities), 1).astype(np.float32)
    best, previous = np.full(len(log_loop), np.float32(LOG_ZERO)), np.zeros(len(log_loop) + 1, np.float32)
    for start in starts[:-1]:
        log_entry[start] = LOG_ZERO
        best[start : start + 2] = emissions[0, start : start + 2] + np.log(0.5)
    for frame in range(1, len(emissions)):
        for state in range(len(best)):
            previous[state + 1] = best[state]
        for state in range(len(best)):
            best[state] = max(previous[state + 1] + log_loop[state], previous[state] + log_entry[state])
            best[state] += emissions[frame, state]
    return np.maximum(best[starts[1:] - 2], best[starts[1:] - 1])


def stack_emissions(phrase: Array, background: Array) -> Array:
    """Return an HMM's emissions from those of the `phrase`, (frames, states), and the `background`, (frames,)."""
    return np.column_stack([background, phrase, background])


def align_utterances(features: Sequence[Array], paths: Sequence[Array], state_count: int, floor: Array) -> list[Array]:
    """Refine state alignments by Viterbi training with one Gaussian per state.

    Args:
        features: Utterances of one phrase, each of shape (frames, dimensions).
        paths: Their initial state paths, each of shape (frames,).
        state_count: The number of phrase states.
        floor: The variance floor, shape (dimensions,).

    Returns:
        The refined paths.
    """
    frames = np.concatenate(features)
    for _ in range(REALIGNMENTS):
        labels = np.concatenate(paths) % (state_count + 1)  # both background states share one Gaussian
        means, squares = (compute_label_means(values, labels, state_count + 1) for values in (frames, frames**2))
        model = Gmm(np.ones(state_count + 1), means, np.maximum(squares - means**2, floor))
        self_loops = estimate_self_loops(paths, state_count)
        emissions = (stack_emissions(scores[:, 1:], scores[:, 0]) for scores in map(model.compute_log_joint, features))
        paths = [decode_viterbi(each, self_loops)[1] for each in emissions]
    return list(paths)


def estimate_self_loops(paths: Sequence[Array], state_count: int) -> Array:
    """Return Laplace-smoothed self-loop probabilities, shape (state_count + 2,), from state `paths`."""
    occupancy = np.bincount(np.concatenate(paths), minlength=state_count + 2)
    return (np.maximum(occupancy - len(paths), 0) + 1) / (occupancy + 2)
