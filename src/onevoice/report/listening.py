"""The utterances to listen to: the best, the median and the worst for the method that does best overall."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from onevoice.core.arrays import SAMPLE_RATE, Array, fit_length
from onevoice.dsp.resampling import resample_audio
from onevoice.io.audio import read_blocks
from onevoice.io.excerpt import Excerpt
from onevoice.io.text_table import format_number
from onevoice.report.names import CURRENT_RUN
from onevoice.report.results import Results

MAX_TRACK_SECONDS = 10
MAX_REGRESSIONS = 5
MAX_PAGE_SAMPLES = 3_500_000  # in all tracks together, which keeps the page under 15 MB


@dataclass(frozen=True)
class Track:
    name: str
    audio: Array
    sdr: str = ""

    def to_flac(self) -> bytes:
        encoded = io.BytesIO()
        soundfile.write(encoded, self.audio, SAMPLE_RATE, "PCM_16", format="FLAC")
        return encoded.getvalue()


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    best_method: str
    tracks: list[Track]


def select_examples(results: Results) -> list[Example]:
    """Return up to three examples from the current run of `results`, each with a track for every method."""
    scores = results.scores.assign(label=results.scores["series"].map(results.series["label"]))
    audible = scores[scores["audio"].notna()]
    own = audible[audible["run"] == CURRENT_RUN]
    if own.empty:
        return []
    processed = own[own["method"] != "noisy"] if (own["method"] != "noisy").any() else own
    ranking = processed.groupby("series")["sdr"].mean().sort_values(na_position="first", kind="stable")
    rows = own[own["series"] == ranking.index[-1]]
    is_ranked = rows["sdr_gain"].notna().any()
    if is_ranked:
        rows = rows.dropna(subset="sdr_gain").sort_values("sdr_gain", ascending=False, kind="stable")
    titles = ("Best", "Median", "Worst") if is_ranked else ("First", "Middle", "Last")
    positions = dict(zip((len(rows) - 1, 0, len(rows) // 2), (titles[2], titles[0], titles[1]), strict=True))
    return [_build_example(title, rows.iloc[index], audible) for index, title in sorted(positions.items())]


def select_regressions(results: Results) -> list[Example]:
    """Return the mixtures whose SDR fell most since a compared run, each with that method's track from both runs."""
    scores = results.scores.assign(label=results.scores["series"].map(results.series["label"]))
    keys, is_current = ["sentence", "condition", "method", "variant"], scores["run"] == CURRENT_RUN
    pairs = scores[is_current].merge(scores.loc[~is_current, [*keys, "run", "sdr"]], on=keys, suffixes=("", "_before"))
    pairs = (
        pairs.assign(change=pairs["sdr"] - pairs["sdr_before"])
        .query("change < -0.01")
        .sort_values("change", kind="stable")
    )
    examples = []
    for _, row in pairs.head(MAX_REGRESSIONS).iterrows():
        both = scores[
            (scores["method"] == row["method"]) & (scores["variant"] == row["variant"]) & scores["audio"].notna()
        ]
        title = f"{row['change']:+.1f} dB since {row['run_before']}"
        examples.append(_build_example(title, row, both[both["run"].isin([CURRENT_RUN, row["run_before"]])]))
    return examples


def _build_example(title: str, row: "pd.Series", audible: pd.DataFrame) -> Example:
    same = audible[(audible["sentence"] == row["sentence"]) & (audible["condition"] == row["condition"])]
    files = [("mixture", row["mixture"], row["sdr"] - row["sdr_gain"]), ("reference", row["reference"], np.nan)]
    files += same.loc[same["method"] != "noisy", ["label", "audio", "sdr"]].itertuples(index=False)
    length = min(MAX_TRACK_SECONDS * SAMPLE_RATE, MAX_PAGE_SAMPLES // (3 * len(files)))
    signals = [(name, _read_start(path, length), sdr) for name, path, sdr in files if isinstance(path, str | Excerpt)]
    length = len(signals[0][1])
    gain = 0.9 / (max(np.abs(samples).max() for _, samples, _ in signals) or 1)  # one for all, so that levels compare
    tracks = [Track(name, fit_length(samples, length) * gain, format_number(sdr)) for name, samples, sdr in signals]
    outcome = f": {row['label']} changes SDR by {row['sdr_gain']:+.1f} dB" if pd.notna(row["sdr_gain"]) else ""
    return Example(
        title, f"{row['utterance']}, speaker {row['speaker']}, {row['condition']}{outcome}", row["label"], tracks
    )


def _read_start(path: str | Excerpt, length: int) -> Array:
    block, rate = next(read_blocks(Path(path) if isinstance(path, str) else path, length / SAMPLE_RATE))
    return resample_audio(block[0], rate, SAMPLE_RATE)
