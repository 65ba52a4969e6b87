import csv
import itertools

import numpy as np
import pytest
import soundfile
import soxr
from command import assert_success, get_error_line, run_onevoice
from formant_synthesis import synthesize_vowels

from onevoice.api.verification import score_trials, train_verifier, verify
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError
from onevoice.metrics.detection import compute_eer
from onevoice.verification.lists import read_enrolment, read_trials
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.verifier import Verifier, score_list, train_on_list


@pytest.fixture(scope="module")
def verifier(verifier_file):
    return Verifier.load(verifier_file)


def read_rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_score_keeps_the_columns_and_prints_error_rates(lists, verifier_file, tmp_path):
    result = assert_success(
        run_onevoice("verifier", "score", verifier_file, lists / "trials.csv", "-o", tmp_path / "s.csv")
    )
    header, *rows = read_rows(tmp_path / "s.csv")
    assert [row[:-1] for row in (header, *rows)] == read_rows(lists / "trials.csv")
    assert header[-1] == "score"
    assert [float(row[-1]) >= 0 for row in rows] == [row[-2] == "target" for row in rows]
    (line,) = (line.split() for line in result.stdout.splitlines() if line.startswith("noisy"))
    assert line[:8] == ["noisy", "3", "9", "0.00", "0.00", "to", "0.00", "0.000"]


def test_score_depends_on_no_label_and_no_other_trial(lists, verifier):
    together = score_trials(verifier, lists / "trials.csv")
    selected = read_rows(lists / "trials.csv")[1::5]
    alone = [score_trials(verifier, [(speaker, phrase, lists / path)])[0] for speaker, phrase, path, *_ in selected]
    assert alone == together[::5].tolist()


def test_list_as_a_spreadsheet_saves_it(lists, verifier):
    rows = [["My trials"], [], ["Path", " SPEAKER", "Phrase"], [r"audio\zoë3.wav", "Zoe\u0308 ", "AIUEO"], ["", "", ""]]
    (lists / "excel.csv").write_text("\r\n".join(";".join(row) for row in rows), encoding="utf-8-sig")
    assert score_trials(verifier, lists / "excel.csv").tolist() == [
        verify(lists / "audio/zoë3.wav", verifier, "zoë").score
    ]


def test_all_errors_of_a_list_come_together(lists, verifier):
    (lists / "bad.csv").write_text("speaker,phrase,path\nanna,aiueo,gone.wav\nben,,audio/ben0.wav\nx,y,audio/ben0.wav")
    with pytest.raises(InputError) as raised:
        score_trials(verifier, lists / "bad.csv")
    for error, part in zip(raised.value.faults, ["2: no such file", "3: has no phrase", "4: speaker 'x'"], strict=True):
        assert f"bad.csv, line {part}" in error


def test_unusable_utterances_are_named_together(lists, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(SAMPLE_RATE), SAMPLE_RATE)
    soundfile.write(tmp_path / "long.wav", np.zeros(31 * 8000), 8000)
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "enrol.csv").write_text("speaker,phrase,path\na,p,silent.wav\nb,p,long.wav\nc,p,text.wav")
    with pytest.raises(
        InputError,
        match=r"silent.wav: is silent.*\n.*long.wav: is longer than the limit of 30 s.*\n.*text.wav: cannot be read",
    ):
        train_verifier(tmp_path / "enrol.csv")


def test_too_few_speakers_are_rejected(lists, tmp_path):
    (lists / "two.csv").write_text("speaker,phrase,path\nanna,p,audio/anna0.wav\nben,p,audio/ben0.wav")
    assert "at least 3" in get_error_line(
        run_onevoice("verifier", "train", lists / "two.csv", "-o", tmp_path / "v.npz")
    )
    assert not list(tmp_path.iterdir())


def test_no_input_is_overwritten(lists, verifier_file):
    before = (lists / "trials.csv").read_bytes()
    line = get_error_line(
        run_onevoice("verifier", "score", verifier_file, "trials.csv", "-o", "trials.csv", "--force", cwd=lists)
    )
    assert "also an input" in line
    assert (lists / "trials.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("recording", "speaker", "status", "words"),
    [
        ("anna4", "anna", 0, "accept: score"),
        ("stranger3", "anna", 1, "reject: score"),
        ("anna3", "eve", 2, "not enrolled"),
    ],
)
def test_exit_status_distinguishes_rejection_from_error(lists, verifier_file, recording, speaker, status, words):
    result = run_onevoice("verify", verifier_file, lists / f"audio/{recording}.wav", "--speaker", speaker)
    assert result.returncode == status
    assert words in result.stdout + result.stderr


def test_only_the_phrase_is_accepted(verifier):
    noise = np.random.default_rng(0).normal(0, 0.05, 2 * SAMPLE_RATE)
    hum = np.sin(2 * np.pi * 100 * np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE)
    nothing = [
        np.zeros(SAMPLE_RATE),
        np.full(SAMPLE_RATE, 0.3),
        noise,
        np.cumsum(noise),
        hum,
        noise[:160],
        noise[: SAMPLE_RATE // 3],
    ]
    other_words = [synthesize_vowels("ben", vowels, 9) for vowels in ("oeuia", "eoaiu", "aiu", "aaaaa")]
    verdicts = [verify(recording, verifier, "ben", rate=SAMPLE_RATE) for recording in nothing + other_words]
    assert not any(verdicts)
    assert np.isfinite([verdict.score for verdict in verdicts]).all()
    assert not verify(np.zeros(SAMPLE_RATE), verifier, "ben", rate=SAMPLE_RATE, threshold=-1000)


def test_similar_enrolled_phrase_is_rejected():
    claims = [("anna", "aiueoi"), ("ben", "aiueoi"), ("zoë", "aiueoi"), ("ben", "aiueai")]
    verifier = train_verifier(
        [(*claim, synthesize_vowels(*claim, utterance)) for claim in claims for utterance in range(3)], rate=SAMPLE_RATE
    )
    for said, claimed in itertools.product(("aiueoi", "aiueai"), repeat=2):
        assert verify(synthesize_vowels("ben", said, 9), verifier, "ben", claimed, SAMPLE_RATE).accepted == (
            said == claimed
        )


def test_score_is_robust_to_gain_offset_polarity_and_padding(verifier):
    utterance = synthesize_vowels("ben", "aiueo", 9, 20)
    score = verify(utterance, verifier, "ben", rate=SAMPLE_RATE).score
    alike = [
        utterance * 0.01,
        utterance + 0.2,
        np.stack([utterance, -utterance], 1),
        np.stack([0 * utterance, utterance], 1),
        np.pad(utterance, SAMPLE_RATE),
    ]
    assert [verify(each, verifier, "ben", rate=SAMPLE_RATE).score for each in alike] == pytest.approx(
        [score] * 5, abs=0.05
    )
    assert verify(soxr.resample(utterance, SAMPLE_RATE, 44_100), verifier, "ben", rate=44_100)
    waiting = np.random.default_rng(0).normal(0, 0.005, 3 * SAMPLE_RATE)
    assert verify(np.concatenate([waiting, utterance, waiting]), verifier, "ben", rate=SAMPLE_RATE)


@pytest.mark.parametrize(
    ("system", "noise", "conditions"), [("bsln-cln", "narrow", 1), ("bsln-mul", "wide", 10), ("uc", "mixed", 19)]
)
def test_papers_systems_train_score_and_reload(lists, tmp_path, system, noise, conditions):
    trained = train_verifier(lists / "enrol.csv", VerifierSettings(system=system, training_noise=noise))
    assert trained.scorer.phrases.weights.shape == (3 * 8, conditions, 2)
    assert trained.scorer.background.weights.shape == (3, conditions, 16)
    trained.save(tmp_path / "v.npz")
    scores = score_trials(tmp_path / "v.npz", lists / "trials.csv")
    assert scores.tolist() == score_trials(trained, lists / "trials.csv").tolist()
    assert scores.reshape(4, 2, 3)[:3, 0].argmax(axis=1).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="no default threshold"):
        verify(lists / "audio/ben3.wav", trained, "ben")


def test_one_short_utterance_each_of_different_phrases_trains():
    utterances = [
        (speaker, vowels, synthesize_vowels(speaker, vowels, 0))
        for speaker, vowels in [("anna", "a"), ("ben", "iou"), ("zoë", "ea")]
    ]
    assert (score_trials(train_verifier(utterances, rate=SAMPLE_RATE), utterances[1:], SAMPLE_RATE) > 0).all()


def test_damaged_and_newer_files_are_rejected(verifier_file, tmp_path):
    arrays = dict(np.load(verifier_file, allow_pickle=False))
    np.savez(tmp_path / "newer.npz", **{**arrays, "format_version": np.array(99)})
    np.savez(tmp_path / "partial.npz", **{name: array for name, array in arrays.items() if "whitening" not in name})
    (tmp_path / "cut.npz").write_bytes(verifier_file.read_bytes()[:5000])
    for name, remedy in {"newer": "upgrade", "partial": "damaged", "cut": "damaged"}.items():
        with pytest.raises(InputError, match=f"{name}.npz.*{remedy}"):
            Verifier.load(tmp_path / f"{name}.npz")


def test_real_speakers_in_street_noise(phrases):
    enrolment = [entry for entry in read_enrolment(phrases / "enrol.csv") if entry.model_id.phrase == "phrase1"]
    trials = read_trials(phrases / "trials.csv").rows
    trials = [trial for trial in trials if (trial.model_id.phrase, trial.condition) == ("phrase1", "street")]
    is_target = np.array([trial.is_target for trial in trials])
    clean, uc, fusion = (
        compute_eer(score_list(train_on_list(enrolment, VerifierSettings(system=system)), trials), is_target)
        for system in ("bsln-cln", "uc", "fusion")
    )
    assert fusion < uc < clean
    assert fusion < 0.08


def test_kaldi_trial_list_gives_the_scores_of_the_csv_one(lists, verifier_file, tmp_path):
    rows = read_trials(lists / "trials.csv").rows
    (tmp_path / "wav.scp").write_text("".join({f"{x.path.stem} cat {x.path} |\n" for x in rows}), encoding="utf-8")
    lines = (f"{x.model_id.speaker}_aiueo\t{x.path.stem} {'non' * (not x.is_target)}target\r\n" for x in rows)
    (tmp_path / "trials").write_text("".join(lines), encoding="utf-8")
    assert list(score_trials(verifier_file, tmp_path / "trials")) == list(
        score_trials(verifier_file, lists / "trials.csv")
    )
