"""Time-frequency masks for enrolled positions, from a complex angular central Gaussian (cACG) mixture model.

Up to their common level and phase, a bin's two complex values are a unit Stokes vector `z`. A source's parameter is the
power-weighted mean `r` of its vectors at each frequency, and its cACG density is `(1 - |r|^2) / (1 - r.z)^2`. Stokes
vectors have their three components on the first axis.
"""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.covariance import compute_covariance, compute_stokes_vector
from onevoice.identification.parameters import IDENTIFICATION


def merge_similar_positions(positions: Sequence[Array]) -> list[Array]:
    """Group `positions`, each of shape (3, bins), by distance, and return each group's mean."""
    groups: list[list[Array]] = []
    for position in positions:
        near = (x for x in groups if np.linalg.norm(position - x[0], axis=0).mean() < IDENTIFICATION.merge_distance)
        if group := next(near, None):
            group.append(position)
        else:
            groups.append([position])
    return [np.mean(group, axis=0) for group in groups]


def estimate_spatial_masks(spectra: Array, positions: Sequence[Array]) -> list[Array]:
    """Estimate a mask for each of the positions that fit a recording best.

    Args:
        spectra: Shape (2, frames, bins).
        positions: Enrolled Stokes vectors, each of shape (3, bins).

    Returns:
        Posteriors of the position against two noise sources, each of shape (frames, bins).
    """
    observed = compute_stokes_vector(compute_covariance(spectra))
    sources = [(1 - IDENTIFICATION.target_loading) * position for position in positions]
    scores = [np.log1p(_compute_density(observed, source)[0]).mean() for source in sources]
    return [_estimate_mask(observed, sources[i]) for i in np.argsort(scores)[-IDENTIFICATION.max_positions :]]


def _estimate_mask(observed: Array, target: Array) -> Array:
    """Run EM with the `target` fixed and the noise sources free."""
    from scipy.ndimage import uniform_filter

    density, count = _compute_density(observed, target)[0], IDENTIFICATION.noise_source_count
    initial = np.random.default_rng(0).dirichlet(np.ones(count), len(density)).astype(np.float32)
    posteriors = np.stack([density, *np.broadcast_to(initial.T[..., None], (count, *density.shape))]) / (1 + density)
    scales: Sequence[Array | float] = [1.0] * count
    for _ in range(IDENTIFICATION.em_iterations):
        weights = (posterior * scale for posterior, scale in zip(posteriors[1:], scales, strict=True))
        means = (np.einsum("ctf,tf->cf", observed, w) / (w.sum(axis=0) + TINY) for w in weights)
        sources = ((1 - IDENTIFICATION.noise_loading) * mean for mean in means)
        densities, scales = zip(*(_compute_density(observed, source) for source in sources), strict=True)
        priors = uniform_filter(posteriors, (1, *IDENTIFICATION.prior_window)) + 1e-3
        posteriors = priors * np.stack([density, *densities])
        posteriors /= posteriors.sum(axis=0)
    return posteriors[0]


def _compute_density(observed: Array, source: Array) -> tuple[Array, Array]:
    """Return the density, and `1 / (1 - r.z)`, which is a bin's weight in the next estimate of `r`."""
    scale = 1 / (1 - np.einsum("ctf,cf->tf", observed, source))
    return (1 - np.square(source).sum(axis=0)) * np.square(scale), scale
