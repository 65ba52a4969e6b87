"""Gaussian mixture models (GMMs) with diagonal covariances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from onevoice.core.arrays import Array, compute_log_sum_exp

CHUNK_FRAMES = 2048  # scored at once, so that their scores stay in the processor's cache


@dataclass(frozen=True)
class Gmm:
    weights: Array  # (components,)
    means: Array  # (components, dimensions)
    variances: Array  # (components, dimensions)

    @cached_property
    def coefficients(self) -> tuple[Array, Array, Array]:
        """`a`, `b` and `c` of each component's weighted log density, `a @ x**2 + b @ x + c`, in float32."""
        precisions = 1 / self.variances.astype(np.float64)
        offset = (np.log(2 * np.pi / precisions) + self.means**2 * precisions).sum(axis=1)
        quadratic, linear, constant = -0.5 * precisions, self.means * precisions, np.log(self.weights) - 0.5 * offset
        return quadratic.astype(np.float32), linear.astype(np.float32), constant.astype(np.float32)

    def compute_log_joint(self, features: Array) -> Array:
        """Return `ln w_m + ln N(x; mu_m, Sigma_m)`, shape (frames, components), of (frames, dimensions) `features`."""
        quadratic, linear, constant = self.coefficients
        scores = np.square(features) @ quadratic.T
        scores += features @ linear.T
        scores += constant
        return scores

    def compute_log_likelihood(self, features: Array) -> Array:
        """Return `ln p(x)`, shape (frames,), of `features`, shape (frames, dimensions)."""
        return map_chunks(lambda chunk: compute_log_sum_exp(self.compute_log_joint(chunk)), features)


def map_chunks(function: Callable[[Array], Array], rows: Array) -> Array:
    """Concatenate `function` of every `CHUNK_FRAMES` consecutive `rows`."""
    return np.concatenate([function(rows[start : start + CHUNK_FRAMES]) for start in range(0, len(rows), CHUNK_FRAMES)])
