import pytest
import soundfile
from command import assert_success, run_onevoice
from formant_synthesis import SPEAKERS, synthesize_vowels

from onevoice.core.arrays import SAMPLE_RATE


@pytest.fixture(scope="session")
def lists(tmp_path_factory):
    """A directory with `enrol.csv` and `trials.csv`, for three speakers who say 'aiueo'."""
    directory = tmp_path_factory.mktemp("lists")
    (directory / "audio").mkdir()
    enrolment, trials = ["speaker,phrase,path"], ["speaker,phrase,path,condition,label"]
    for speaker in SPEAKERS:
        for utterance, (condition, snr_db) in enumerate([("", 30)] * 3 + [("quiet", 25), ("noisy", 10)]):
            path = f"audio/{speaker}{utterance}.wav"
            soundfile.write(directory / path, synthesize_vowels(speaker, "aiueo", utterance, snr_db), SAMPLE_RATE)
            if condition:
                labels = {claim: "target" if claim == speaker else "nontarget" for claim in ("anna", "ben", "zoë")}
                trials += [f"{claim},aiueo,{path},{condition},{label}" for claim, label in labels.items()]
            elif speaker != "stranger":
                enrolment.append(f"{speaker},aiueo,{path}")
    for name, lines in {"enrol.csv": enrolment, "trials.csv": trials}.items():
        (directory / name).write_text("\n".join(lines), encoding="utf-8")
    return directory


@pytest.fixture(scope="session")
def verifier_file(lists):
    assert_success(run_onevoice("verifier", "train", "enrol.csv", "-o", "verifier.npz", cwd=lists))
    return lists / "verifier.npz"
