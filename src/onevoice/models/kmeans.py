"""k-means clustering."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.models.gmm import map_chunks

LLOYD_ITERATIONS = 4
SAMPLES_PER_CLUSTER = 64


def cluster_kmeans(points: Array, cluster_count: int, seed: int = 0) -> Array:
    """Cluster by a few iterations of Lloyd's algorithm on a random sample of the points.

    Args:
        points: Shape (points, dimensions).
        cluster_count: The maximum number of clusters. Empty ones are dropped.
        seed: Selects the sample and the initial centroids.

    Returns:
        Consecutive cluster indices from 0, shape (points,).
    """
    points = np.asarray(points, np.float32)
    sample = points[np.random.default_rng(seed).permutation(len(points))[: SAMPLES_PER_CLUSTER * cluster_count]]
    centroids = sample[:cluster_count].copy()
    for _ in range(LLOYD_ITERATIONS):
        labels = _find_nearest(sample, centroids)
        counts = np.bincount(labels, minlength=cluster_count)
        sums = np.stack([np.bincount(labels, column, cluster_count) for column in sample.T], axis=1)
        centroids[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
    return np.unique(_find_nearest(points, centroids), return_inverse=True)[1]


def compute_label_means(values: Array, labels: Array, label_count: int) -> Array:
    """Average the rows of `values` by `labels`, to shape (label_count, dimensions). An unused label gets zeros."""
    members = np.eye(label_count, dtype=np.float32)[labels].T
    return members / np.maximum(members.sum(axis=1, keepdims=True), 1) @ values


def _find_nearest(points: Array, centroids: Array) -> Array:
    # With a constant coordinate, one product gives the negative half squared distances, less each point's own term.
    weights = np.column_stack([centroids, -0.5 * np.square(centroids).sum(axis=1)]).T
    return map_chunks(lambda chunk: (np.pad(chunk, ((0, 0), (0, 1)), constant_values=1) @ weights).argmax(1), points)
