"""The fast forms against plain matrix algebra and numerical derivatives."""

import numpy as np
import pytest
import scipy.linalg

from onevoice.dsp.covariance import compute_cacg_ratio, compute_covariance, compute_steering_vector
from onevoice.enhancement.spatial.updates import (
    add_mask_prior,
    apply_wiener_filter,
    compute_gradients,
    update_spatial_covariances,
)

SOURCES, FRAMES, BINS = 3, 4, 5
FREEDOM = 2.0


def unpack_matrices(packed):
    """`(4, ...)` as `(..., 2, 2)`."""
    a, b, c, d = packed.astype(np.float64)
    return np.moveaxis(np.array([[a, c + 1j * d], [c - 1j * d, b]]), (0, 1), (-2, -1))


def draw_spectra(rng, *shape):
    return (rng.standard_normal((2, *shape)) + 1j * rng.standard_normal((2, *shape))).astype(np.complex64)


def draw_covariances(rng, *shape):
    return compute_covariance(draw_spectra(rng, 3, *shape)).mean(axis=1)


def compute_trace(matrix):
    return np.trace(matrix, axis1=-2, axis2=-1).real


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def model(rng):
    powers = rng.uniform(0.2, 2, (SOURCES, FRAMES, BINS)).astype(np.float32)
    spatial = np.stack([draw_covariances(rng, BINS) for _ in range(SOURCES)])
    return powers, spatial, np.full(BINS, 0.1, np.float32)


def compute_source_covariances(powers, spatial):
    return powers[..., None, None] * unpack_matrices(spatial.swapaxes(0, 1))[:, None]


def test_gradients_are_those_of_the_masked_student_t_likelihood(rng, model):
    powers, spatial, floor = model
    observed, mask, weight = draw_covariances(rng, FRAMES, BINS), rng.random((FRAMES, BINS), np.float32), 0.3

    def compute_log_likelihood(powers):
        sigma = compute_source_covariances(powers, spatial).sum(axis=0) + 0.1 * np.eye(2)
        quadratic_form = compute_trace(np.linalg.solve(sigma, unpack_matrices(observed)))
        fraction = powers[0] / powers.sum(axis=0)
        mask_prior = weight * (mask * np.log(fraction) + (1 - mask) * np.log(1 - fraction))
        return mask_prior - np.linalg.slogdet(sigma)[1] - (FREEDOM + 2) * np.log(FREEDOM + quadratic_form)

    by_power, _ = compute_gradients(observed, powers, spatial, floor, FREEDOM, SOURCES)
    add_mask_prior(by_power, powers, mask, weight)
    for source, step in enumerate(1e-5 * np.eye(SOURCES)[:, :, None, None]):
        slope = (compute_log_likelihood(powers + step) - compute_log_likelihood(powers - step)) / 2e-5
        np.testing.assert_allclose(by_power[0, source] - by_power[1, source], slope, atol=1e-4)


def test_spatial_update_solves_its_riccati_equation(rng, model):
    powers, spatial, floor = model
    observed = draw_covariances(rng, FRAMES, BINS)
    inverse = np.linalg.inv(compute_source_covariances(powers, spatial).sum(axis=0) + 0.1 * np.eye(2))
    weights = powers[1] * (FREEDOM + 2) / (FREEDOM + compute_trace(inverse @ unpack_matrices(observed)))
    fitted = (weights[..., None, None] * inverse @ unpack_matrices(observed) @ inverse).sum(axis=0)
    expected = (powers[1][..., None, None] * inverse).sum(axis=0)
    before = unpack_matrices(spatial[1])

    _, by_spatial = compute_gradients(observed, powers, spatial, floor, FREEDOM, 1)
    update_spatial_covariances(spatial[1:], *by_spatial, 0.0)
    for after, r, a, b in zip(unpack_matrices(spatial[1]), before, fitted, expected, strict=True):
        solution = np.linalg.solve(b, scipy.linalg.sqrtm(b @ r @ a @ r).astype(complex))
        np.testing.assert_allclose(after, 2 * solution / compute_trace(solution), atol=1e-4)


@pytest.mark.parametrize("noise_weight", [1.0, 0.3])
def test_wiener_filter_is_the_plain_one(rng, model, noise_weight):
    powers, spatial, floor = model
    spectra = draw_spectra(rng, FRAMES, BINS)
    voice, *noises = compute_source_covariances(powers, spatial)
    plain = voice @ np.linalg.inv(voice + noise_weight * (sum(noises) + 0.1 * np.eye(2)))
    result = apply_wiener_filter(spectra, powers, spatial, floor, noise_weight)
    np.testing.assert_allclose(result, np.einsum("tfcd,dtf->ctf", plain, spectra), atol=1e-5)


def test_steering_is_the_principal_eigenvector(rng):
    covariance = draw_covariances(rng, 50)
    principal = np.linalg.eigh(unpack_matrices(covariance)).eigenvectors[..., -1].T
    np.testing.assert_allclose(
        np.abs((principal.conj() * compute_steering_vector(covariance)).sum(axis=0)), 1, atol=1e-5
    )


def test_likelihood_ratio_is_a_density_over_directions(rng):
    uncorrelated = compute_covariance(draw_spectra(rng, 1, 200_000))
    model = np.array([1.4, 0.6, 0.3, -0.4], np.float32)[:, None]
    assert compute_cacg_ratio(model, uncorrelated).mean() == pytest.approx(1, abs=0.02)
