"""What the benchmarks on public downloads share: writing a manifest, and running the pipeline on it."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from onevoice import cli
from onevoice.core.arrays import Array
from onevoice.core.errors import InputError, report_error
from onevoice.io.audio import write_wav
from onevoice.io.files import write_atomically
from onevoice.io.tables import write_table

COLUMNS = ("speaker", "role", "utterance", "condition", "transcript", "path", "reference", "enrolment")


class Example(NamedTuple):
    """Audio has shape (samples,), at 16 kHz."""

    speaker: str
    utterance: str
    condition: str
    mixture: Array
    reference: Array
    enrolment_name: str  # examples with the same one share `enrolment`
    enrolment: Array
    transcript: str = ""


def write_manifest(directory: Path, examples: Iterable[Example]) -> Path:
    """Write `examples` into `directory`, and return the path of their manifest."""
    rows, written = [], set[str]()
    for each in examples:
        audio = {
            f"mixtures/{each.condition}/{each.utterance}.wav": each.mixture,
            f"references/{each.condition}/{each.utterance}.wav": each.reference,
            f"enrolments/{each.enrolment_name}.wav": each.enrolment,
        }
        for name in audio.keys() - written:
            with write_atomically(directory / name) as path:
                write_wav(path, audio[name])
        written |= audio.keys()
        rows.append([each.speaker, "test", each.utterance, each.condition, each.transcript, *audio])
    write_table(directory / "manifest.csv", COLUMNS, rows)
    print(f"Wrote {len(rows)} mixtures to {directory}.", flush=True)
    return directory / "manifest.csv"


def run_benchmark(name: str, description: str, generate_examples: Callable[[Path], Iterable[Example]]) -> int:
    """Build the corpus `name` from the download that the command line names, run it, and return the exit status."""
    parser = argparse.ArgumentParser(description=description, epilog="Other options go to 'onevoice run'.")
    parser.add_argument("download", type=Path, help="the unpacked download")
    parser.add_argument(
        "--workdir", type=Path, default=Path(f"{name}-benchmark"), help="for the corpus and the results"
    )
    arguments, options = parser.parse_known_args()
    try:
        manifest = write_manifest(arguments.workdir / "corpus", generate_examples(arguments.download))
    except (InputError, OSError) as error:
        return report_error(error)
    paths = ["--corpus", str(manifest), "--workdir", str(arguments.workdir)]
    if not (status := cli.main(["run", *paths, "--methods", "noisy,lsa,spatial", *options])):
        print("\n" + (arguments.workdir / "results/latest/tables/results.md").read_text(encoding="utf-8"))
    return status
