"""Seeded two-talker mixtures from LibriSpeech test-clean, through the pipeline. They are not Libri2Mix.

Each talker is enrolled from their last utterances by name, of 15 s or just over. Up to 20 of the others each meet
another talker's utterance at -5 to 5 dB: once on top of it, and once before or after it.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from public_corpus import Example, run_benchmark

from onevoice.core.arrays import SAMPLE_RATE, normalize_rms, subsample_evenly
from onevoice.core.errors import InputError
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files

ENROLMENT_SAMPLES = 15 * SAMPLE_RATE
MAX_UTTERANCES = 20
LEVEL_DB = -32


def generate_examples(download: Path) -> Iterator[Example]:
    utterances, enrolments, rng = defaultdict(list), {}, np.random.default_rng(0)
    for path in sorted(find_audio_files(download), key=lambda path: path.stem):
        utterances[path.stem.partition("-")[0]].append(path)
    for speaker, paths in utterances.items():
        enrolments[speaker] = np.empty(0, np.float32)
        while len(enrolments[speaker]) < ENROLMENT_SAMPLES and len(paths) > 1:
            enrolments[speaker] = np.hstack([enrolments[speaker], read_audio(paths.pop())[0]])
    if len(speakers := [name for name, enrolment in enrolments.items() if len(enrolment)]) < 2:
        raise InputError(f"{download}: must hold two or more talkers' files, named like 1089-134686-0001.flac")
    lines = (line for path in download.rglob("*.trans.txt") for line in path.read_text().splitlines())
    transcripts = dict(line.split(maxsplit=1) for line in lines if line)
    for speaker in speakers:
        for path in subsample_evenly(utterances[speaker], MAX_UTTERANCES):
            other = rng.choice(utterances[rng.choice([name for name in speakers if name != speaker])])
            target = normalize_rms(read_audio(path)[0], LEVEL_DB)
            interferer = normalize_rms(read_audio(other)[0], LEVEL_DB + rng.uniform(-5, 5))
            turns = np.stack([np.hstack([target, 0 * interferer]), np.hstack([0 * target, interferer])])
            sources = {
                "overlap": np.stack([target, np.resize(interferer, len(target))]),
                "turns": np.roll(turns, rng.integers(2) * len(interferer), axis=1),
            }
            for condition, pair in sources.items():
                audio = (pair.sum(axis=0), pair[0], speaker, enrolments[speaker])
                yield Example(speaker, path.stem, condition, *audio, transcripts.get(path.stem, ""))


if __name__ == "__main__":
    raise SystemExit(run_benchmark("librispeech", __doc__, generate_examples))
