"""Optimal partitioning of a sequence by dynamic programming (Jackson and others 2005)."""

from collections.abc import Callable

import numpy as np

from onevoice.core.arrays import Array


def find_optimal_partition(
    step_count: int, min_length: int, max_length: int, compute_cost: Callable[[slice, int, Array], Array]
) -> list[int]:
    """Split a sequence into the segments of least total cost.

    Args:
        step_count: The length of the sequence.
        min_length: The minimum segment length.
        max_length: The maximum segment length.
        compute_cost: Maps `(starts, stop, lengths)` to the cost of the segment from each of `starts` to `stop`.

    Returns:
        The interior boundaries, in ascending order.
    """
    best_cost, previous = np.full(step_count + 1, np.inf), np.zeros(step_count + 1, int)
    best_cost[0] = 0
    for stop in range(min_length, step_count + 1):
        starts = slice(max(stop - max_length, 0), stop - min_length + 1)
        totals = best_cost[starts] + compute_cost(starts, stop, stop - np.arange(starts.start, starts.stop))
        best_cost[stop], previous[stop] = totals.min(), starts.start + totals.argmin()
    boundaries = [step_count]
    while previous[boundaries[-1]]:
        boundaries.append(int(previous[boundaries[-1]]))
    return boundaries[:0:-1]
