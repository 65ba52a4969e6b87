"""The CSV files of a run."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from onevoice.corpus.model import parse_snr
from onevoice.io.tables import write_table
from onevoice.metrics.detection import ErrorRates
from onevoice.report.names import CURRENT_RUN, REFERENCE_METHOD
from onevoice.report.results import IDENTITY_COLUMNS, SERIES_COLUMNS, Results, VerificationResults
from onevoice.report.statistics import Summary

DIGITS = 4


def write_scores(results: Results, summary: Summary, directory: Path) -> Iterator[Path]:
    """Write the per-mixture scores of `results`, and the means and differences of `summary`, to `directory`."""
    scores = results.scores
    own = scores[(scores["run"] == CURRENT_RUN) & (scores["method"] != REFERENCE_METHOD)]
    series = results.series[SERIES_COLUMNS]
    values = [
        results.variants[run, variant].values for run, variant in zip(series["run"], series["variant"], strict=True)
    ]
    settings = pd.DataFrame(values, series.index, dtype=object)
    series = series.join(settings)
    names = [*IDENTITY_COLUMNS[:4], "snr_db", *IDENTITY_COLUMNS[4:]]
    yield _write_frame(directory / "scores.csv", own.join(settings, on="series")[[*names, *results.columns, *settings]])

    def label_series(table: pd.DataFrame) -> pd.DataFrame:
        rows = table.reset_index()
        if "condition" in rows:
            rows.insert(list(rows).index("condition") + 1, "snr_db", [parse_snr(name) for name in rows["condition"]])
        return rows[["series"]].join(series, on="series").join(rows.drop(columns="series")).drop(columns="series")

    yield _write_frame(directory / "summary.csv", label_series(summary.by_condition))
    yield _write_frame(directory / "overall.csv", label_series(summary.overall))
    yield _write_frame(directory / "speakers.csv", label_series(summary.by_speaker))
    if len(summary.differences):
        table = label_series(summary.differences)
        yield _write_frame(
            directory / "differences.csv", table.assign(against=table["against"].map(results.series["label"]))
        )


def write_error_rates(verification: VerificationResults, directory: Path) -> Path:
    """Write the error rates of each system in `verification` to `directory`."""
    rows = [
        [system, *row[:3], *(round(value, DIGITS) for value in row[3:])]
        for system, rates in verification.error_rates.items()
        for row in rates
    ]
    write_table(path := directory / "verification/summary.csv", ["system", *ErrorRates._fields], rows)
    return path


def _write_frame(path: Path, table: pd.DataFrame) -> Path:
    write_table(path, list(table.columns), table.round(DIGITS).to_numpy(object).tolist())
    return path
