"""Exactly the right jobs run after each kind of change, under real Snakemake."""

import os
import shutil
from pathlib import Path

import pytest
from command import assert_success, get_error_line, run_onevoice
from experiment import ROOT, list_jobs

from onevoice.io.audio import read_audio, write_wav

FROM_WIENER = "wiener noise lsa stsa mdp score"
FROM_ALIGN = f"align beamformer {FROM_WIENER}"


def test_irrelevant_changes_run_no_job(experiment, completed_run):
    assert experiment.run_pipeline() == set()  # though the corpus has been copied elsewhere
    assert experiment.read_tables() == completed_run.read_tables()
    first = experiment.latest.resolve()
    shutil.rmtree(experiment.directory / ".snakemake")
    for path in experiment.corpus.rglob("*.wav"):
        path.touch()
    assert experiment.run_pipeline("--set", "mdp.gain_floor_db=-2.5e1", "--set", "gmm.components='512'") == set()
    assert experiment.latest.resolve() == first
    assert "SDR (dB)" in experiment.printed


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("enrolment.max_minutes=0.1", f"seat gmm {FROM_ALIGN}"),
        ("align.search=unrestricted", FROM_ALIGN),
        ("stft.window_ms=64", f"gmm {FROM_WIENER}"),
        ("wiener.smoothing=0.8", FROM_WIENER),
        ("noise.noise_smoothing=0.9", "noise lsa stsa mdp score"),
        ("lsa.max_gain=0.5", "lsa mdp score"),
        ("stsa.decision_weight=0.9", "stsa score"),
        ("gmm.components=4", "gmm mdp score"),
    ],
)
def test_setting_reruns_its_stage_and_downstream_stages(experiment, completed_run, setting, rules):
    assert experiment.run_pipeline("--set", setting) == list_jobs(rules)
    assert experiment.read_tables() != completed_run.read_tables()


def test_setting_changed_back_only_publishes(experiment, completed_run):
    assert experiment.run_pipeline("--set", "mdp.gain_floor_db=-10") == list_jobs("mdp score")
    changed = [
        new["method"] for new, old in zip(experiment.read_rows(), completed_run.read_rows(), strict=True) if new != old
    ]
    assert changed == ["mdp"] * 8
    assert experiment.run_pipeline() == set()
    assert experiment.read_tables() == completed_run.read_tables()


def test_methods_added_and_removed(experiment):
    experiment.methods = "lsa,spatial"
    assert experiment.run_pipeline() == list_jobs("exemplars pretrained voice spatial score")
    assert {row["method"] for row in experiment.read_rows()} == {"lsa", "spatial"}
    assert {path.name for path in experiment.latest.glob("audio/*")} == {"lsa", "spatial"}


def replace_by_an_older_file_of_the_same_size(path):
    status = path.stat()
    write_wav(path, read_audio(path)[:, ::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - 10**12))
    assert path.stat().st_size == status.st_size


@pytest.mark.parametrize(
    ("pattern", "rules"),
    [
        ("devel/isolated/6dB/s1_*", f"noisy {FROM_ALIGN}"),
        ("devel/isolated/clean/s1_*", "score"),
        ("train/reverberated/id1/*", f"seat gmm {FROM_ALIGN}"),
    ],
)
def test_replaced_recording(completed_run, small_corpus, tmp_path, pattern, rules):
    link = tmp_path / "corpus"  # of files that the copied run has examined and remembers, until one is replaced
    shutil.copytree(small_corpus, link, copy_function=os.symlink)
    experiment = completed_run.copy_to(tmp_path / "run", link)
    assert_success(experiment.try_run("--dry-run"))
    path = min(link.glob(pattern))
    original = path.resolve()
    path.unlink()
    replace_by_an_older_file_of_the_same_size(Path(shutil.copy2(original, path)))
    assert f"{path} has changed" in assert_success(experiment.try_run("--dry-run")).stdout
    assert experiment.run_pipeline() == list_jobs(rules, "s1")


def test_recordings_and_speakers_added_and_removed(experiment):
    corpus = experiment.corpus
    shutil.copytree(corpus / "train/reverberated/id2", corpus / "train/reverberated/id3")
    for path in list(corpus.glob("devel/isolated/*/s2_*")):
        path.rename(path.with_name(path.name.replace("s2", "s3")))
    assert experiment.run_pipeline() == list_jobs(f"seat gmm noisy {FROM_ALIGN}", "s3")
    assert {row["speaker"] for row in experiment.read_rows()} == {"s1", "s3"}
    min(corpus.glob("devel/isolated/6dB/s1_*")).unlink()
    assert experiment.run_pipeline() == list_jobs(f"noisy {FROM_ALIGN}", "s1")
    assert len(experiment.read_rows()) == len(list(experiment.latest.glob("audio/*/*/*.wav"))) == 7 * 6


def test_edited_code(experiment, tmp_path):
    package = shutil.copytree(ROOT / "src", tmp_path / "clone/src") / "onevoice"
    for name in ("workflow", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name)
    shutil.copy(ROOT / "Snakefile", tmp_path / "clone")
    experiment.env["PYTHONPATH"] = str(package.parent)

    def edit_source(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new))

    edit_source("report/tables.py", '"Mean"', '"Average"')
    assert experiment.run_pipeline() == set()
    assert "Average" in experiment.printed
    edit_source("enhancement/postfilter/beamformer.py", "(left + right) / 2", "left")
    assert experiment.run_pipeline() == list_jobs("beamformer score")
    assert all(abs(float(row["sdr_gain"])) < 0.01 for row in experiment.read_rows() if row["method"] == "beamformer")
    edit_source("enhancement/postfilter/mmse.py", "TABLE_STEPS = 256", "TABLE_STEPS = 128")  # a helper of two stages
    assert "the code in onevoice/enhancement/postfilter/mmse.py has changed" in experiment.try_run("-n").stdout
    assert experiment.run_pipeline() == list_jobs("lsa stsa mdp score")


def test_edited_file_in_a_directory_that_a_setting_names(experiment, tmp_path):
    (tmp_path / "weights/inner").mkdir(parents=True)
    (tmp_path / "weights/inner/gain.txt").write_text("1")
    (tmp_path / "mine.py").write_text(
        (ROOT / "examples/subtraction.py")
        .read_text()
        .replace("    strength:", "    weights: str = setting('', '')\n    strength:")
    )
    experiment.methods, options = (
        "subtraction",
        ["--set", "plugins=mine.py", "--set", f"subtraction.weights={tmp_path}/weights"],
    )
    experiment.run_pipeline(*options)
    (tmp_path / "weights/inner/gain.txt").write_text("2")
    assert experiment.run_pipeline(*options) == list_jobs("subtraction score")


def test_upgraded_library(experiment, tmp_path):
    (tmp_path / "site/numba-99.0.dist-info").mkdir(parents=True)
    (tmp_path / "site/numba-99.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: numba\nVersion: 99.0\n")
    experiment.env["PYTHONPATH"] = str(tmp_path / "site")
    assert "to 99.0" in experiment.try_run("--dry-run").stdout
    assert experiment.run_pipeline() == list_jobs(f"gmm {FROM_WIENER}")  # the others use no numba


def test_dry_run_rejects_an_invalid_core_count(tmp_path):
    line = get_error_line(run_onevoice("run", "--workdir", tmp_path, "--cores", "0", "--dry-run"))
    assert "--cores must be an integer >= 1" in line


def test_dry_run_says_why_and_changes_nothing(experiment):
    before = experiment.list_manifests(), experiment.latest.resolve()
    printed = assert_success(experiment.try_run("--set", "gmm.components=4", "--", "-n")).stdout
    assert "gmm (2 jobs)\n    gmm.components has changed from 512 to 4\n  mdp (2 jobs)\n    it follows gmm" in printed
    without_snakemake = assert_success(experiment.try_run("--set", "gmm.components=4", "--dry-run")).stdout
    assert " jobs would run:" in without_snakemake and without_snakemake in printed
    assert (experiment.list_manifests(), experiment.latest.resolve()) == before
