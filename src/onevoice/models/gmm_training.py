"""Expectation maximization (EM) for `Gmm`, with Gaussian selection.

In many dimensions a frame has a significant responsibility for very few components. So each frame has a shortlist: at
first the components that fit its k-means cluster best. A component that falls far behind leaves it.
"""

from functools import partial

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.core.kernels import compile_kernel
from onevoice.models.gmm import Gmm, map_chunks
from onevoice.models.kmeans import cluster_kmeans

PRUNING_NATS = 10.0  # below a frame's best component, the responsibility is set to zero
SHORTLIST_NATS = 80.0  # and the component leaves the frame's shortlist


def fit_gmm(
    features: Array,
    component_count: int,
    iterations: int = 10,
    variance_floor: float = 0.01,
    *,
    kmeans_features: Array | None = None,
    shortlist: int = 16,
    rescore_every: int = 10,
    seed: int = 0,
) -> Gmm:
    """Fit a diagonal GMM, initialized by k-means.

    Args:
        features: Shape (frames, dimensions).
        component_count: The maximum number of components. Those without frames are dropped.
        iterations: EM iterations.
        variance_floor: A fraction of each dimension's variance over all frames.
        kmeans_features: A low-dimensional summary for k-means, shape (frames, any). Defaults to `features`.
        shortlist: Components scored per frame. With `shortlist >= component_count` this is plain EM.
        rescore_every: After this many iterations, all components are scored again to update the shortlists.
        seed: Seeds k-means.

    Returns:
        The model.
    """
    features = np.ascontiguousarray(features, np.float32)
    points = features if kmeans_features is None else kmeans_features
    labels = cluster_kmeans(points, min(component_count, len(features)), seed)
    zeros, candidates = np.zeros((labels.max() + 1, features.shape[1]), np.float32), labels[:, None].astype(np.int32)
    counts, sums, squares = _accumulate_statistics(features, candidates, np.inf, zeros, zeros, zeros[:, 0].copy())
    shortlist, max_gap = (shortlist, SHORTLIST_NATS) if shortlist < len(counts) else (len(counts), np.inf)
    variance = squares.sum(axis=0) / len(features) - (sums.sum(axis=0) / len(features)) ** 2
    floor = variance_floor * np.maximum(variance, 1e-9 * variance.max() + TINY)
    for iteration in range(iterations):
        model = _maximize_likelihood(counts, sums, squares, floor)
        if not iteration:
            quadratic, linear, constant = model.coefficients
            mean_scores = (squares @ quadratic.T + sums @ linear.T) / counts[:, None] + constant
            candidates = _select_best(mean_scores, shortlist)[labels]
        elif iteration % rescore_every == 0:
            candidates = map_chunks(partial(_select_components, model, shortlist), features)
        counts, sums, squares = _accumulate_statistics(features, candidates, max_gap, *model.coefficients)
    is_used = counts > 1e-3
    return _maximize_likelihood(counts[is_used], sums[is_used], squares[is_used], floor)


def _maximize_likelihood(counts: Array, sums: Array, squares: Array, floor: Array) -> Gmm:
    counts = counts + 1e-10
    means = sums / counts[:, None]
    variances = np.maximum(squares / counts[:, None] - means**2, floor)
    return Gmm(*(array.astype(np.float32) for array in (counts / counts.sum(), means, variances)))


def _select_components(model: Gmm, count: int, features: Array) -> Array:
    return _select_best(model.compute_log_joint(features), count)


def _select_best(scores: Array, count: int) -> Array:
    return np.argpartition(scores, -count)[:, -count:].astype(np.int32)


@compile_kernel
def _accumulate_statistics(
    features: Array, candidates: Array, max_gap: float, quadratic: Array, linear: Array, constant: Array
) -> tuple[Array, Array, Array]:
    """Run the E-step over each frame's `candidates`, and return the zeroth-, first- and second-order statistics.

    Candidates that score over `max_gap` below the frame's best are removed, and its row is filled up with -1.
    """
    counts, sums, squares = np.zeros(len(constant)), np.zeros(linear.shape), np.zeros(linear.shape)
    scores = np.empty(candidates.shape[1])
    for frame in range(len(features)):
        values, row, size, best = features[frame], candidates[frame], 0, -np.inf
        for component in row:
            if component < 0:
                break
            score = constant[component]
            for index in range(len(values)):
                score += (quadratic[component, index] * values[index] + linear[component, index]) * values[index]
            scores[size], size, best = score, size + 1, max(best, score)
        total, kept = 0.0, 0
        for rank in range(size):
            gap = best - scores[rank]
            if gap <= max_gap:
                row[kept], scores[kept] = row[rank], np.exp(-gap) if gap < PRUNING_NATS else 0.0
                total, kept = total + scores[kept], kept + 1
        row[kept:size] = -1
        for rank in range(kept):
            if scores[rank] > 0:
                component, responsibility = row[rank], scores[rank] / total
                counts[component] += responsibility
                for index in range(len(values)):
                    sums[component, index] += responsibility * values[index]
                    squares[component, index] += responsibility * values[index] * values[index]
    return counts, sums, squares
