"""The union model: how well any `M` of a frame's streams fit a Gaussian, for every `M` at once.

    U_M = sum over all subsets of M streams of the product of their likelihoods p_n

is the elementary symmetric polynomial of the `p_n`, which `E_M += p_n E_{M-1}` builds one stream at a time. It runs
in linear float32, on many Gaussians side by side, so that every inner loop is a vector operation.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.kernels import compile_kernel

LANES = 128  # Gaussians side by side; their polynomials fit the L1 cache
PEAK_BITS = 5.0  # no stream's scaled likelihood exceeds 2**5, so a product of twenty stays within float32
UNION_FLOOR = np.float32(1e-30)  # the least U_M, which keeps the arithmetic out of the slow subnormal range


@dataclass(frozen=True)
class UnionModel:
    """Gaussian mixtures over streams of two coefficients, in blocks of `LANES` mixtures."""

    count: int
    lanes_per_mixture: int  # a few mixtures would leave most lanes idle, so their members are spread over several
    terms: Array  # (blocks, members, streams, 5, LANES): two means, two inverse widths and the peak, in bits
    weights: Array  # (blocks, members, LANES)

    @classmethod
    def from_gaussians(cls, weights: Array, means: Array, variances: Array, floor: Array) -> Self:
        """Pack Gaussians. Their likelihoods are scaled by a factor that depends only on `M` and `floor`.

        Args:
            weights: Shape (mixtures, members).
            means: Shape (mixtures, members, coefficients).
            variances: Of the same shape, and not below `floor`.
            floor: Shape (coefficients,).
        """
        count, member_count = weights.shape
        spread = max(x for x in range(1, max(LANES // count, 1) + 1) if member_count % x == 0)
        shape = (-(-count * spread // LANES), LANES, member_count // spread)
        mean, variance = (np.resize(part, (*shape, part.shape[2] // 2, 2)) for part in (means, variances))
        min_variance = floor.reshape(-1, 2).prod(axis=1).min()
        peak = PEAK_BITS + 0.5 * np.log2(min_variance / variance.prod(axis=-1, keepdims=True))
        terms = np.concatenate([mean, np.sqrt(0.5 * np.log2(np.e) / variance), peak], axis=-1)
        lanes_last = (np.moveaxis(part, 1, -1) for part in (terms, np.resize(weights, shape)))
        return cls(count, spread, *(np.ascontiguousarray(part, np.float32) for part in lanes_last))

    def compute_likelihoods(self, features: Array) -> Array:
        """Return each mixture's `U_M` for `features`, shape (frames, streams, mixtures), with `M = 1` first."""
        lanes = _compute_union(np.ascontiguousarray(features, np.float32), self.terms, self.weights)
        step = self.lanes_per_mixture
        return reduce(np.add, (lanes[..., first : self.count * step : step] for first in range(step)))


def pool_gaussians(weights: Array, means: Array, variances: Array, floor: Array) -> UnionModel:
    """Distribute a flat list of Gaussians over `LANES` mixtures, whose likelihoods sum to that of the list."""
    slots = np.arange(-(-len(weights) // LANES) * LANES).reshape(LANES, -1)
    index = np.minimum(slots, len(weights) - 1)
    return UnionModel.from_gaussians(weights[index] * (slots == index), means[index], variances[index], floor)


@compile_kernel
def _compute_union(features: Array, terms: Array, weights: Array) -> Array:
    blocks, members, streams = terms.shape[:3]
    total = np.zeros((len(features), streams, blocks, LANES), np.float32)
    # Flat, so that the compiler sees that E_M and E_{M-1} are a fixed distance apart and do not overlap.
    polynomial = np.empty((streams + 1) * LANES, np.float32)
    likelihood = np.empty(LANES, np.float32)
    for block, member, frame in np.ndindex(blocks, members, len(features)):
        polynomial[:] = UNION_FLOOR
        for lane in range(LANES):
            polynomial[lane] = weights[block, member, lane]
        for stream in range(streams):
            first, second = features[frame, 2 * stream], features[frame, 2 * stream + 1]
            term = terms[block, member, stream]
            for lane in range(LANES):
                first_distance, second_distance = (
                    (first - term[0, lane]) * term[2, lane],
                    (second - term[1, lane]) * term[3, lane],
                )
                likelihood[lane] = _compute_exp2(
                    term[4, lane] - first_distance * first_distance - second_distance * second_distance
                )
            for order in range(stream, -1, -1):
                pair = polynomial[order * LANES :]
                for lane in range(LANES):
                    pair[LANES + lane] += likelihood[lane] * pair[lane]
        for order in range(streams):
            row = polynomial[(order + 1) * LANES :]
            for lane in range(LANES):
                total[frame, order, block, lane] += row[lane]
    return total.reshape(len(features), streams, blocks * LANES)


@compile_kernel
def _compute_exp2(exponent: np.float32) -> np.float32:
    """`2**exponent` to six digits. The library's version is a call, which would keep the loop from vectorising."""
    exponent = max(exponent, np.float32(-100))
    integer = np.rint(exponent)
    remainder = (exponent - integer) * np.float32(np.log(2))
    series = np.float32(1 / 24) + remainder * np.float32(1 / 120)
    series = np.float32(1 / 2) + remainder * (np.float32(1 / 6) + remainder * series)
    series = np.float32(1) + remainder * (np.float32(1) + remainder * series)
    return series * np.int32((np.int32(integer) + 127) << 23).view(np.float32)
