"""From a corpus in another layout to a paper's table."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import mir_eval
import numpy as np
import pytest
import soundfile
import soxr
from command import assert_success
from experiment import ROOT, Experiment, list_jobs
from speech import list_utterances, load_utterance, make_noise

from onevoice.core.errors import InputError
from onevoice.core.extras import has_extra
from onevoice.io.audio import read_audio, write_wav
from onevoice.metrics.wer import WerSettings, compute_wer

pytestmark = pytest.mark.filterwarnings("ignore:mir_eval.separation")


def write_librimix(directory, rate):
    """Three mixtures of the same two speakers."""
    for index in range(3):
        first, second = (load_utterance(voice, 3 * index, 3)[0, :64_000] for voice in ("john", "ljspeech"))
        for name, audio in {"s1": first, "s2": second, "mix_clean": first + second}.items():
            (directory / "test" / name).mkdir(parents=True, exist_ok=True)
            noise = 1e-3 * np.random.default_rng(index).standard_normal(4 * rate) * (name == "mix_clean")
            soundfile.write(
                directory / f"test/{name}/11-1-{index}_22-1-{index}.wav",
                soxr.resample(audio, 16_000, rate) + noise,
                rate,
            )
    return directory


@pytest.mark.parametrize("rate", [8000, 48_000])
def test_scores_are_at_the_rate_of_the_corpus(tmp_path, rate):
    experiment = Experiment(tmp_path / "run", write_librimix(tmp_path / "corpus", rate), "noisy,pretrained")
    assert experiment.run_pipeline() == list_jobs("noisy exemplars pretrained score", "11 22")
    for row in experiment.read_rows():
        if row["method"] == "noisy":
            names = ("s1" if row["speaker"] == "11" else "s2", "mix_clean")
            reference, mixture = (
                soundfile.read(experiment.corpus / f"test/{x}/{row['utterance']}.wav")[0] for x in names
            )
            assert float(row["sdr"]) == pytest.approx(
                mir_eval.separation.bss_eval_sources(reference, mixture)[0][0], abs=0.01
            )
    assert float(experiment.read_rows("overall.csv")[1]["sdr_gain"]) > 3
    assert len(list(experiment.latest.glob("stages/exemplars/11/*.npz"))) == 3


def test_commands_of_the_tutorial_give_a_table_that_latex_compiles(tmp_path):
    if not (shutil.which("pdflatex") and has_extra("pesq")):
        pytest.skip("this needs pdflatex and the pesq extra")
    write_librimix(tmp_path / "Libri2Mix/wav16k/min", 16_000)
    page = (ROOT / "docs/tutorial.md").read_text()
    for language, name in (("yaml", "config.yaml"), ("latex", "paper.tex")):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1])
    commands = "".join(re.findall("```sh\n(.*?)```", page, re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert_success(
        subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
    )
    assert (tmp_path / "paper.pdf").stat().st_size > 1000
    header, unprocessed, _, ours = (
        x for x in (tmp_path / "results/latest/tables/results.tex").read_text().splitlines() if "&" in x
    )
    assert header == r"Method & SI-SDR (dB) & PESQ & ESTOI \\"
    assert ours.startswith(r"Ours & \textbf{")
    assert unprocessed.startswith("Mixture")
    assert "dagger" in unprocessed
    figure = (tmp_path / "results/latest/figures/curves-si_sdr.pdf").read_bytes()
    assert b"/Type3" not in figure
    assert b"/FontFile2" in figure
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", figure)[1]) <= 3.39 * 72


def test_added_metric_runs_alone_and_reaches_every_table(experiment):
    assert experiment.run_pipeline("--set", f"plugins={ROOT / 'examples/level.py'}") == list_jobs("level_error")
    assert "Level error (dB)" in experiment.printed
    for name in ("scores.csv", "summary.csv", "overall.csv", "speakers.csv", "differences.csv"):
        assert all(row["level_error"] for row in experiment.read_rows(name))
    assert (experiment.latest / "figures/curves-level_error.pdf").exists()
    best = min(experiment.read_rows("overall.csv"), key=lambda row: float(row["level_error"]))["method"]
    assert re.search(rf"\| {best} \|.*\*\* \|\n", (experiment.latest / "tables/results.md").read_text())


def test_ratio_is_summed_over_the_corpus(experiment, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from onevoice.metrics.registry import Ratio, metric\n"
        "@metric\ndef pooled(estimate):\n    return Ratio(1e6, len(estimate))"
    )
    experiment.methods = "noisy"
    experiment.run_pipeline("--set", "plugins=mine.py")
    lengths = [read_audio(path).shape[1] for path in experiment.corpus.glob("devel/isolated/*dB/*")]
    assert float(experiment.read_rows("overall.csv")[0]["pooled"]) == pytest.approx(1e6 / np.mean(lengths), abs=1e-3)


def test_comparison_names_what_differs_and_what_got_worse(experiment):
    experiment.run_pipeline("--name", "before", "--set", "paper=true")
    assert "mdp with paper" in experiment.printed
    experiment.run_pipeline("--compare", "before", "--set", "lsa.max_gain=0.05", "--speakers", "1")
    assert "Run before shares 4 of its 8 mixtures" in experiment.printed
    assert "lsa.max_gain was 1.0 and is 0.05" in experiment.printed
    section = (
        (experiment.latest / "report.html").read_text().partition('id="regressions"')[2].partition("</section>")[0]
    )
    assert section.count("lsa (run before)") + section.count("mdp (run before)") == section.count("<audio") > 0


def test_cap_enters_no_difference_or_ranking(completed_run):
    assert not any(row["sar_gain"] for row in completed_run.read_rows())
    assert [bool(row["sar"]) for row in completed_run.read_rows("differences.csv")] == [
        row["against"] != "noisy" for row in completed_run.read_rows("differences.csv")
    ]
    assert "**" not in (completed_run.latest / "tables/sar.md").read_text().splitlines()[4]


def test_embedded_recordings_equal_the_isolated_ones_and_take_context(experiment, completed_run):
    (experiment.corpus / "annotationFiles/devel").mkdir(parents=True)
    for directory in experiment.corpus.glob("devel/isolated/*dB"):
        parts, lines = [], []
        for path in sorted(directory.iterdir()):
            parts += [make_noise(20_000), read_audio(path)]
            lines += [
                f"{path.stem} {directory.name} {sum(x.shape[1] for x in parts[:-1])} {parts[-1].shape[1]} 0 0 0 0 0\n"
            ]
        write_wav(experiment.corpus / f"devel/embedded/{directory.name}.wav", np.hstack(parts))
        (experiment.corpus / f"annotationFiles/devel/{directory.name}_embeddedAnnotations16000.lst").write_text(
            "".join(lines)
        )
    (experiment.corpus / "devel/isolated/clean").rename(experiment.corpus / "devel/reverberated")
    shutil.rmtree(experiment.corpus / "devel/isolated")
    experiment.run_pipeline()
    assert experiment.read_tables() == completed_run.read_tables()
    experiment.run_pipeline("--set", "context_seconds=1")
    for row, isolated in zip(experiment.read_rows(), completed_run.read_rows(), strict=True):
        assert (row["sdr"] == isolated["sdr"]) == (row["method"] == "noisy") or row["method"] == "beamformer"
        assert float(row["sdr"]) == pytest.approx(float(isolated["sdr"]), abs=6)


def test_word_errors_are_counted_after_normalization():
    pytest.importorskip("transformers", reason="the wer extra is not installed")
    path, settings = list_utterances("ljspeech")[0], WerSettings("openai/whisper-tiny")
    try:
        errors, words = compute_wer(np.zeros(16_000, np.float32), 16_000, "Mr. Smith WON'T go.", settings)
    except InputError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    assert (errors, words) == (500, 5)  # mister smith will not go
    colour = {"b": "blue", "g": "green", "r": "red", "w": "white"}[path.stem[1]]
    assert (
        compute_wer(read_audio(path)[0], 16_000, colour, settings).numerator
        < compute_wer(read_audio(path)[0], 16_000, "xylophone", settings).numerator
    )
