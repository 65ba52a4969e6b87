"""Non-negative matrix factorization (NMF) of power spectra."""

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.models.kmeans import cluster_kmeans, compute_label_means

NMF_ITERATIONS = 15


def fit_nmf_basis(powers: Array, basis_size: int) -> Array:
    """Fit `V ~ H W` by multiplicative updates for the Kullback-Leibler divergence (Lee and Seung 2001).

    The spectra are partly whitened and level-compressed first, and k-means initializes the basis.

    Args:
        powers: Power spectra `V`, shape (frames, bins).
        basis_size: The maximum number of basis spectra.

    Returns:
        The basis `W`, shape (basis_size or fewer, bins).
    """
    mean_spectrum = powers.mean(axis=0) + 1e-6 * powers.mean() + TINY
    tilt = np.sqrt(mean_spectrum)
    frames = (powers + 1e-4 * mean_spectrum) / tilt
    frame_power = frames.sum(axis=1, keepdims=True)
    labels = cluster_kmeans((frames / frame_power) ** 0.25, min(basis_size, len(frames)))
    basis = compute_label_means(frames / frame_power, labels, labels.max() + 1)
    frames /= np.sqrt(frame_power)
    activations = (np.eye(len(basis), dtype=np.float32)[labels] + 0.1 / len(basis)) * np.sqrt(frame_power)
    for _ in range(NMF_ITERATIONS):
        activations *= (frames / (activations @ basis)) @ basis.T / basis.sum(axis=1)
        activations += 1e-9
        basis *= activations.T @ (frames / (activations @ basis)) / activations.sum(axis=0)[:, None]
        basis += 1e-12
    return basis * tilt / (basis / tilt).mean(axis=1, keepdims=True)
