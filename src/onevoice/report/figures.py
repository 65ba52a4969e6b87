"""The figures. Margins are fixed, because matplotlib's layout engines draw everything twice."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.corpus.model import parse_snr
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.io.files import write_atomically
from onevoice.metrics.detection import compute_det_points
from onevoice.report.names import CURRENT_RUN, DEFAULT_VARIANT, format_setting_value
from onevoice.report.results import Results, VerificationResults
from onevoice.report.statistics import CI_SUFFIX, Summary

STYLE: dict[Any, Any] = {
    # Times, as in a paper's text. It is also embedded in a third of the time of DejaVu, which has any missing letter.
    "font.family": ["serif", "DejaVu Sans"],
    "font.serif": ["STIXGeneral", "Times New Roman"],
    "font.size": 9,
    "pdf.fonttype": 42,  # TrueType; publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": "#e6e6e6",
    "lines.markersize": 3.5,
    "text.parse_math": False,  # names stay text, dollar signs and all
    "svg.fonttype": "none",
    "svg.hashsalt": "onevoice",
}
PALETTE = ("#777777", "#56b4e9", "#009e73", "#cc79a7", "#e69f00", "#d55e00", "#0072b2", "#000000", "#8c564b", "#9467bd")
MARKERS = "osD^v<>PX*hpd"  # with the dashes, they tell the curves apart in greyscale
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3)), (0, (3, 3)))
WIDTH, PLOT_HEIGHT, LEGEND_ROW = 3.3, 2.2, 0.16  # inches; a column of a two-column paper has 3.39
LEGEND_CHARACTERS = 19
RANGE_DB = 60
DET_TICKS = np.array([0.2, 1, 2, 5, 10, 20, 40, 60])


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Apply `STYLE` to the figures that are drawn and saved in the block."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the page's text with its own fonts
        yield


def save_figure(figure: Figure, pdf: Path) -> bytes:
    """Write `figure` to the file `pdf`, and return it as SVG."""
    with write_atomically(pdf) as temporary_path:
        figure.savefig(temporary_path, metadata={"CreationDate": None})
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def plot_metric_curves(results: Results, summary: Summary, metric: str) -> Figure | None:
    """Plot `metric` by condition, as in the paper's Figure 3. The mixture has no SAR curve."""
    snrs = [parse_snr(name) for name in results.conditions]
    is_numeric = None not in snrs
    positions: dict[str, Any] = dict(zip(results.conditions, snrs if is_numeric else range(len(snrs)), strict=True))
    palette_indices = {method: index for index, method in enumerate(results.shown["method"].unique())}
    variant_indices, lines = {name: index for index, name in enumerate(results.shown["variant"].unique())}, {}
    for number, series in results.shown.iterrows():
        rows = summary.by_condition.xs(number).dropna(subset=metric)
        if len(rows) and (metric, series["method"]) != ("sar", "noisy"):
            dashes: Any = "--" if series["run"] != CURRENT_RUN else "-"
            if series["variant"] != DEFAULT_VARIANT:
                dashes = DASHES[2 + variant_indices[series["variant"]] % (len(DASHES) - 2)]
            style = {**_get_line_style(palette_indices[series["method"]]), "linestyle": dashes}
            lines[series["label"]] = ([positions[name] for name in rows.index], rows, style)
    if not lines:
        return None
    figure, axes = _plot_intervals(
        lines, metric, results.get_spec(metric).title, "Input SNR (dB)" if is_numeric else "Condition"
    )
    axes.set_xticks(list(positions.values()), [f"{snr:g}" for snr in snrs] if is_numeric else results.conditions)
    return figure


def plot_sweep(results: Results, summary: Summary, method: str, metric: str) -> Figure:
    """Plot `metric` of `method` against the swept setting with the most values, one curve per value of the others."""
    series = results.series
    points = series[
        series["is_swept"] & series["is_scored"] & (series["method"] == method) & (series["run"] == CURRENT_RUN)
    ]
    variants = [results.variants[CURRENT_RUN, name] for name in points["variant"]]
    values = pd.DataFrame([variant.values for variant in variants], points.index, dtype=object)
    swept = sorted(variants[0].swept_names, key=lambda name: -values[name].nunique())
    ticks = list(values[swept[0]].unique())
    labels = [
        ", ".join(f"{name}={format_setting_value(row[name])}" for name in swept[1:]) or method
        for _, row in values.iterrows()
    ]
    lines = {}
    for index, ((label, split), rows) in enumerate(values.groupby([labels, points["split"]], sort=False)):
        style = _get_line_style(index + 1)
        name = f"{label} on {split}" if points["split"].nunique() > 1 else str(label)
        lines[name] = ([ticks.index(value) for value in rows[swept[0]]], summary.overall.loc[rows.index], style)
    figure, axes = _plot_intervals(lines, metric, results.get_spec(metric).title, f"{swept[0]} ({method})")
    axes.set_xticks(range(len(ticks)), list(map(format_setting_value, ticks)))
    return figure


def plot_det_curves(verification: VerificationResults, condition: str | None) -> Figure | None:
    """Plot each system's DET curve on normal-deviate axes, for `condition`, or for all if that is None."""
    pairs = zip(verification.labels, verification.conditions, strict=True)
    is_selected = np.array([label is not None and condition in (None, name) for label, name in pairs])
    is_target = np.array(verification.labels, bool)[is_selected]
    if is_target.all() or not is_target.any():
        return None
    figure, axes = _create_axes(len(verification.scores), "False accepts (%)", "False rejects (%)")
    for index, scores in enumerate(verification.scores.values()):
        rates = ndtri(np.clip(compute_det_points(scores[is_selected], is_target), 1e-4, 1 - 1e-4))
        axes.plot(*rates, color=PALETTE[index % len(PALETTE)], linestyle=DASHES[index % len(DASHES)], linewidth=1.2)
    ticks, limits = ndtri(DET_TICKS / 100), tuple(ndtri([0.001, 0.7]))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    axes.set_yticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=limits, ylim=limits, title=condition or "All conditions")
    _add_legend(figure, axes.lines, list(verification.scores))
    return figure


def plot_spectrograms(signals: Mapping[str, Array]) -> Figure:
    """Plot `signals`, each of shape (samples,), on one dB scale, as in the paper's Figure 2."""
    levels = {
        name: 10 * np.log10(compute_power(compute_stft(audio, 512, 128, "hann")).T + TINY)
        for name, audio in signals.items()
    }
    top = max(level.max() for level in levels.values())
    height, seconds = 1.1 * len(signals) + 0.45, len(next(iter(signals.values()))) / SAMPLE_RATE
    figure = Figure((WIDTH, height))
    axes = figure.add_axes((0.06, 0.42 / height, 0.92, 1 - 0.45 / height))  # one for all, since axes are slow to draw
    for row, (name, level) in enumerate(levels.items()):
        scale = {"cmap": "magma", "vmin": top - RANGE_DB, "vmax": top}
        axes.imshow(level, origin="lower", aspect="auto", extent=(0, seconds, -row - 1, -row - 0.19), **scale)
        axes.text(0, -row - 0.15, name)
    axes.set(ylim=(-len(signals), 0), yticks=[], ylabel="Each from 0 to 8 kHz", xlabel="Time (s)")
    axes.spines["left"].set_visible(False)
    axes.grid(False)
    return figure


def _get_line_style(index: int) -> dict[str, Any]:
    return {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}


def _plot_intervals(
    lines: Mapping[str, tuple[Any, Any, dict[str, Any]]], metric: str, y_label: str, x_label: str
) -> tuple[Figure, Axes]:
    """Curves with their 95% intervals, from each one's x positions, summary rows and line style."""
    figure, axes = _create_axes(len(lines), x_label, y_label)
    for positions, rows, style in lines.values():
        mean, half_width = rows[metric].to_numpy(), rows[metric + CI_SUFFIX].to_numpy()
        axes.plot(positions, mean, linewidth=1.3, **style)
        axes.fill_between(
            positions, mean - half_width, mean + half_width, color=style["color"], alpha=0.13, linewidth=0
        )
    axes.locator_params("y", nbins=6)
    _add_legend(figure, axes.lines, list(lines))
    return figure, axes


def _create_axes(entries: int, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    below = 0.55 + LEGEND_ROW * math.ceil(entries / 2)
    height = PLOT_HEIGHT + below
    figure = Figure((WIDTH, height))
    axes = figure.add_axes((0.18, below / height, 0.79, (PLOT_HEIGHT - 0.25) / height), xlabel=x_label, ylabel=y_label)
    return figure, axes


def _add_legend(figure: Figure, lines: Any, labels: list[str]) -> None:
    size = float(np.clip(LEGEND_CHARACTERS * 9 / max(map(len, labels)), 5.5, 9))  # two long names must fit in a row
    figure.legend(lines, labels, loc="lower center", ncols=2, frameon=False, fontsize=size, borderaxespad=0.1)
