"""Means with 95% intervals, and paired differences."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from onevoice.metrics.specs import CAPPED_METRICS, CEILING_DB, WEIGHT_SUFFIX
from onevoice.report.names import CURRENT_RUN, DEFAULT_VARIANT, REFERENCE_METHOD
from onevoice.report.results import SERIES_COLUMNS, WRONG_TALKER, Results

CI_SUFFIX = "_ci95"  # the suffix of an interval's half-width


def compute_means(table: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """For each group, every column's mean and interval, and `n`, the rows that have any value.

    The same sentence at six SNRs is not six independent trials, so errors are summed by `sentence` first (the
    cluster-robust standard error). With one row to a sentence this is Student's interval.
    """
    columns = list(columns)
    values, keys = table[columns].astype(float), [table[name] for name in (*by, "sentence")]
    weights = values.notna().astype(float)
    for name in columns:  # a ratio's mean, and that of its gain, is weighted by its denominators
        if (weight_name := name.removesuffix("_gain") + WEIGHT_SUFFIX) in table:
            weights[name] *= table[weight_name].fillna(0)
    sums, counts, row_counts = (
        x.groupby(keys, observed=True).sum() for x in (values * weights, weights, values.notna())
    )

    def sum_groups(values: pd.DataFrame) -> pd.DataFrame:
        return values.groupby(list(by), observed=True).sum()

    rows, sentences = sum_groups(counts), sum_groups(counts > 0)
    mean = sum_groups(sums) / rows
    errors = sums - counts * mean.reindex(sums.index.droplevel("sentence")).to_numpy()
    degrees_of_freedom = (sentences - 1).where(sentences > 1)
    half_width = (
        stdtrit(degrees_of_freedom, 0.975) * np.sqrt(sum_groups(errors**2) * sentences / degrees_of_freedom) / rows
    )
    both = pd.concat([sum_groups(row_counts).max(axis=1).rename("n"), mean, half_width.add_suffix(CI_SUFFIX)], axis=1)
    return both[["n", *(name + suffix for name in columns for suffix in ("", CI_SUFFIX))]]


@dataclass(frozen=True)
class Summary:
    by_condition: pd.DataFrame  # indexed by series and condition
    by_speaker: pd.DataFrame  # by series and speaker
    overall: pd.DataFrame  # by series
    differences: pd.DataFrame  # by series, the series that it is set `against`, and condition or ALL


ALL_CONDITIONS = "all"


def summarize_results(results: Results) -> Summary:
    """Compute the means and the paired differences of `results`."""
    scores = results.scores
    is_silent = scores["reference"].notna() & scores["sdr"].isna() & (scores["method"] != REFERENCE_METHOD)

    def build_table(*by: str) -> pd.DataFrame:
        result = compute_means(
            scores, by, [*(x for x in results.columns if not x.endswith(WEIGHT_SUFFIX)), WRONG_TALKER]
        )
        result.insert(1, "n_silent", is_silent.groupby([scores[name] for name in by], observed=True).sum())
        return result

    return Summary(
        build_table("series", "condition"),
        build_table("series", "speaker"),
        build_table("series"),
        compute_differences(results, _list_pairs(results)),
    )


def compute_differences(results: Results, pairs: Iterable[tuple[int, int]]) -> pd.DataFrame:
    """Return the means of the first series minus the second, for `pairs`. A value that is only a cap enters none."""
    scores, metrics = results.scores.set_index(["sentence", "condition"]), results.metrics
    values = scores[metrics].astype(float)
    capped = list(CAPPED_METRICS)
    values[capped] = values[capped].mask(values[capped].abs() > CEILING_DB - 0.01)
    values["sar"] = values["sar"].mask(scores["method"] == "noisy")
    weights = scores[[name for name in results.columns if name.endswith(WEIGHT_SUFFIX)]]
    by_series, weights_by_series = (dict(iter(x.groupby(scores["series"].to_numpy()))) for x in (values, weights))
    paired = {(a, b): (by_series[a] - by_series[b]).join(weights_by_series[a]) for a, b in pairs}
    if not paired:
        return pd.DataFrame()
    table = pd.concat(paired, names=["series", "against"]).reset_index()
    parts = (table.assign(condition=ALL_CONDITIONS), table)
    return pd.concat([compute_means(part, ["series", "against", "condition"], results.metrics) for part in parts])


def _list_pairs(results: Results) -> Iterator[tuple[int, int]]:
    """Every two methods; a variant and its method's default; and this run's series and a named run's of that name."""
    series = results.series[results.series["is_scored"] & (results.series["method"] != REFERENCE_METHOD)]
    numbers = {tuple(names): number for number, *names in series[SERIES_COLUMNS].itertuples()}
    defaults = [
        (names[1], number)
        for names, number in numbers.items()
        if (names[0], names[3]) == (CURRENT_RUN, DEFAULT_VARIANT)
    ]
    for (split, earlier), (other_split, later) in itertools.combinations(defaults, 2):
        if split == other_split:
            yield later, earlier
    for (run, split, method, variant), number in numbers.items():
        if run == CURRENT_RUN and variant != DEFAULT_VARIANT:
            yield number, numbers[run, split, method, DEFAULT_VARIANT]
        elif run != CURRENT_RUN and (CURRENT_RUN, split, method, variant) in numbers:
            yield numbers[CURRENT_RUN, split, method, variant], number
