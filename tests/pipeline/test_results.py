"""What a run leaves in results/latest."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import scipy.stats
import soundfile
from command import assert_success, get_error_line, run_onevoice
from experiment import PAPER, ROOT, Experiment, list_jobs

from onevoice import enhance, enrol, score
from onevoice.dsp.resampling import resample_audio
from onevoice.io.audio import read_audio, write_wav
from onevoice.metrics.specs import METRICS
from onevoice.pipeline.config_text import render_default_config, render_schema


def test_scores_have_a_row_for_each_method_and_mixture(completed_run):
    rows = completed_run.read_rows()
    names = ["split", "speaker", "utterance", "condition", "snr_db", "method", "variant"]
    assert list(rows[0]) == [*names, *METRICS, *(f"{metric}_gain" for metric in METRICS)]
    assert len(rows) == len({(row["method"], row["condition"], row["utterance"]) for row in rows}) == 6 * 8
    for row in rows[::7]:
        name, isolated = f"{row['utterance']}.wav", completed_run.corpus / "devel/isolated"
        estimate = completed_run.latest / "audio" / row["method"] / row["condition"] / name
        expected = score(estimate, isolated / "clean" / name, isolated / row["condition"] / name)
        assert {key: float(row[key] or "nan") for key in expected} == pytest.approx(expected, abs=1e-3, nan_ok=True)


def test_summary_has_students_intervals(completed_run):
    for summary in completed_run.read_rows("summary.csv"):
        same = (
            row for row in completed_run.read_rows() if all(row[key] == summary[key] for key in ("method", "condition"))
        )
        values = [float(row["sdr"]) for row in same]
        interval = scipy.stats.ttest_1samp(values, 0).confidence_interval()
        assert float(summary["sdr"]) + float(summary["sdr_ci95"]) == pytest.approx(interval.high, abs=1e-3)
        assert (summary["n"], summary["n_silent"]) == ("4", "0")


def test_differences_are_paired_by_sentence(completed_run):
    by_sentence = {}
    for row in completed_run.read_rows():
        sign = {"mdp": 1, "lsa": -1}.get(row["method"], 0)
        by_sentence[row["utterance"]] = by_sentence.get(row["utterance"], 0) + sign * float(row["sir"]) / 2
    interval = scipy.stats.ttest_1samp(list(by_sentence.values()), 0).confidence_interval()
    rows = completed_run.read_rows("differences.csv")
    (row,) = (row for row in rows if (row["method"], row["against"], row["condition"]) == ("mdp", "lsa", "all"))
    assert float(row["sir"]) - float(row["sir_ci95"]) == pytest.approx(interval.low, abs=1e-3)


def test_audio_is_linked_read_only_and_intermediates_open_in_one_line(completed_run):
    assert not completed_run.latest.readlink().is_absolute()
    result = min(completed_run.latest.glob("audio/mdp/6dB/*"))
    assert result.samefile(completed_run.latest / "stages/mdp/s1/6dB" / result.name)
    assert not result.stat().st_mode & 0o222
    stages = {name: completed_run.latest / f"stages/{name}/s1/6dB/{result.stem}" for name in ("align", "noise", "mdp")}
    assert read_audio(stages["align"].with_suffix(".wav")).shape == (2, soundfile.info(result).frames)
    assert abs(np.load(f"{stages['align']}.npz")["delay"]) < 2
    assert (
        np.load(f"{stages['noise']}.npz")["amplitude"].shape
        == np.load(f"{stages['mdp']}.npz")["nonstationary_noise"].shape
    )


def test_pipeline_and_enhance_give_the_same_samples(experiment):
    experiment.methods = None
    experiment.run_pipeline("--speakers", "1")
    mixture = min(experiment.corpus.glob("devel/isolated/m6dB/s1_*"))
    for speaker in (experiment.latest / "speakers/s1.npz", enrol(experiment.corpus / "train/reverberated/id1")):
        for method in (*PAPER.split(","), "spatial"):
            published = read_audio(experiment.latest / "audio" / method / "m6dB" / mixture.name)[0]
            np.testing.assert_array_equal(enhance(mixture, speaker, method=method), published)


def test_plain_snakemake_on_one_core_gives_the_same_tables(completed_run, tmp_path):
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--directory", tmp_path, "--config"]
    command += [f"corpus={completed_run.corpus}", f"methods={PAPER}", "mdp={gain_floor_db: -25}"]
    result = assert_success(subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False))
    assert Experiment(tmp_path, None).read_tables() == completed_run.read_tables()
    assert "SIR (dB)" in result.stdout
    assert "Running" in result.stderr


def test_resolved_configuration_repeats_the_run(completed_run, tmp_path):
    copy = completed_run.copy_to(tmp_path / "copy")
    copy.corpus = copy.methods = None
    assert copy.run_pipeline("--config", completed_run.latest / "config.yaml") == set()
    assert copy.latest.readlink() == completed_run.latest.readlink()


def test_silence_and_a_split_without_references(experiment):
    corpus = experiment.corpus
    shutil.copytree(corpus / "devel/isolated/6dB", corpus / "test/isolated/6dB")
    silent = min(corpus.glob("devel/isolated/6dB/s1_*"))
    write_wav(silent, 0 * read_audio(silent))
    for path in sorted(corpus.glob("train/reverberated/id2/*"))[1:]:
        path.unlink()
    before = {path: path.stat().st_mtime_ns for path in corpus.rglob("*")}
    experiment.methods = "mdp"
    experiment.run_pipeline("--splits", "devel,test")
    assert [(row["split"], row["utterance"]) for row in experiment.read_rows() if not row["sdr"]][:1] == [
        ("devel", silent.stem)
    ]
    counts = {
        (row["split"], row["condition"]): (row["n"], row["n_silent"]) for row in experiment.read_rows("summary.csv")
    }
    assert counts == {("devel", "m6dB"): ("4", "0"), ("devel", "6dB"): ("3", "1"), ("test", "6dB"): ("0", "0")}
    assert len(list(experiment.latest.glob("test/audio/mdp/6dB/*.wav"))) == 4
    assert "not scored" in experiment.printed
    assert {path: path.stat().st_mtime_ns for path in corpus.rglob("*")} == before


def test_manifest_with_clashing_stems_and_hostile_names(small_corpus, tmp_path):
    lines = ["speaker,role,path,reference,condition"]
    for number, name in enumerate(("=A1", "../b {x}"), 1):
        lines += [f"{name},train,{path}" for path in small_corpus.glob(f"train/reverberated/id{number}/*")]
        for directory, source in (("noisy", "6dB"), ("clean", "clean")):
            (tmp_path / f"{directory}{number}").mkdir()
            samples = read_audio(min(small_corpus.glob(f"devel/isolated/{source}/s{number}_*")))
            soundfile.write(
                tmp_path / f"{directory}{number}/take.flac", resample_audio(samples, 16_000, 44_100)[0], 44_100
            )
        lines.append(f"{name},devel,noisy{number}/take.flac,clean{number}/take.flac,../$x_1$")
    (tmp_path / "list.csv").write_text("\n".join(lines))
    experiment = Experiment(tmp_path / "run", tmp_path / "list.csv", "noisy")
    experiment.run_pipeline()
    assert {(row["speaker"], row["condition"]) for row in experiment.read_rows()} == {
        ("'=A1", "../$x_1$"),
        ("../b {x}", "../$x_1$"),
    }
    at_16_khz = [score(*(min(small_corpus.glob(f"*/*/{x}/s{n}_*")) for x in ("6dB", "clean")))["sdr"] for n in (2, 1)]
    assert [float(row["sdr"]) for row in experiment.read_rows()] == pytest.approx(at_16_khz, abs=0.5)
    assert sorted(path.name for path in experiment.latest.glob("audio/noisy/%2E.%2F$x_1$/*")) == [
        "%2E.%2Fb {x}_take.wav",
        "=A1_take.wav",
    ]


def test_all_errors_are_reported_together_before_any_work(corpus, tmp_path):
    broken = min(corpus.glob("devel/isolated/6dB/*"))
    broken.write_text("not audio")
    experiment = Experiment(tmp_path / "run", corpus, "mpd")
    changes = [
        "mdp.gain_flor_db=1",
        "gmm.components=0",
        "stft.shift_ms=30",
        "sweep.lsa.max_gain=1,x",
        "wienr.smoothing=0",
    ]
    result = experiment.try_run(*(f"--set={change}" for change in changes), "--compare", "old")
    causes = ["'mdp.gain_floor_db'?", "gmm.components: must be", "shift_ms (30)", "lsa.max_gain: must be"]
    causes += ["'wiener.smoothing'?", "'mdp'?", str(broken), "no run is named 'old'"]
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == len(causes)
    assert [cause for cause in causes if cause not in result.stderr] == []
    assert not experiment.list_manifests()


def test_working_directory_in_the_corpus_is_rejected(corpus):
    assert "never written to" in get_error_line(
        run_onevoice("run", "--corpus", corpus, "--workdir", corpus / "devel/here")
    )
    assert not (corpus / "devel/here").exists()


def test_init_writes_the_committed_configuration_and_a_run_reads_it(experiment):
    assert (ROOT / "config.yaml").read_text() == render_default_config(), "run tools/write_config.py"
    assert (ROOT / "workflow/config.schema.json").read_text() == render_schema(), "run tools/write_config.py"
    assert_success(run_onevoice("init", cwd=experiment.directory))
    config = experiment.directory / "config.yaml"
    text = (
        config.read_text()
        .replace("corpus: null", "corpus: ../my corpus")
        .replace("gain_floor_db: -25.0", "gain_floor_db: -1e1")
    )
    config.write_text(text, encoding="utf-8-sig")
    assert "already exists" in get_error_line(run_onevoice("init", cwd=experiment.directory))
    experiment.corpus = None
    assert experiment.run_pipeline() == list_jobs("mdp score")


def test_paper_on_real_recordings(lounge, tmp_path):
    experiment = Experiment(tmp_path / "run", lounge, "lsa,mdp")
    experiment.run_pipeline()
    means = {row["method"]: row for row in experiment.read_rows("overall.csv")}
    lowest = {
        row["method"]: float(row["sdr"]) for row in experiment.read_rows("summary.csv") if row["condition"] == "m6dB"
    }
    assert float(means["mdp"]["sdr"]) >= 5
    assert float(means["mdp"]["sir"]) >= max(11, float(means["lsa"]["sir"]))
    assert lowest["mdp"] > lowest["lsa"]
    shutil.rmtree(experiment.directory)
