"""The benchmarks that take a public download, on small directories in the downloads' layouts."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from command import assert_success, get_error_line
from speech import load_utterance, make_noise

from onevoice.io.audio import read_audio

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


def run_benchmark(name, download, directory):
    command = [sys.executable, BENCHMARKS / f"{name}.py", download, "--workdir", directory, "--methods", "noisy"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def write_audio(path, audio, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, soxr.resample(audio, 16_000, rate), rate)


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_voicebank_scores_every_mixture_and_enrols_from_other_utterances(tmp_path):
    for index in range(4):
        clean = load_utterance("john", index)[0]
        noise = make_noise(len(clean), index)[0]
        for kind, audio in {"clean": clean, "noisy": clean + noise * clean.std() / noise.std() / 10}.items():
            write_audio(tmp_path / f"download/{kind}_testset_wav/p232_00{index}.wav", audio, 48_000)
    assert "SI-SDR" in assert_success(run_benchmark("voicebank", tmp_path / "download", tmp_path / "run")).stdout
    scores = [float(row["si_sdr"]) for row in read_rows(tmp_path / "run/results/latest/scores.csv")]
    np.testing.assert_allclose(scores, [20] * 4, atol=0.5)
    rows, corpus = read_rows(tmp_path / "run/corpus/manifest.csv"), tmp_path / "run/corpus"
    expected = np.hstack([read_audio(corpus / row["reference"]) for row in rows[2:]])
    np.testing.assert_array_equal(read_audio(corpus / rows[0]["enrolment"]), expected)


def test_librispeech_mixes_other_utterances_than_the_enrolment(tmp_path):
    for number, voice in enumerate(("john", "ljspeech")):
        chapter = tmp_path / f"download/test-clean/{number}/7"
        write_audio(chapter / f"{number}-7-0000.flac", load_utterance(voice, 0)[0], 16_000)
        write_audio(chapter / f"{number}-7-0001.flac", load_utterance(voice, 1, 10)[0], 16_000)
        (chapter / f"{number}-7.trans.txt").write_text(f"{number}-7-0000 BIN BLUE\n{number}-7-0001 LAY RED\n")
    assert_success(run_benchmark("librispeech", tmp_path / "download", tmp_path / "run"))
    scores = read_rows(tmp_path / "run/results/latest/scores.csv")
    expected = {(f"{number}-7-0000", condition) for number in (0, 1) for condition in ("overlap", "turns")}
    assert {(row["utterance"], row["condition"]) for row in scores} == expected
    assert all(abs(float(row["si_sdr"])) < 8 for row in scores)
    assert {row["transcript"] for row in read_rows(tmp_path / "run/corpus/manifest.csv")} == {"BIN BLUE"}


def test_directory_without_the_corpus_is_named(tmp_path):
    for name in ("voicebank", "librispeech"):
        assert f"{tmp_path}: must hold" in get_error_line(run_benchmark(name, tmp_path, tmp_path / "run"))
