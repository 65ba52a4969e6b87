"""The workflow as a Snakemake user drives it: targets, flags and rules of their own."""

import shutil

import pandas as pd
import pytest
from command import assert_success, get_error_line
from experiment import ROOT, Experiment, list_jobs
from filelock import FileLock

from onevoice import enhance
from onevoice.enhancement.speaker import Speaker
from onevoice.io.audio import read_audio, write_wav

PLUGIN = """
import pathlib
from onevoice.enhancement.stage import method

@method
def mine(mixture):
    return mixture[0] * float(pathlib.Path("gain.txt").read_text())
"""


def read_state(directory):
    """Every entry of the cache and the results, with its modification time and size."""
    paths = [path for name in ("work", "results") for path in (directory / name).rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}


def test_targets_build_only_what_they_need(small_corpus, completed_run, tmp_path):
    experiment = Experiment(tmp_path, small_corpus)
    assert experiment.run_snakemake("results/latest/audio/wiener") == list_jobs("seat align wiener")
    assert [path.name for path in experiment.latest.glob("audio/*")] == ["wiener"]
    assert len(list(experiment.latest.glob("audio/wiener/*/*.wav"))) == 8
    assert "score/s1" in experiment.run_snakemake("results/latest/scores.csv")
    assert experiment.read_tables() == completed_run.read_tables()
    assert not (experiment.latest / "figures").exists()
    assert experiment.run_snakemake("results/latest/report.html") == set()
    assert (experiment.latest / "report.html").read_text().count("<audio") == 3
    assert "did you mean 'audio/lsa'" in experiment.try_snakemake("results/latest/audio/las").stderr


def test_own_rule_follows_the_latest_run_and_earlier_runs_stay_whole(experiment):
    experiment.run_pipeline()
    first, tables = experiment.latest.resolve(), experiment.read_tables()
    options = {"snakefile": ROOT / "examples/Snakefile"}
    best = max(experiment.read_rows("overall.csv"), key=lambda row: float(row["sdr"]))["method"]
    assert best != "noisy"
    for methods, expected in [("noisy", "noisy"), (experiment.methods, best)]:
        experiment.methods = methods
        experiment.run_snakemake("best.txt", **options)
        assert (experiment.directory / "best.txt").read_text() == expected
    assert (experiment.latest.resolve(), experiment.read_tables()) == (first, tables)
    assert "Nothing to be done" in experiment.try_snakemake("best.txt", **options).stderr


def test_inspection_changes_nothing_and_ignores_the_lock(experiment):
    min(experiment.latest.glob("stages/lsa/s1/6dB/*.npz")).unlink()
    with FileLock(experiment.directory / "work/lock"):
        before = read_state(experiment.directory)
        for flag, expected in [
            ("-n", "lsa (1 job)"),
            ("--dag", "digraph"),
            ("--rulegraph", '"wiener"'),
            ("--summary", "update pending"),
            ("--list-rules", "coherence postfilter"),
            ("--lint", "good condition"),
        ]:
            result = assert_success(experiment.try_snakemake(flag))
            assert expected in result.stdout + result.stderr
        assert read_state(experiment.directory) == before


def test_forced_plugin_changes_scores_and_audio_but_not_a_named_run(experiment):
    (experiment.directory.parent / "mine.py").write_text(PLUGIN)
    experiment.methods, options = "mine", ["--set", "plugins=mine.py"]

    def measure_results(run):
        return pd.read_csv(run / "scores.csv")["ssnr"].mean(), read_audio(min(run.glob("audio/mine/*/*"))).std()

    (experiment.directory / "gain.txt").write_text("1")
    experiment.run_pipeline(*options, "--name", "first")
    before = measure_results(experiment.latest)
    (experiment.directory / "gain.txt").write_text("0.5")
    assert experiment.run_pipeline(*options, "--", "--forcerun", "mine") == list_jobs("mine score")
    after = measure_results(experiment.latest)
    assert after[0] != before[0]
    assert after[1] == pytest.approx(before[1] / 2)
    assert measure_results(experiment.directory / "results/named/first") == before

    (experiment.directory / "gain.txt").write_text("1")
    assert experiment.run_pipeline(*options, "--", "--forcerun", "mine", "--until", "mine") == list_jobs("mine")
    assert experiment.run_pipeline(*options) == list_jobs("score")
    assert measure_results(experiment.latest) == before


def test_forceall_and_report(experiment):
    experiment.methods = "beamformer"
    assert experiment.run_snakemake("--forceall") == list_jobs("seat align beamformer score")
    benchmark = pd.read_csv(min(experiment.directory.glob("work/logs/align/*.tsv")), sep="\t")
    assert 30 < benchmark["max_rss"][0] < 1000
    experiment.run_snakemake("--report", experiment.directory / "snakemake.html")
    assert "overall.csv" in (experiment.directory / "snakemake.html").read_text()


def test_keep_going_finishes_the_independent_jobs(experiment):
    (experiment.directory.parent / "mine.py").write_text(PLUGIN)
    experiment.methods = "mine,lsa"
    result = experiment.try_run("--set", "plugins=mine.py", "--set", "lsa.max_gain=0.5", "--", "--keep-going")
    assert result.returncode == 2
    assert result.stderr.count("mine failed") == 2
    assert len(list(experiment.directory.glob("work/lsa/*/*"))) == 4


def test_configfile_paths_and_names_are_as_typed(experiment, tmp_path):
    names = {"s1": "010", "s2": "Ελένη " * 60}
    rows = [f"{names[f's{x}']},train,{path}" for x in (1, 2) for path in experiment.corpus.glob(f"train/*/id{x}/*")]
    rows += [f"{names[path.name[:2]]},devel,{path}" for path in experiment.corpus.glob("devel/isolated/6dB/*")]
    (tmp_path / "manifest.csv").write_text("\n".join(["speaker,role,path", *rows]), encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(f"corpus: manifest.csv\nspeakers: [010, {names['s2']}]\n", encoding="utf-8")
    experiment.corpus, experiment.methods = None, "beamformer"
    experiment.run_snakemake("--configfile", tmp_path / "mine.yaml")
    assert {row["speaker"] for row in experiment.read_rows()} == {name.strip() for name in names.values()}
    assert Speaker.load(experiment.latest / "speakers/010.npz").speech_seconds > 4
    (tmp_path / "mine.yaml").write_text("mdp: {gain_floor_db: -10}\nmdp: {gain_floor_db: -20}\n")
    assert "mine.yaml, line 2" in get_error_line(experiment.try_run("--config", tmp_path / "mine.yaml"))


def test_rule_that_disagrees_with_its_stage_is_rejected(experiment, tmp_path):
    shutil.copytree(ROOT / "workflow", tmp_path / "workflow")
    rules = tmp_path / "workflow/rules/enhancement.smk"
    rules.write_text(rules.read_text().replace('gmm=from_rule("gmm"),', ""))
    result = experiment.try_snakemake("-n", snakefile=shutil.copy(ROOT / "Snakefile", tmp_path))
    assert result.returncode
    assert "the rule mdp reads" in result.stderr


def test_long_mixture_is_processed_in_blocks_as_enhance_does(experiment):
    mixture, reference = (min(experiment.corpus.glob(f"devel/isolated/{name}/s1_*")) for name in ("6dB", "clean"))
    for path in experiment.corpus.glob("devel/isolated/*/*"):
        if path not in (mixture, reference):
            path.unlink()
    for path in (mixture, reference):
        write_wav(path, read_audio(path).take(range(125 * 16_000), axis=1, mode="wrap"))
    experiment.methods = "lsa"
    experiment.run_pipeline()
    estimate = read_audio(min(experiment.latest.glob("audio/lsa/*/*")))[0]
    assert estimate == pytest.approx(enhance(mixture, experiment.latest / "speakers/s1.npz", method="lsa"), abs=1e-5)
    assert len(list(experiment.latest.glob("stages/noise/s1/6dB/*.block-*.npz"))) == 5
    printed = assert_success(experiment.try_run("--", "-n", "--verbose", "--forcerun", "lsa"))
    assert "mem_mb=1064" in printed.stdout + printed.stderr
