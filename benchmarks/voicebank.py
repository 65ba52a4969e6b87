"""VoiceBank-DEMAND's test set at 16 kHz, through the pipeline.

The set has no enrolment. Each talker's utterances are divided into the first and the second half, by name, and each
half is enrolled from ten clean utterances of the other. So every mixture is scored, and none is in its own enrolment.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from public_corpus import Example, run_benchmark

from onevoice.core.errors import InputError
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files

ENROLMENT_UTTERANCES = 10


def generate_examples(download: Path) -> Iterator[Example]:
    paths = sorted(find_audio_files(download), key=lambda path: path.stem)
    clean, noisy = (
        {x.stem: x for x in paths if x.parent.name in (f"{kind}_testset_wav", kind)} for kind in ("clean", "noisy")
    )
    if not noisy or clean.keys() != noisy.keys():
        raise InputError(f"{download}: must hold clean_testset_wav/ and noisy_testset_wav/, with the same file names")
    for speaker, group in groupby(noisy, lambda name: name.partition("_")[0]):
        halves = np.array_split(list(group), 2)
        for index, names in enumerate(halves):
            enrolment = np.hstack([read_audio(clean[name])[0] for name in halves[1 - index][:ENROLMENT_UTTERANCES]])
            for name in map(str, names):
                mixture, reference = (read_audio(each[name])[0] for each in (noisy, clean))
                yield Example(speaker, name, "noise", mixture, reference, f"{speaker}-{index}", enrolment)


if __name__ == "__main__":
    raise SystemExit(run_benchmark("voicebank", __doc__, generate_examples))
