"""Every metric of an estimate. One added to `METRICS` and to `score_estimates` reaches all tables and the report."""

from collections.abc import Sequence

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.metrics.bss_eval import BssEval
from onevoice.metrics.signals import Signal, is_constant, subtract_mean, transform_signals
from onevoice.metrics.snr import compute_segmental_snr, compute_si_sdr
from onevoice.metrics.specs import METRICS
from onevoice.metrics.stoi import compute_stoi


def score_estimates(
    reference: Signal, estimates: Sequence[Signal], mixture: Signal | None, rate: int = SAMPLE_RATE
) -> list[dict[str, float]]:
    """Compute all metrics, after removing each signal's DC offset.

    Args:
        reference: The clean speech, shape (samples,).
        estimates: Each of the same shape.
        mixture: Of the same shape. Without it, SIR is NaN.
        rate: Their sample rate in Hz.

    Returns:
        Each estimate's metrics by name. All are NaN if it, the reference or the mixture is silent.
    """
    scores = [dict.fromkeys(METRICS, np.nan) for _ in estimates]
    audible = {index: subtract_mean(estimate) for index, estimate in enumerate(estimates) if not is_constant(estimate)}
    if not audible or is_constant(reference) or (mixture is not None and is_constant(mixture)):
        return scores
    reference, signals = subtract_mean(reference), list(audible.values())
    noise = None if mixture is None else transform_signals(np.subtract, subtract_mean(mixture), reference)
    rows = zip(audible, BssEval(reference, noise).score(signals), compute_stoi(reference, signals, rate), strict=True)
    for index, ratios, intelligibility in rows:
        snrs = compute_segmental_snr(reference, audible[index], rate), compute_si_sdr(reference, audible[index])
        scores[index] = dict(zip(METRICS, map(float, (*ratios, *snrs, *intelligibility)), strict=True))
    return scores
