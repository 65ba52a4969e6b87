"""Smooth gain curves, over frequency or over time."""

import numpy as np

from onevoice.core.arrays import Array


def interpolate_gain_curve(knots_db: Array, positions: Array) -> Array:
    """Interpolate `knots_db`, evenly spaced from 0 to 1, and return the linear amplitude gains at `positions`."""
    return (10 ** (np.interp(positions, np.linspace(0, 1, len(knots_db)), knots_db) / 20)).astype(np.float32)


def compute_band_pass_gain(frequency_hz: Array, low_hz: float, high_hz: float) -> Array:
    """Return the gain at `frequency_hz` of second-order Butterworth filters at `low_hz` and `high_hz`."""
    return ((1 + (low_hz / (frequency_hz + 1)) ** 4) * (1 + (frequency_hz / high_hz) ** 4)) ** -0.5
