"""The test of whether the target of a segment is at one of the speaker's enrolled positions."""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import Array
from onevoice.dsp.covariance import compute_cacg_ratio
from onevoice.enhancement.spatial.observation import compute_observation
from onevoice.enhancement.spatial.parameters import SPATIAL
from onevoice.enhancement.spatial.positions import SourcePosition, scale_covariance

FFT_SIZE = 4096
BAND = slice(25, 1024)  # 100 Hz to 4 kHz
POSITION_FRACTION = 0.1
DETUNING_BINS = 12


def detect_source_position(
    mixture: Array, estimate: Array, positions: Sequence[SourcePosition]
) -> SourcePosition | None:
    """Compare the directions of the target's bins with each position's, under the complex angular central Gaussian.

    Args:
        mixture: Shape (2, samples), at unit RMS.
        estimate: An estimate of the target in it, of the same shape.
        positions: The candidates.

    Returns:
        The likeliest position, or None if the evidence for it is weak. The target's covariance is then estimated.
    """
    if not positions:
        return None
    segment = compute_observation(mixture, estimate, FFT_SIZE)
    power = segment.power[:, BAND]
    weights = segment.mask[:, BAND] ** 1.5 * np.sqrt(power / np.sqrt(power.mean(axis=0)))

    def compute_log_ratio(covariance: Array) -> float:
        """Return the mean log likelihood ratio if `POSITION_FRACTION` of the bins have `covariance`."""
        ratios = compute_cacg_ratio(covariance[:, BAND], segment.covariances[..., BAND])
        return float(np.average(np.log1p(POSITION_FRACTION * (ratios - 1)), weights=weights))

    def compute_evidence(covariance: Array) -> float:
        """A detuned position has the right direction and the wrong reflections, so the difference is what those add."""
        return 2 * compute_log_ratio(covariance) - compute_log_ratio(np.roll(covariance, DETUNING_BINS, axis=-1))

    covariances = [position.get_covariance(FFT_SIZE) for position in positions]
    best = int(np.argmax(scores := list(map(compute_evidence, covariances))))
    if scores[best] < SPATIAL.min_position_evidence:
        return None
    # The channels' balance may have changed since the enrolment.
    gain = max(SPATIAL.channel_gains, key=lambda x: compute_log_ratio(scale_covariance(covariances[best], x)))
    return positions[best].scale_second_channel(gain)
