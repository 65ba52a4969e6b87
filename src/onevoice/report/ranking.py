"""The best series in each column of a table, and which of the others are significantly worse."""

import math

from onevoice.metrics.specs import CAPPED_METRICS, CEILING_DB
from onevoice.report.names import REFERENCE_METHOD
from onevoice.report.results import Results
from onevoice.report.statistics import ALL_CONDITIONS, CI_SUFFIX, Summary, compute_differences


class Ranking:
    """Ranks the shown series of each split of `results` by their means in `summary`. Caps and references have no rank.

    Attributes:
        means: The row of `summary` for each series and condition, or `ALL_CONDITIONS`.
    """

    def __init__(self, results: Results, summary: Summary) -> None:
        self._results, self._splits = results, results.series["split"].to_dict()
        self.means = summary.by_condition.to_dict("index")
        self.means |= {(series, ALL_CONDITIONS): row for series, row in summary.overall.to_dict("index").items()}
        methods, values = results.shown["method"].to_dict(), dict[tuple[str, str, str], dict[int, float]]()
        for (series, condition), row in self.means.items():
            for metric in results.metrics if methods.get(series, REFERENCE_METHOD) != REFERENCE_METHOD else ():
                is_cap = (metric, methods[series]) == ("sar", "noisy") or (
                    metric in CAPPED_METRICS and row[metric] > CEILING_DB - 0.01
                )
                if not (is_cap or math.isnan(row[metric])):
                    sign = 1 if results.specs[metric].higher_is_better else -1
                    values.setdefault((self._splits[series], metric, condition), {})[series] = sign * row[metric]
        self._best = {column: max(x, key=x.__getitem__) for column, x in values.items() if len(x) > 1}
        pairs = {(series, best) for column, best in self._best.items() for series in values[column] if series != best}
        self._differences = compute_differences(results, sorted(pairs)).to_dict("index")

    def is_best(self, series: int, metric: str, condition: str) -> bool:
        """Return whether `series` has the best mean of `metric` in `condition`."""
        return self._best.get((self._splits[series], metric, condition)) == series

    def is_worse_than_best(self, series: int, metric: str, condition: str) -> bool:
        """Return whether the 95% interval of the paired difference from the best series excludes zero."""
        row = self._differences.get((series, self._best.get((self._splits[series], metric, condition)), condition))
        return bool(row and abs(row[metric]) > row[metric + CI_SUFFIX])
