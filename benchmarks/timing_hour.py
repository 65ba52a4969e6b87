"""`onevoice enhance` on six minutes and on an hour of 48 kHz stereo: time should grow tenfold, and memory not at all.

python benchmarks/timing_hour.py CORPUS [--network FILE]
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import soundfile
from measure import ONEVOICE, measure_command

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.corpus.layouts import read_corpus
from onevoice.dsp.resampling import resample_audio
from onevoice.io.audio import read_audio
from onevoice.io.text_table import Table

HIGH_RATE = 48_000
MINUTES = (6, 60)


def write_joined(path: Path, parts: list[Path], minutes: int) -> None:
    with soundfile.SoundFile(path, "w", HIGH_RATE, 2) as file:
        for part in itertools.takewhile(lambda _: file.frames < 60 * minutes * HIGH_RATE, itertools.cycle(parts)):
            file.write(resample_audio(read_audio(part), SAMPLE_RATE, HIGH_RATE).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--network", type=Path, help="adds neural")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    speaker = corpus.mixtures[0].speaker
    methods = {"mdp": [], "spatial": []} | ({"neural": ["--network", arguments.network]} if arguments.network else {})
    rows = [[method] for method in methods]
    with tempfile.TemporaryDirectory() as temporary_path:
        recording, model, output = (Path(temporary_path, name) for name in ("noisy.wav", "speaker.npz", "voice.wav"))
        measure_command([*ONEVOICE, "enrol", *corpus.training[speaker], "-o", model])
        for minutes in MINUTES:
            write_joined(recording, [each.path for each in corpus.mixtures if each.speaker == speaker], minutes)
            for row, (method, options) in zip(rows, methods.items(), strict=True):
                files = [recording, "--speaker", model, "-o", output, "--force"]
                row.append(str(measure_command([*ONEVOICE, "enhance", *files, "--method", method, *options])))
    print(Table("", ["Method", *(f"{minutes} minutes" for minutes in MINUTES)], rows).to_markdown())


if __name__ == "__main__":
    main()
