"""Writing of a run's tables, figures and report to its directory."""

import base64
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from onevoice.io.files import escape_file_name, write_text
from onevoice.io.text_table import LEGEND, Table
from onevoice.metrics.specs import METRICS
from onevoice.report import figures, spreadsheets, tables
from onevoice.report.listening import Example, select_examples, select_regressions
from onevoice.report.names import CURRENT_RUN
from onevoice.report.ranking import Ranking
from onevoice.report.results import WRONG_TALKER, Results
from onevoice.report.statistics import Summary, summarize_results

TEMPLATE_DIRECTORY = Path(__file__).with_name("page")
PRINTED_TABLES = ("sdr", "sir", "variants", "eer")
MAX_DET_PLOTS = 12
IMAGES_NAME = "figures/.images.json"  # the figures as SVG, by kind and name, for the page


class ReportWriter:
    """Writes the files that present `results` to `directory`. Each method returns the paths that it wrote."""

    def __init__(self, results: Results, directory: Path) -> None:
        self._results, self._directory, self._summary = results, directory, summarize_results(results)
        self._tables = {name: table for name, table in _build_tables(results, self._summary) if table.rows}
        self._notes = list(_list_notes(results, self._summary))

    @cached_property
    def _examples(self) -> list[Example]:
        return select_examples(self._results)

    def write_tables(self) -> Iterator[Path]:
        """Write the CSV files, and the tables as Markdown and LaTeX."""
        yield from spreadsheets.write_scores(self._results, self._summary, self._directory)
        if self._results.verification:
            yield spreadsheets.write_error_rates(self._results.verification, self._directory)
        for name, table in self._tables.items():
            for suffix, text in ((".md", f"{table.title}\n\n{table.to_markdown()}"), (".tex", table.to_latex())):
                write_text(path := self._directory / "tables" / f"{name}{suffix}", text)
                yield path

    def write_figures(self) -> list[Path]:
        """Write the figures as PDF, and as SVG for `write_page`."""
        images, paths = dict[str, dict[str, str]](), []
        metrics = [metric for metric in self._results.metrics if metric in self._tables]
        with figures.use_figure_style():
            for kind, name, figure in _draw_figures(self._results, self._summary, self._examples, metrics):
                paths.append(self._directory / f"figures/{kind}-{escape_file_name(name)}.pdf")
                images.setdefault(kind, {})[name] = figures.save_figure(figure, paths[-1]).decode()
        write_text(self._directory / IMAGES_NAME, json.dumps(images))
        return [*paths, self._directory / IMAGES_NAME]

    def write_page(self) -> Path:
        """Write `report.html`."""
        loader = jinja2.FileSystemLoader(TEMPLATE_DIRECTORY)
        pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
        content = {"tables": self._tables, "examples": self._examples, "notes": self._notes, "legend": LEGEND}
        content["regressions"] = select_regressions(self._results)
        images = json.loads((self._directory / IMAGES_NAME).read_bytes())
        page = pages.get_template("report.html").render(results=self._results, images=images, **content)
        write_text(path := self._directory / "report.html", page)
        return path

    def format_summary(self) -> str:
        """Return the tables and notes that a run prints."""
        shown = [
            self._tables[name].to_text()
            for name in (
                *PRINTED_TABLES[:2],
                *(x for x in self._results.metrics if x not in METRICS),
                *PRINTED_TABLES[2:],
            )
            if name in self._tables
        ]
        return "\n\n".join(["", f"Corpus: {self._results.corpus}", *shown, *self._notes])[1:] + "\n"


def _build_tables(results: Results, summary: Summary) -> Iterator[tuple[str, Table]]:
    ranking = Ranking(results, summary)
    yield "results", tables.build_results_table(results, ranking)
    yield from ((x, tables.build_condition_table(results, ranking, x)) for x in (*results.metrics, WRONG_TALKER))
    yield "variants", tables.build_variant_table(results, summary)
    yield "differences", tables.build_difference_table(results, summary)
    yield "speakers", tables.build_speaker_table(results, summary)
    if results.verification:
        yield from tables.build_error_rate_tables(results.verification).items()


def _draw_figures(
    results: Results, summary: Summary, examples: Sequence[Example], metrics: Sequence[str]
) -> Iterator[tuple[str, str, Figure]]:
    yield from (("curves", x, figure) for x in metrics if (figure := figures.plot_metric_curves(results, summary, x)))
    series = results.series
    for method in series.loc[
        series["is_swept"] & series["is_scored"] & (series["run"] == CURRENT_RUN), "method"
    ].unique():
        yield from (("sweep", f"{method}-{x}", figures.plot_sweep(results, summary, method, x)) for x in ("sdr", "sir"))
    for example in examples:
        shown = {
            x.name: x.audio for x in example.tracks if x.name in ("reference", "mixture", "mdp", example.best_method)
        }
        if "reference" in shown:
            shown = {"reference": shown["reference"], **shown, "noise": shown["mixture"] - shown["reference"]}
        yield "spectrograms", example.title.lower(), figures.plot_spectrograms(shown)
    if verification := results.verification:
        for condition in (None, *filter(None, dict.fromkeys(verification.conditions)))[:MAX_DET_PLOTS]:
            if figure := figures.plot_det_curves(verification, condition):
                yield "det", condition or "all conditions", figure


def _list_notes(results: Results, summary: Summary) -> Iterator[str]:
    own = results.series[results.series["run"] == CURRENT_RUN]
    for split, is_scored in own.groupby("split")["is_scored"].any().items():
        if not is_scored and results.scores.loc[results.scores["split"] == split, "reference"].isna().all():
            yield f"The {split} split has no references, so it was enhanced and not scored."
    mixtures = {run: set(zip(x["sentence"], x["condition"], strict=True)) for run, x in results.scores.groupby("run")}
    for run, changes in results.changes.items():
        before, after = mixtures.get(run, set()), mixtures.get(CURRENT_RUN, set())
        shared = f"Run {run} shares {len(before & after)} of its {len(before)} mixtures with this run's {len(after)}"
        yield f"{shared}. {'Since then, ' + '; '.join(changes) if changes else 'No setting and no code differs'}."
    if silent := int(summary.overall.loc[own.index, "n_silent"].sum()):
        yield f"{silent} rows of scores.csv are empty, and in no mean, because their audio is silent."
    if results.verification and not any(
        table.rows for table in tables.build_error_rate_tables(results.verification).values()
    ):
        yield "The trials were scored. Error rates need a label column with both target and nontarget trials."
