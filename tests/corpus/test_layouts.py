import shutil

import numpy as np
import pytest
import soundfile

from onevoice.core.errors import InputError
from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.metadata import AudioMetadataCache
from onevoice.corpus.validation import select_subset, validate_corpus


def describe_corpus(corpus):
    mixtures = {
        (x.split, x.speaker, x.condition, x.utterance, x.reference and x.reference.stem[-6:]) for x in corpus.mixtures
    }
    return mixtures, {speaker: [path.stem for path in paths] for speaker, paths in corpus.training.items()}


def list_errors(path, tmp_path):
    return validate_corpus(
        select_subset(read_corpus(path), [], [], False), AudioMetadataCache(tmp_path / "inventory.json")
    )


def test_chime_1_is_found_from_its_parent_and_hidden_files_are_ignored(corpus, small_corpus):
    for stray in (
        "devel/isolated/6dB/.DS_Store",
        "devel/isolated/6dB/._s1_x.wav",
        "devel/isolated/notes.txt",
        "train/a.doc",
    ):
        (corpus / stray).write_text("not audio")
    for path in list(corpus.rglob("s1_*.wav")):
        path.rename(path.with_suffix(".WAV"))
    assert describe_corpus(read_corpus(corpus.parent)) == describe_corpus(read_corpus(small_corpus))
    assert len(read_corpus(corpus).mixtures) == 8
    assert list_errors(corpus, corpus.parent) == []


def test_chime_2_references_are_reverberated_not_dry(corpus, small_corpus, tmp_path):
    clean = (corpus / "devel/isolated/clean").rename(corpus / "devel/reverberated")
    for path in list(clean.iterdir()):
        path.rename(path.with_name(path.name.removeprefix("s")))
    shutil.copytree(corpus / "train/reverberated/id1", corpus / "train/clean/id7")
    (tmp_path / "data").mkdir()
    corpus.rename(tmp_path / "data/chime2-grid")
    assert describe_corpus(read_corpus(tmp_path)) == describe_corpus(read_corpus(small_corpus))


def test_manifest_from_excel_gives_the_same_corpus(corpus):
    chime = read_corpus(corpus)
    rows = [
        (speaker.upper(), "Train", path, "", "") for speaker, paths in chime.training.items() for path in paths[::-1]
    ]
    rows += [(x.speaker, "DEVEL", x.path, x.reference, x.condition) for x in chime.mixtures]
    lines = [";".join(map(str, row)).replace(f"{corpus}/", "").replace("/", "\\") for row in rows[::-1]]
    text = "\r\n".join(["My corpus;;;;", ";;;;", "Speaker;Role;Path;Reference;Condition", *lines, ";;;;"])
    (corpus / "list.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert describe_corpus(read_corpus(corpus / "list.csv")) == describe_corpus(chime)


def test_every_error_is_found_at_once(corpus, tmp_path):
    mixtures = sorted(corpus.glob("devel/isolated/6dB/*"))
    mixtures[0].write_text("not audio")
    soundfile.write(mixtures[1], soundfile.read(mixtures[1])[0][:-1], 16_000)
    training = sorted(corpus.glob("train/reverberated/id1/*"))
    soundfile.write(training[0], np.ones((100, 2)) / 2, 8000)
    soundfile.write(training[1], np.ones(100) / 2, 16_000)
    (corpus / "devel/isolated/clean" / mixtures[2].name).unlink()
    shutil.rmtree(corpus / "train/reverberated/id2")
    errors = list_errors(corpus, tmp_path)
    expected = [(mixtures[0], "cannot be read"), (mixtures[1], "length"), (mixtures[2], "no reference")]
    expected += [(training[0], "8000 Hz"), (training[1], "channel count is 1"), (corpus, "s2 has no training audio")]
    for path, cause in expected:
        assert any(error.startswith(str(path)) and cause in error for error in errors), cause
    assert len(errors) == len(expected) + 1  # the reference is missed at both SNRs


def test_speaker_selection_accepts_all_chime_spellings(small_corpus):
    for spelling in ("2", "s2", "ID2"):
        assert list(select_subset(read_corpus(small_corpus), [], [spelling], False).training) == ["s2"]


def test_directory_that_is_no_corpus_is_named(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}: is no corpus"):
        read_corpus(tmp_path)
