"""The inputs of timing.py, cut from a corpus at three sizes: timing_inputs.py CORPUS PHRASES OUTPUT"""

import itertools
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onevoice import enrol, train_verifier
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.corpus.layouts import read_corpus
from onevoice.io.audio import read_audio, write_wav
from onevoice.io.tables import write_table
from onevoice.verification.lists import read_enrolment, read_trials


class Size(NamedTuple):
    seconds: int  # of the recording
    utterances: int  # of clean speech: to enrol, to mix, and for each speaker of the pipeline
    mixtures: int
    speakers: int  # to identify among
    models: int  # to train a verifier on
    trial_utterances: int  # to verify, each against all of its claims


SIZES = {
    "tiny": Size(2, 6, 2, 2, 3, 1),
    "usual": Size(20, 40, 36, 10, 4, 40),
    "tenfold": Size(200, 400, 360, 100, 40, 400),
}


def write_inputs(corpus_path: Path, phrases: Path, top: Path) -> None:
    corpus = read_corpus(corpus_path)
    speaker = corpus.mixtures[0].speaker
    own = [each for each in corpus.mixtures if each.speaker == speaker]
    noisy, clean = (
        np.concatenate([read_audio(getattr(x, part)) for x in own], axis=1) for part in ("path", "reference")
    )
    enrol(corpus.training[speaker]).save(top / "speaker.npz")
    train_verifier(phrases / "enrol.csv").save(top / "verifier.npz")
    utterances, trials = read_enrolment(phrases / "enrol.csv"), read_trials(phrases / "trials.csv").rows
    claims = sorted(
        {utterance.model_id for utterance in utterances}, key=lambda model_id: model_id[::-1]
    )  # a phrase's speakers together

    for name, size in SIZES.items():
        directory = top / name
        for part in ("speech", "speakers"):
            (directory / part).mkdir(parents=True)
        signals = {"noisy": noisy, "mono": noisy[:1], "clean": clean, "estimate": np.tanh(20 * (noisy + clean)) / 40}
        for label, signal in signals.items():
            write_wav(directory / f"{label}.wav", signal.take(range(size.seconds * SAMPLE_RATE), axis=1, mode="wrap"))
        for index, path in zip(range(size.utterances), itertools.cycle(corpus.training[speaker])):
            (directory / f"speech/{index}.wav").symlink_to(path)
        for index in range(size.speakers):
            (directory / f"speakers/{index}.npz").hardlink_to(top / "speaker.npz")

        mixtures = corpus.mixtures[:: len(corpus.mixtures) // size.mixtures][: size.mixtures]
        rows = [[x.speaker, "devel", x.path, x.reference, x.condition] for x in mixtures]
        for each in dict.fromkeys(x.speaker for x in mixtures):
            rows += [[each, "train", path, "", ""] for path in corpus.training[each][: size.utterances]]
        write_table(directory / "corpus.csv", ["speaker", "role", "path", "reference", "condition"], rows)

        observed = list(dict.fromkeys(trial.path for trial in trials))[: size.trial_utterances]
        enrolled = [utterance for utterance in utterances if utterance.model_id in claims[: size.models]]
        for file, entries in {"enrol.csv": enrolled, "trials.csv": [x for x in trials if x.path in observed]}.items():
            write_table(
                directory / file, ["speaker", "phrase", "path"], [[*entry.model_id, entry.path] for entry in entries]
            )


if __name__ == "__main__":
    write_inputs(*(Path(argument).resolve() for argument in sys.argv[1:]))
