"""The measurements that a report is built from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from onevoice.core.arrays import Array
from onevoice.corpus.model import get_natural_key, parse_snr
from onevoice.metrics.detection import ErrorRates
from onevoice.metrics.specs import WEIGHT_SUFFIX, MetricSpec
from onevoice.report.names import CURRENT_RUN, DEFAULT_VARIANT, REFERENCE_METHOD
from onevoice.report.settings import ReportSettings

IDENTITY_COLUMNS = ["split", "speaker", "utterance", "condition", "method", "variant"]
SERIES_COLUMNS = ["run", "split", "method", "variant"]  # what one row of a table or one curve stands for
WRONG_TALKER = "wrong_talker"
WRONG_TALKER_SPEC = MetricSpec("Wrong talker (% of mixtures)", higher_is_better=False)


@dataclass(frozen=True)
class VerificationResults:
    scores: Mapping[str, Array]  # by system
    labels: Sequence[bool | None]
    conditions: Sequence[str]
    error_rates: Mapping[str, Sequence[ErrorRates]]  # by system


class VariantValues(NamedTuple):
    values: Mapping[str, Any]  # of every setting that any variant overrides, by dotted name
    swept_names: Sequence[str]  # the sweep's axes if this is a sweep point, and otherwise empty


@dataclass(frozen=True)
class Results:
    # A row for each estimate of each mixture: `run`, IDENTITY, the paths `audio`, `mixture` and `reference` where
    # there are such files, and whichever metrics and gains were measured.
    measured: pd.DataFrame
    variants: Mapping[tuple[str, str], VariantValues]  # by run and variant
    verification: VerificationResults | None
    corpus: str
    configuration: str
    specs: Mapping[str, MetricSpec]  # of the measured metrics
    settings: ReportSettings
    changes: Mapping[str, Sequence[str]]  # what differs from each compared run

    @cached_property
    def metrics(self) -> list[str]:
        return list(self.specs)

    @property
    def columns(self) -> list[str]:
        weights = (x + WEIGHT_SUFFIX for x in self.metrics if x + WEIGHT_SUFFIX in self.measured)
        return [*self.metrics, *(f"{metric}_gain" for metric in self.metrics), *weights]

    def get_spec(self, metric: str) -> MetricSpec:
        """Return the presentation of `metric`, with its display name as the title."""
        spec = self.specs.get(metric, WRONG_TALKER_SPEC)
        return spec._replace(title=(self.settings.names or {}).get(metric, spec.title))

    @cached_property
    def conditions(self) -> list[str]:
        """By rising SNR, and then by name."""
        names = self.measured["condition"].unique()
        return sorted(names, key=lambda name: (parse_snr(name) is None, parse_snr(name) or 0, get_natural_key(name)))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """`measured` with every column present, a number for each `series`, and one for each `sentence`."""
        table = self.measured.reindex(columns=list(dict.fromkeys([*self.measured, *self.columns])))
        # The output is more interference than target, and more so than the mixture was.
        is_wrong = (table["sir"] < 0) & (table["sir_gain"] < 0) & (table["method"] != "noisy")
        return table.assign(
            wrong_talker=(100.0 * is_wrong).where(table["sir"].notna()),
            snr_db=table["condition"].map({name: parse_snr(name) for name in self.conditions}).astype(float),
            condition=pd.Categorical(table["condition"], self.conditions),
            series=table.groupby(SERIES_COLUMNS, sort=False).ngroup(),
            sentence=table.groupby(["split", "speaker", "utterance"], sort=False).ngroup(),
        )

    @cached_property
    def series(self) -> pd.DataFrame:
        """By number, the SERIES columns, a `label`, and whether it `is_swept` or `is_scored`."""
        series = self.scores.groupby("series")[SERIES_COLUMNS].first()
        series["is_scored"] = self.scores.groupby("series")[self.metrics].count().any(axis=1)
        series["is_swept"] = [
            bool(self.variants[run, x].swept_names) for run, x in series[["run", "variant"]].to_numpy()
        ]
        names_split = series.loc[series["is_scored"], "split"].nunique() > 1
        series["label"] = [
            (self.settings.names or {}).get(method, "clean reference" if method == REFERENCE_METHOD else method)
            + (f" with {variant}" if variant != DEFAULT_VARIANT else "")
            + (f" on {split}" if names_split else "")
            + (f" (run {run})" if run != CURRENT_RUN else "")
            for run, split, method, variant in series[SERIES_COLUMNS].itertuples(index=False)
        ]
        return series

    @property
    def shown(self) -> pd.DataFrame:
        """The series that get a row in Table 1 and a curve. A sweep has a table and plots of its own."""
        shown = self.series[self.series["is_scored"] & ~self.series["is_swept"]]
        if not (order := {name: index for index, name in enumerate(self.settings.methods)}):
            return shown
        return shown[shown["method"].isin(order)].sort_values("method", key=lambda x: x.map(order), kind="stable")

    @cached_property
    def varied(self) -> list[str]:
        """The settings that some variant changes."""
        return list(dict.fromkeys(name for variant in self.variants.values() for name in variant.values))
