"""The local Gaussian model (Duong, Vincent and Gribonval 2010): `x ~ N(0, floor I + sum_j v_j R_j)` in every bin.

Source 0 is the target, whose power `v` is an NMF with the speaker's basis. The others are noise, whose bases and
spatial covariances `R` are estimated from the segment. Each update multiplies a parameter by the ratio of the positive
and the negative part of the likelihood's gradient.
"""

from dataclasses import dataclass, replace

import numpy as np

from onevoice.core.arrays import Array
from onevoice.dsp.covariance import compute_cacg_ratio, normalize_covariance
from onevoice.enhancement.spatial.observation import Observation, interpolate_pairs
from onevoice.enhancement.spatial.parameters import SPATIAL
from onevoice.enhancement.spatial.updates import (
    add_mask_prior,
    apply_wiener_filter,
    compute_gradients,
    update_spatial_covariances,
)

MIN_ACTIVATION = 1e-10  # zero is a fixed point of multiplicative updates


@dataclass
class LocalGaussianModel:
    observed: Array  # (4, pairs, bins)
    mask: Array  # (pairs, bins)
    floor: Array  # (bins,)
    bin_weights: Array  # (bins,); activations depend mostly on the low bins, which hold the energy
    basis: Array  # (basis size, bins)
    noise_bases: Array  # (noise sources, basis size, bins)
    spatial: Array  # (sources, 4, bins)
    activations: Array  # (pairs, basis size)
    noise_activations: Array  # (noise sources, pairs, basis size)
    first_free: int  # the covariances of this source and the later ones are estimated
    mask_prior_weight: float

    def compute_source_powers(self) -> Array:
        """Return `v`, shape (sources, pairs, bins)."""
        powers = np.empty((len(self.spatial), *self.mask.shape), np.float32)
        np.matmul(self.activations, self.basis, out=powers[0])
        np.matmul(self.noise_activations, self.noise_bases, out=powers[1:])
        return powers

    def fit(self, iterations: int) -> None:
        """Update the activations, the noise bases and the free covariances `iterations` times."""
        weighted_basis = (self.basis * self.bin_weights).T.copy()
        for _ in range(iterations):
            by_power, _ = self._compute_gradients(len(self.spatial))
            self.activations *= np.divide(*by_power[:, 0] @ weighted_basis) ** SPATIAL.target_overrelaxation
            self.activations += MIN_ACTIVATION
            ratios = np.divide(*by_power[:, 1:] @ (self.noise_bases * self.bin_weights).mT)
            self.noise_activations *= ratios**SPATIAL.noise_overrelaxation
            self.noise_activations += MIN_ACTIVATION
            by_power, by_spatial = self._compute_gradients(self.first_free)
            self.noise_bases *= np.divide(*self.noise_activations.mT @ by_power[:, 1:])
            self.noise_bases += SPATIAL.noise_floor * self.floor
            update_spatial_covariances(self.spatial[self.first_free :], by_spatial[0], by_spatial[1], SPATIAL.loading)

    def fit_low_band(self, bin_fraction: float, iterations: int) -> None:
        """Run `fit` on the lowest `bin_fraction` of the bins, which converges the activations at that cost."""
        count = round(bin_fraction * len(self.floor))
        names = ("observed", "mask", "floor", "bin_weights", "basis", "noise_bases", "spatial")
        low_band = replace(self, **{name: getattr(self, name)[..., :count].copy() for name in names})
        low_band.fit(iterations)
        self.noise_bases[..., :count], self.spatial[..., :count] = low_band.noise_bases, low_band.spatial

    def filter_spectra(self, spectra: Array, noise_weight: float) -> Array:
        """Apply the multichannel Wiener filter `v R (v R + mu N)^-1`.

        Args:
            spectra: Shape (channels, frames, bins).
            noise_weight: `mu`, the weight of the noise covariance `N`.

        Returns:
            The target image, shape (channels, frames, bins).
        """
        powers, model = self.compute_source_powers(), (self.spatial, self.floor)
        # Half an update with unconstrained powers restores detail that the NMF lacks.
        parts, _ = compute_gradients(self.observed, powers, *model, SPATIAL.final_degrees_of_freedom, len(powers))
        powers = interpolate_pairs(powers * (parts[0] * powers + 1) / (parts[1] * powers + 1), spectra.shape[1]).copy()
        return apply_wiener_filter(spectra, powers, *model, noise_weight)

    def _compute_gradients(self, first_free: int) -> tuple[Array, Array]:
        powers, model = self.compute_source_powers(), (self.spatial, self.floor)
        by_power, by_spatial = compute_gradients(self.observed, powers, *model, SPATIAL.degrees_of_freedom, first_free)
        add_mask_prior(by_power, powers, self.mask, self.mask_prior_weight)
        return by_power, by_spatial


def initialize_model(observation: Observation, basis: Array, target_covariance: Array | None) -> LocalGaussianModel:
    """Initialize the noise sources from random frames of the bins that are least likely to be the target.

    Args:
        observation: The segment.
        basis: The speaker's NMF basis, shape (basis size, bins).
        target_covariance: The target's fixed `R`, shape (4, bins), or None to estimate it.

    Returns:
        The model.
    """
    mask, power, covariances = observation.mask, observation.power, observation.covariances
    pair_count, bin_count = mask.shape
    source_count, basis_size = SPATIAL.noise_source_count, SPATIAL.noise_basis_size
    rng = np.random.default_rng(bin_count)
    spatial = np.zeros((1 + source_count, 4, bin_count), np.float32)
    target_odds = np.sqrt((mask + 0.05) / (1.05 - mask))
    if target_covariance is not None:
        spatial[0] = target_covariance
        target_odds *= compute_cacg_ratio(target_covariance, covariances)
    else:
        spatial[0] = normalize_covariance(observation.estimate_target_covariance(), SPATIAL.initial_loading)
    noise_posterior = 1 / (1 + target_odds)
    for source in spatial[1:]:
        weights = rng.standard_exponential((pair_count, 1), np.float32) ** 2 * noise_posterior / np.sqrt(power)
        source[:] = normalize_covariance((covariances * weights).sum(axis=1), SPATIAL.initial_loading)
    frame_weights = rng.standard_exponential((source_count, basis_size, pair_count), np.float32) ** 4 + 1e-6
    noise_activations = 0.5 + rng.random((source_count, pair_count, basis_size), np.float32)
    return LocalGaussianModel(
        observed=covariances,
        mask=mask,
        floor=SPATIAL.noise_floor * power.mean(axis=0),
        bin_weights=np.linspace(1, 9, bin_count, dtype=np.float32) ** -1.5,
        basis=basis,
        noise_bases=np.exp(frame_weights @ (noise_posterior * np.log(power)) / (frame_weights @ noise_posterior)),
        spatial=spatial,
        activations=np.full((pair_count, len(basis)), SPATIAL.initial_target_activation / len(basis), np.float32),
        noise_activations=noise_activations / (source_count * basis_size),
        first_free=int(target_covariance is not None),
        mask_prior_weight=SPATIAL.mask_prior_weights[target_covariance is not None],
    )
