"""Score enhanced audio against clean references.

examples:
  onevoice score anna.wav --reference clean.wav --mixture party.wav
  onevoice score enhanced/ --reference clean/ --mixture noisy/ -o scores.csv

The first channel is scored. SIR, SAR and the gains need the mixture."""

import argparse
import json
import math
from collections.abc import Mapping
from pathlib import Path

from onevoice.core.errors import InputError, raise_errors
from onevoice.io.files import validate_output, write_text
from onevoice.io.tables import write_table
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.specs import METRICS

OUTPUT_DIGITS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("estimate", type=Path, metavar="ESTIMATE", help="a file or a directory")
    add("--reference", type=Path, required=True, metavar="CLEAN", help="a file, or a directory with the same stems")
    add("--mixture", type=Path, metavar="NOISY", help="likewise")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the scores, as .csv or .json")
    add("--force", action="store_true", help="replace an existing output")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.scoring import score_files

    inputs = arguments.estimate, arguments.reference, arguments.mixture
    if output := arguments.output:
        if output.suffix.lower() not in (".csv", ".json"):
            raise InputError(f"{output}: cannot write scores in this format; end the name with .csv or .json")
        validate_output(output, filter(None, inputs), arguments.force)
    results = score_files(*inputs, progress=True)
    if scores := {str(result.estimate): result.scores for result in results if not result.fault}:
        print(_format_scores(scores))
        if output:
            _write_scores(output, scores)
    raise_errors(result.fault for result in results)
    return 0


def _format_scores(scores: dict[str, Mapping[str, float]]) -> str:
    columns = next(iter(scores.values()))
    names = [name for name in METRICS if name in columns]
    values = {name: [x for row in scores.values() if not math.isnan(x := row[name])] for name in columns}
    means = {name: sum(defined) / len(defined) if defined else math.nan for name, defined in values.items()}
    rows = scores | ({"mean": means} if len(scores) > 1 else {})
    if "sdr_gain" in means:
        rows["gain over the mixture"] = {name: means[f"{name}_gain"] for name in names}
    cells = [[label, *(format_number(row[x], max(METRICS[x].digits, 2)) for x in names)] for label, row in rows.items()]
    silent_count = len(scores) - len(values["sdr"])
    note = f"\n{silent_count} of {len(scores)} files have no scores, because they or their references are silent."
    return Table("", ["File", *(METRICS[name].title for name in names)], cells).to_text() + note * bool(silent_count)


def _write_scores(path: Path, scores: dict[str, Mapping[str, float]]) -> None:
    rows = [
        {"file": file} | {name: None if math.isnan(x) else round(x, OUTPUT_DIGITS) for name, x in row.items()}
        for file, row in scores.items()
    ]
    if path.suffix.lower() == ".json":
        write_text(path, json.dumps(rows, indent=1) + "\n")
    else:
        write_table(path, list(rows[0]), [list(row.values()) for row in rows])
