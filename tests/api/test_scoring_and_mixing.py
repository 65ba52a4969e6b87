import csv
import json
import shutil

import numpy as np
import pytest
import soundfile
from command import assert_success, get_error_line, run_onevoice
from speech import get_room, list_utterances, load_utterance

from onevoice import InputError, mix, score
from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.metadata import AudioMetadataCache
from onevoice.corpus.validation import validate_corpus
from onevoice.io.audio import read_audio, write_wav
from onevoice.io.discovery import find_audio_files


def test_scores_of_arrays_have_gains_only_with_the_mixture(example):
    target, mixture = example
    estimate = (target + 0.1 * (mixture - target))[:, 0]
    assert score(estimate, target, mixture, 16_000)["si_sdr_gain"] == pytest.approx(20, abs=0.2)
    assert list(score(estimate, target, rate=16_000)) == ["sdr", "ssnr", "si_sdr", "stoi", "estoi"]


def test_delay_length_and_rate_mismatches_are_errors(example, tmp_path):
    target, mixture = example
    soundfile.write(tmp_path / "clean.wav", target, 16_000)
    for samples, rate, cause in [
        (np.roll(mixture, 80, axis=0), 16_000, "80 samples (5.0 ms) behind"),
        (mixture[:-5], 16_000, "its length is"),
        (mixture, 8000, "8000 Hz"),
    ]:
        soundfile.write(tmp_path / "out.wav", samples, rate)
        result = run_onevoice("score", "out.wav", "--reference", "clean.wav", cwd=tmp_path)
        assert cause in get_error_line(result)
        assert not result.stdout


def test_directories_pair_up_by_name(small_corpus, tmp_path):
    isolated = small_corpus / "devel/isolated"
    for condition in ("6dB", "m6dB"):
        shutil.copytree(isolated / condition, tmp_path / "out" / condition)
    shutil.copy(next(isolated.glob("6dB/*")), tmp_path / "out/stranger.wav")
    arguments = ["score", "out", "--reference", isolated / "clean", "--mixture", isolated, "-o"]
    assert "stranger.wav: has no file of its name" in get_error_line(
        run_onevoice(*arguments, "scores.csv", cwd=tmp_path)
    )
    assert "mean" in run_onevoice(*arguments, "scores.json", cwd=tmp_path).stdout
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert [float(row["sdr"]) for row in rows] == [
        row["sdr"] for row in json.loads((tmp_path / "scores.json").read_text())
    ]
    assert [(float(row["sdr"]) > 0, float(row["sdr_gain"])) for row in rows] == [(True, 0)] * 4 + [(False, 0)] * 4


@pytest.fixture
def input_directory(tmp_path):
    (tmp_path / "speech/anna").mkdir(parents=True)
    (tmp_path / "speech/=ben").mkdir()
    (tmp_path / "rooms").mkdir()
    for path in list_utterances("ljspeech")[:5]:
        shutil.copy(path, tmp_path / "speech/anna")
    soundfile.write(tmp_path / "speech/=ben/long.flac", load_utterance("john", 0, 10)[0], 16_000)
    soundfile.write(tmp_path / "noise.ogg", np.random.default_rng(0).standard_normal(44_100) / 9, 44_100)
    for index, response in enumerate([*get_room().interferer_rirs[:2], get_room().target_rir]):
        write_wav(tmp_path / f"rooms/{index}.wav", response)
    return tmp_path


def test_mix_builds_a_valid_corpus_at_the_chosen_snrs(input_directory):
    arguments = ["--speech", "speech", "--noise", "noise.ogg", "--rooms", "rooms", "--snrs", "-7.5,0", "-o", "out"]
    assert_success(run_onevoice("mix", *arguments, cwd=input_directory))
    corpus = read_corpus(input_directory / "out")
    assert validate_corpus(corpus, AudioMetadataCache(input_directory / "inventory.json")) == []
    assert (input_directory / "out/speakers.csv").read_text() == "speaker,name\ns1,speech/=ben\ns2,speech/anna\n"
    assert len(corpus.mixtures) == 4
    for mixture in corpus.mixtures:
        observed, clean = read_audio(mixture.path), read_audio(mixture.reference)
        snr_db = 20 * np.log10(np.std(clean) / np.std(observed - clean))
        assert snr_db == pytest.approx({"m7.5dB": -7.5, "0dB": 0}[mixture.condition], abs=0.05)
        assert mixture.utterance.partition("_")[2] not in [path.stem for path in corpus.training[mixture.speaker]]
    assert "already exists" in get_error_line(run_onevoice("mix", *arguments, cwd=input_directory))


def test_mix_is_deterministic_for_a_seed(input_directory):
    def make_corpus(name, seed):
        directory = mix(
            input_directory / "speech/anna",
            input_directory / "noise.ogg",
            input_directory / name,
            snrs_db=[0],
            seed=seed,
        )
        return [path.read_bytes() for path in find_audio_files(directory)]

    assert make_corpus("a", 1) == make_corpus("b", 1) != make_corpus("c", 2)


def test_failed_mix_writes_nothing(input_directory):
    soundfile.write(input_directory / "silence.wav", np.zeros(16_000), 16_000)
    with pytest.raises(InputError, match=r"silence\.wav: is silent"):
        mix(input_directory / "speech", input_directory / "silence.wav", input_directory / "out")
    assert not (input_directory / "out").exists()


def test_recording_too_long_to_score_is_rejected(monkeypatch):
    monkeypatch.setattr("onevoice.api.scoring.MAX_SCORED_MINUTES", 5)
    hours = np.broadcast_to(np.float32(0.1), 60 * 60 * 4000)
    with pytest.raises(InputError, match="longer than 5 minutes"):
        score(hours, hours, rate=4000)
