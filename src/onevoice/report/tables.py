"""The tables for reading: in the terminal, in the report and in papers."""

from collections.abc import Callable, Sequence
from typing import Any

from onevoice.corpus.model import get_natural_key, parse_snr
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.detection import ErrorRates
from onevoice.report.names import DEFAULT_VARIANT, REFERENCE_METHOD, format_setting_value
from onevoice.report.ranking import Ranking
from onevoice.report.results import Results, VerificationResults
from onevoice.report.statistics import ALL_CONDITIONS, CI_SUFFIX, Summary


def format_condition_label(condition: str) -> str:
    """Return the column title for `condition`."""
    return condition if (snr_db := parse_snr(condition)) is None else f"{snr_db:g} dB"


def build_condition_table(results: Results, ranking: Ranking, metric: str) -> Table:
    """Tabulate `metric` by series and condition, as in the paper's Table 1."""
    columns = {format_condition_label(x): (metric, x) for x in results.conditions} | {"Mean": (metric, ALL_CONDITIONS)}
    return _build_ranked_table(results.get_spec(metric).title, list(columns.items()), results, ranking, True)


def build_results_table(results: Results, ranking: Ranking) -> Table:
    """Tabulate the mean of each chosen metric for each series."""
    columns = [(results.get_spec(x).title, (x, ALL_CONDITIONS)) for x in results.settings.metrics or results.metrics]
    return _build_ranked_table("Means over all conditions", columns, results, ranking, False)


def _build_ranked_table(
    title: str, columns: Sequence[tuple[str, tuple[str, str]]], results: Results, ranking: Ranking, has_intervals: bool
) -> Table:
    rows, best, worse = list[list[str]](), set(), set()
    for series, label in results.shown["label"].items():
        cells = [
            _format_cell(ranking.means.get((series, condition)), results, metric) for _, (metric, condition) in columns
        ]
        for index, (_, column) in enumerate(columns, 1) if any(cells) else ():
            best |= {(len(rows), index)} if ranking.is_best(series, *column) else set()
            worse |= {(len(rows), index)} if ranking.is_worse_than_best(series, *column) else set()
        rows += [[label, *(x if has_intervals else x.partition(" ± ")[0] for x in cells)]] * any(cells)
    return Table(title, ["Method", *(name for name, _ in columns)], rows, bold_cells=best, marked_cells=worse)


def build_speaker_table(results: Results, summary: Summary) -> Table:
    """Tabulate the mean SDR of each speaker and series."""
    shown = results.shown[results.shown["method"] != REFERENCE_METHOD]
    sdr = summary.by_speaker["sdr"].to_dict()
    speakers = sorted({speaker for (_, speaker), value in sdr.items() if value == value}, key=get_natural_key)
    rows = [
        [name, *(format_number(sdr.get((series, name), float("nan"))) for series in shown.index)] for name in speakers
    ]
    return Table(f"{results.get_spec('sdr').title} by speaker", ["Speaker", *shown["label"]], rows)


def build_variant_table(results: Results, summary: Summary) -> Table:
    """Every variant and sweep point beside its method's default, with the varied settings as columns."""
    series = results.series[results.series["is_scored"]]
    varied = series[series["method"].isin(series.loc[series["variant"] != DEFAULT_VARIANT, "method"])]
    rows = [
        [
            row["label"].replace(f" with {row['variant']}", "") if row["is_swept"] else row["label"],
            *(
                format_setting_value(results.variants[row["run"], row["variant"]].values[name])
                for name in results.varied
            ),
            *(_format_cell(summary.overall.loc[index], results, metric) for metric in results.metrics),
        ]
        for index, row in varied.sort_values("method", kind="stable").iterrows()
    ]
    header = ["Method", *results.varied, *(results.get_spec(metric).title for metric in results.metrics)]
    return Table("Variants and sweeps, over all conditions", header, rows)


def build_difference_table(results: Results, summary: Summary) -> Table:
    """Tabulate the paired differences over all conditions."""
    labels = results.series["label"]
    rows = [
        [labels[series], labels[against], *(_format_cell(row, results, metric, 1) for metric in results.metrics)]
        for (series, against, condition), row in summary.differences.to_dict("index").items()
        if condition == ALL_CONDITIONS
    ]
    header = ["Method", "minus", *(results.get_spec(metric).title for metric in results.metrics)]
    return Table("Paired differences, over all conditions", header, rows, label_columns=2)


def build_error_rate_tables(verification: VerificationResults) -> dict[str, Table]:
    """Tabulate the equal error rates, as in Ming et al., the detection costs and Cllr, by system and condition."""
    rates = {system: rows for system, rows in verification.error_rates.items() if rows}
    header = ["System", *(row.condition for row in next(iter(rates.values()), []))]
    formats: dict[str, tuple[str, Callable[[ErrorRates], str]]] = {
        "eer": ("Equal error rate (%)", lambda row: format_number(100 * row.eer)),
        "eer_interval": (
            "95% interval of the EER over speakers (%)",
            lambda x: f"{100 * x.eer_low:.1f} to {100 * x.eer_high:.1f}",
        ),
        "min_cost": ("Minimum detection cost", lambda row: format_number(row.min_cost, 3)),
        "actual_cost": ("Actual detection cost", lambda row: format_number(row.actual_cost, 3)),
        "cllr": ("Cllr (and its minimum), in bits", lambda row: f"{row.cllr:.3f} ({row.min_cllr:.3f})"),
    }
    return {
        name: Table(
            title, header, [[system, *map(format_row, rows)] for system, rows in rates.items() if format_row(rows[0])]
        )
        for name, (title, format_row) in formats.items()
    }


def _format_cell(row: Any, results: Results, metric: str, more_digits: int = 0) -> str:
    if row is None:
        return ""
    digits = max(results.get_spec(metric).digits, 1 + more_digits)
    return " ± ".join(
        filter(None, (format_number(row[metric], digits), format_number(row[metric + CI_SUFFIX], digits)))
    )
