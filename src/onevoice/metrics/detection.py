"""Detection metrics of target and non-target trials. A trial is accepted at or above the threshold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from onevoice.core.arrays import Array

TARGET_PRIOR = 0.01
MISS_COST = 10.0
FALSE_ACCEPT_COST = 1.0
BOOTSTRAP_RESAMPLES = 200
MEAN_LABEL = "mean"
POOLED_LABEL = "pooled"


class ErrorRates(NamedTuple):
    condition: str
    targets: int
    nontargets: int
    eer: float  # a fraction
    min_cost: float
    actual_cost: float  # at the system's threshold; NaN without one
    cllr: float  # of the scores as natural log likelihood ratios, in bits
    min_cllr: float  # after the best monotonic calibration
    # 95% intervals, from resampling the claimed speakers.
    eer_low: float
    eer_high: float
    min_cost_low: float
    min_cost_high: float


def compute_det_points(scores: Array, is_target: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Compute the detection error tradeoff (DET) curve.

    Args:
        scores: Shape (trials,).
        is_target: Booleans, shape (trials,).
        weights: How often each trial counts, shape (..., trials). Defaults to once.

    Returns:
        The false-accept and the false-reject rate at every threshold, from accepting no trial to accepting all.
    """
    scores, is_target = np.asarray(scores, float), np.asarray(is_target, bool)
    if is_target.all() or not is_target.any():
        raise ValueError("error rates need both target and non-target trials")
    if np.isnan(scores).any():
        raise ValueError("a score is NaN")
    order = np.argsort(-scores)
    counts = np.ones(len(scores)) if weights is None else weights[..., order]
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))  # of the runs of equal scores
    others, targets = (
        np.insert(np.cumsum(counts * x[order], -1)[..., ends], 0, 0, -1) for x in (~is_target, is_target)
    )
    return others / others[..., -1:], 1 - targets / targets[..., -1:]


def compute_eer(scores: Array, is_target: Array) -> float:
    """Return the equal error rate of `scores`, as a fraction, by linear interpolation of the DET curve.

    >>> compute_eer(np.array([3, 1, 2, 0]), np.array([True, True, False, False]))
    0.5
    """
    false_accepts, false_rejects = compute_det_points(scores, is_target)
    return float(np.interp(0, false_accepts - false_rejects, false_accepts))


def compute_min_dcf(scores: Array, is_target: Array, target_prior: float = TARGET_PRIOR) -> float:
    """Return the minimum of the normalized detection cost of `scores` over all thresholds."""
    return float(np.min(_compute_cost(*compute_det_points(scores, is_target), target_prior)))


def compute_cllr(log_ratios: Array, is_target: Array) -> float:
    """Return the log likelihood ratio cost in bits (Brummer and du Preez 2006). It is 1 for ratios of zero."""
    return float(
        np.logaddexp(0, -log_ratios[is_target]).mean() + np.logaddexp(0, log_ratios[~is_target]).mean()
    ) / np.log(4)


def compute_min_cllr(scores: Array, is_target: Array) -> float:
    """Return `compute_cllr` of `scores` after calibration by isotonic regression."""
    from scipy.optimize import isotonic_regression  # slow to import

    _, groups, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    posteriors = isotonic_regression(np.bincount(groups, is_target) / sizes, weights=sizes).x[groups]
    with np.errstate(divide="ignore"):
        return compute_cllr(
            np.log(posteriors) - np.log1p(-posteriors) - np.log(is_target.sum() / (~is_target).sum()), is_target
        )


def _compute_cost(false_accepts: Any, false_rejects: Any, target_prior: float) -> Any:
    """Return the detection cost, normalized by that of the better of accepting all and rejecting all."""
    miss_weight, accept_weight = MISS_COST * target_prior, FALSE_ACCEPT_COST * (1 - target_prior)
    return (miss_weight * false_rejects + accept_weight * false_accepts) / min(miss_weight, accept_weight)


def _resample_rates(scores: Array, is_target: Array, speakers: Array, draws: Array, target_prior: float) -> Array:
    """Return the EER and the minimum cost, shape (resamples, 2), with each speaker counted as often as in `draws`."""
    rates = []
    for counts in np.array_split(draws, 10):  # to bound the memory
        with np.errstate(invalid="ignore"):  # a resample may lack targets
            false_accepts, false_rejects = compute_det_points(scores, is_target, counts[:, speakers])
        eers = [
            np.interp(0, accepts - rejects, accepts)
            for accepts, rejects in zip(false_accepts, false_rejects, strict=True)
        ]
        rates.append(np.stack([eers, _compute_cost(false_accepts, false_rejects, target_prior).min(axis=1)], axis=1))
    return np.vstack(rates)


def compute_error_rates(
    scores: Array,
    labels: Sequence[bool | None],
    conditions: Sequence[str],
    speakers: Sequence[str] = (),
    threshold: float | None = None,
    target_prior: float = TARGET_PRIOR,
) -> list[ErrorRates]:
    """Tabulate the error rates.

    Args:
        scores: Shape (trials,).
        labels: Whether each trial is a target. Trials labelled None are left out.
        conditions: Each trial's condition, or "".
        speakers: Each trial's claimed speaker. With fewer than two, the intervals are NaN.
        threshold: The lowest score that the system accepts.
        target_prior: The prior of the detection cost.

    Returns:
        A row for each condition, for their mean if there are several, and for all trials pooled. A row without targets
        or without non-targets is left out.
    """
    labelled = np.array([label is not None for label in labels], bool)
    scores, is_target, names = (np.asarray(part)[labelled] for part in (scores, np.array(labels, bool), conditions))
    distinct, indices = np.unique(np.asarray(speakers or [""] * len(labels))[labelled], return_inverse=True)
    uniform = np.full(len(distinct) or 1, 1 / (len(distinct) or 1))
    draws = np.random.default_rng(0).multinomial(len(distinct), uniform, BOOTSTRAP_RESAMPLES)
    measured: list[tuple[str, Array, Array, Array]] = []  # the name, the counts, the values and the resampled rates
    for name in (*filter(None, dict.fromkeys(names.tolist())), None):
        if name is None and len(measured) > 1:
            _, counts, values, resampled = zip(*measured, strict=True)
            measured.append((MEAN_LABEL, np.sum(counts, axis=0), np.mean(values, axis=0), np.mean(resampled, axis=0)))
        is_selected = names == name if name else np.ones(len(scores), bool)
        trials = selected, targets = scores[is_selected], is_target[is_selected]
        if targets.any() and not targets.all():
            errors = (
                (np.nan, np.nan)
                if threshold is None
                else (np.mean(selected[~targets] >= threshold), np.mean(selected[targets] < threshold))
            )
            costs = [compute_min_dcf(*trials, target_prior), _compute_cost(errors[0], errors[1], target_prior)]
            row = np.array([compute_eer(*trials), *costs, compute_cllr(*trials), compute_min_cllr(*trials)])
            rates = _resample_rates(*trials, indices[is_selected], draws, target_prior)
            measured.append((name or POOLED_LABEL, np.array([targets.sum(), (~targets).sum()]), row, rates))
    spread = 1 if len(distinct) > 1 else np.nan
    return [
        ErrorRates(
            name,
            *sizes.tolist(),
            *row.tolist(),
            *(spread * np.nanpercentile(rates, [2.5, 97.5], axis=0).T.ravel()).tolist(),
        )
        for name, sizes, row, rates in measured
    ]
