"""How often `identify` names an enrolled talker, and how often it says of another that they are none of them.

python benchmarks/open_set.py TALKERS NOISE [--others DIRECTORY]

Each directory of TALKERS holds train/ and devel/. Every other talker is enrolled, and then the rest. For the row with
100 speakers, each of 92 files in --others enrols one more.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from onevoice import enrol, identify
from onevoice.augmentation.noise import add_noise
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.enhancement.speaker import train_speaker
from onevoice.io.audio import read_audio, read_blocks
from onevoice.io.discovery import find_audio_files
from onevoice.io.text_table import Table

SNR_DB = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("talkers", "noise", "--others"):
        parser.add_argument(name, type=Path)
    arguments, rng, outcomes = parser.parse_args(), np.random.default_rng(0), defaultdict(list)
    talkers, noises = sorted(x for x in arguments.talkers.iterdir() if x.is_dir()), find_audio_files(arguments.noise)
    speakers = [enrol(path / "train", name=path.name) for path in talkers]
    other_paths = find_audio_files(arguments.others)[: 100 - len(talkers) // 2] if arguments.others else []
    others = [train_speaker(x.name, [next(read_blocks(x, 15))[0]], stages=["voiceprint"]) for x in other_paths]
    for index, talker in enumerate(talkers):
        for path in find_audio_files(talker / "devel"):
            clean = read_audio(path)
            noise = np.resize(read_audio(noises[rng.integers(len(noises))])[0], clean.shape)
            own, rest = speakers[index % 2 :: 2], speakers[1 - index % 2 :: 2]
            pairs = [([speakers[index]], [rest[rng.integers(len(rest))]]), (own, rest)]
            for enrolled, strangers in pairs + [(own + others, rest + others)] * bool(others):
                for audio in (clean, add_noise(clean, noise, SNR_DB)):
                    present, absent = (identify(audio.T, each, SAMPLE_RATE)[0] for each in (enrolled, strangers))
                    outcomes[len(enrolled)] += [present.accepted and present.name == talker.name, not absent.accepted]
    rows = [[str(n), *(f"{100 * x:.0f}" for x in np.reshape(each, (-1, 4)).mean(0))] for n, each in outcomes.items()]
    header = ["Enrolled", "Named, clean", "Unknown, clean", f"Named, {SNR_DB} dB", f"Unknown, {SNR_DB} dB"]
    print(Table("", header, rows).to_markdown())


if __name__ == "__main__":
    main()
