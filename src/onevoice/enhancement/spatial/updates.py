"""The inner steps of fitting the local Gaussian model. Matrices are packed as in `dsp.covariance`."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.kernels import IS_COMPILED, compile_when_hot, vector_range
from onevoice.dsp.covariance import compute_determinant


def compute_gradients(
    observed: Array, powers: Array, spatial: Array, floor: Array, degrees_of_freedom: float, first_free: int
) -> tuple[Array, Array]:
    """Compute the positive and negative parts of the likelihood's gradient, for `Sigma = floor I + sum_j v_j R_j`.

    `P = w Sigma^-1 C Sigma^-1`, where `w` is the bin's weight under Student's t distribution.

    Args:
        observed: The local covariances `C`, shape (4, frames, bins).
        powers: `v`, shape (sources, frames, bins).
        spatial: `R`, shape (sources, 4, bins).
        floor: Shape (bins,).
        degrees_of_freedom: Of Student's t distribution.
        first_free: The first source for whose `R` the gradient is computed.

    Returns:
        For `v`, `tr(P R_j)` and `tr(Sigma^-1 R_j)`, shape (2, sources, frames, bins). For `R`, the adjugates of the
        sums of `v_j P` and `v_j Sigma^-1`, shape (2, free sources, 4, bins).
    """
    by_power, terms = _compute_terms(observed, powers, spatial, floor, np.float32(degrees_of_freedom), first_free)
    return by_power, terms.sum(axis=3)


@compile_when_hot
def _compute_terms(
    observed: Array, powers: Array, spatial: Array, floor: Array, nu: np.float32, first_free: int
) -> tuple[Array, Array]:
    """Each loop touches few arrays, so that it is vectorized. When compiled, all frames share one temporary row."""
    sources, frames, bins = powers.shape
    rows = 1 if IS_COMPILED else frames
    by_power = np.empty((2, sources, frames, bins), np.float32)
    by_spatial = np.zeros((2, sources - first_free, 4, rows, bins), np.float32)
    parts = np.empty((2, 4, rows, bins), np.float32)
    fitted, model = parts[0], parts[1]
    scale, form, weight = np.empty((3, rows, bins), np.float32)
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    for t in vector_range(frames):
        r = 0 if IS_COMPILED else t
        for f in vector_range(bins):
            model[0, r, f] = model[1, r, f] = floor[f]
            model[2, r, f] = model[3, r, f] = zero
        for j in range(sources):
            for c in range(4):
                for f in vector_range(bins):
                    model[c, r, f] += powers[j, t, f] * spatial[j, c, f]
        for f in vector_range(bins):
            m0, m1, m2, m3 = model[0, r, f], model[1, r, f], model[2, r, f], model[3, r, f]
            scale[r, f] = one / (m0 * m1 - m2 * m2 - m3 * m3)
            diagonal = m1 * observed[0, t, f] + m0 * observed[1, t, f]
            form[r, f] = (diagonal - two * (m2 * observed[2, t, f] + m3 * observed[3, t, f])) * scale[r, f]
        for f in vector_range(bins):
            weight[r, f] = (nu + two) / (nu + form[r, f])
        for c in range(4):
            for f in vector_range(bins):
                model[c, r, f] *= scale[r, f]
                # In two dimensions, A C A = tr(A C) A - det(A) adj(C).
                fitted[c, r, f] = (form[r, f] * model[c, r, f] - scale[r, f] * observed[c, t, f]) * weight[r, f]
        for side in range(2):
            part = parts[side]
            for j in range(sources):
                for f in vector_range(bins):
                    diagonal = part[1, r, f] * spatial[j, 0, f] + part[0, r, f] * spatial[j, 1, f]
                    off_diagonal = part[2, r, f] * spatial[j, 2, f] + part[3, r, f] * spatial[j, 3, f]
                    by_power[side, j, t, f] = np.maximum(diagonal - two * off_diagonal, zero)
            for j in range(first_free, sources):
                for c in range(4):
                    for f in vector_range(bins):
                        by_spatial[side, j - first_free, c, r, f] += powers[j, t, f] * part[c, r, f]
    return by_power, by_spatial


def add_mask_prior(by_power: Array, powers: Array, mask: Array, weight: float) -> None:
    """Add the gradient of `weight (m ln s + (1 - m) ln (1 - s))` to `by_power`.

    `m` is the `mask`, shape (frames, bins), and `s` is source 0's fraction of the `powers`.
    """
    noise, weighted_mask = powers[1:].sum(axis=0), weight * mask
    by_power[0, 0] += weighted_mask / powers[0]
    by_power[0, 1:] += (weight - weighted_mask) / noise
    by_power[1] += weight / (powers[0] + noise)


def update_spatial_covariances(spatial: Array, fitted: Array, model: Array, loading: float) -> None:
    """Replace each `R` by the solution `G` of `G B G = R A R`, normalized.

    That is the geometric mean of `X = R A R` and `B^-1`, a multiple of `X / sqrt(det X) + adj(B) / sqrt(det B)`.

    Args:
        spatial: `R`, shape (sources, 4, bins).
        fitted: `adj(A)`, of the same shape.
        model: `adj(B)`, of the same shape.
        loading: Added to the diagonal, whose sum is 2.
    """
    r, a, b = (each.swapaxes(0, 1).astype(np.float64, order="C") for each in (spatial, fitted, model))
    x = (a[0] * r[1] + a[1] * r[0] - 2 * (a[2] * r[2] + a[3] * r[3])) * r - compute_determinant(r) * a
    det_x, det_b = compute_determinant(x), compute_determinant(b)
    with np.errstate(all="ignore"):
        mean = x + np.sqrt(det_x / det_b) * b
        mean *= 2 * (1 - loading) / (mean[0] + mean[1])
    mean[:2] += loading
    np.copyto(spatial.swapaxes(0, 1), mean, where=(det_x > 0) & (det_b > 0) & (x[0] > 0))


def apply_wiener_filter(spectra: Array, powers: Array, spatial: Array, floor: Array, noise_weight: float) -> Array:
    """Return the target image `V (V + noise_weight N)^-1 x`, shape (2, frames, bins), of the `spectra` x.

    `V = v_0 R_0`, and `N` is the rest of `Sigma`. The other arguments are those of `compute_gradients`.
    """
    model = np.einsum("jtf,jcf->ctf", powers, np.concatenate([spatial[:1], noise_weight * spatial[1:]]))
    model[:2] += noise_weight * floor
    (left, right), cross, scale = spectra, model[2] + 1j * model[3], powers[0] / compute_determinant(model)
    left, right = scale * (model[1] * left - cross * right), scale * (model[0] * right - cross.conj() * left)
    cross = spatial[0, 2] + 1j * spatial[0, 3]
    return np.stack([spatial[0, 0] * left + cross * right, cross.conj() * left + spatial[0, 1] * right])
