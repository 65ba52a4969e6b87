"""How each metric is presented."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class MetricSpec(NamedTuple):
    title: str
    higher_is_better: bool = True
    digits: int = 1


# Always computed, by `score_estimates`.
METRICS = {
    "sdr": MetricSpec("SDR (dB)"),
    "sir": MetricSpec("SIR (dB)"),
    "sar": MetricSpec("SAR (dB)"),
    "ssnr": MetricSpec("Segmental SNR (dB)"),
    "si_sdr": MetricSpec("SI-SDR (dB)"),
    "stoi": MetricSpec("STOI", digits=3),
    "estoi": MetricSpec("ESTOI", digits=3),
}
CEILING_DB = 100.0  # energies are differences in float64, which resolve no more
CAPPED_METRICS = ("sdr", "sir", "sar", "si_sdr")
WEIGHT_SUFFIX = "_weight"  # of the column with the denominators of a metric that is a ratio


def compute_gains(scores: Mapping[str, float], baseline: Mapping[str, float]) -> dict[str, float]:
    """Return `<metric>_gain`, each of `scores` minus the mixture's `baseline`. It is NaN if either is only a cap."""
    gains = {
        name: value - baseline.get(name, math.nan) for name, value in scores.items() if not name.endswith(WEIGHT_SUFFIX)
    }
    capped = {x for x in CAPPED_METRICS if x in gains and max(abs(scores[x]), abs(baseline[x])) > CEILING_DB - 0.01}
    # The mixture has no artefacts, so its SAR is the cap or a rounding error.
    return {f"{name}_gain": math.nan if name in capped or name == "sar" else gain for name, gain in gains.items()}
