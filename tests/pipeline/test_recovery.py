"""Whatever stops a run, repeating it gives the tables of an undisturbed one."""

import contextlib
import os
import random
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from command import get_error_line
from experiment import ROOT, Experiment, list_jobs

from onevoice.pipeline.cache import load_manifest

PLUGIN = """
import os, pathlib, time
from onevoice.enhancement.stage import method

@method
def mine(mixture):
    {}
    return mixture[0]
"""
MISSING_FEATURE = """
import errno, fcntl, os

def fail(*arguments, **options):
    raise OSError(errno.EOPNOTSUPP, os.strerror(errno.EOPNOTSUPP))

{} = fail
"""


def write_plugin(experiment, body):
    (experiment.directory.parent / "mine.py").write_text(PLUGIN.format(body))
    experiment.methods = "mine"
    return ["--set", "plugins=mine.py", "--speakers", "1"]


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.005)


def test_kill_9_at_twenty_random_moments(experiment, completed_run):
    rng = random.Random(0)
    shutil.rmtree(experiment.directory / "work")
    for attempt in range(20):
        before = len(experiment.list_manifests())
        if before == len(
            completed_run.list_manifests()
        ):  # then take some away again, and kill the next run as it publishes too
            for path in rng.sample(sorted(experiment.list_manifests()), 6):
                shutil.rmtree(path.parent)
        with experiment.start_run() as process:
            if attempt % 4:
                known = len(experiment.list_manifests())
                wait_until(lambda known=known: len(experiment.list_manifests()) > known, process)
            time.sleep(rng.uniform(0, 0.3 if attempt % 4 else 2))
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if attempt % 2 else os.kill)(process.pid, signal.SIGKILL)
            assert "onevoice:" not in process.communicate()[1]
        manifests = [load_manifest(path) for path in experiment.latest.glob(".manifests/*")]
        assert len(manifests) == 11
        assert all(manifest.matches_files(experiment.latest) for manifest in manifests)
    experiment.run_pipeline()
    assert experiment.read_tables() == completed_run.read_tables()


def test_second_run_is_rejected_and_ctrl_c_stops_the_first(experiment, completed_run):
    options = write_plugin(experiment, "pathlib.Path('started').touch(); time.sleep(600)")
    with experiment.start_run(*options) as process:
        try:
            wait_until((experiment.directory / "started").exists, process)
            assert "in use by another run" in get_error_line(experiment.try_run(*options))
        finally:
            os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert "failed" not in errors
    assert not list(experiment.directory.glob("work/mine/*/*"))
    assert experiment.read_tables() == completed_run.read_tables()


def test_sigterm_ends_the_workers(experiment):
    options = write_plugin(experiment, "pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(600)")
    with experiment.start_run(*options) as process:
        wait_until(lambda: (path := experiment.directory / "pid").exists() and path.read_text(), process)
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=20)[1]
    with pytest.raises(ProcessLookupError):
        os.kill(int((experiment.directory / "pid").read_text()), 0)
    assert experiment.run_pipeline(*write_plugin(experiment, "pass")) == list_jobs("mine score", "s1")


def test_run_ends_when_the_reader_of_its_output_does(experiment):
    arguments = experiment.build_arguments("--set", "stsa.decision_weight=0.9")
    command = shlex.join([sys.executable, "-m", "onevoice", *map(str, arguments)])
    before = experiment.latest.resolve()
    subprocess.run(f"{command} 2>&1 | true", shell=True, timeout=120, check=True)
    assert experiment.latest.resolve() != before


def test_cached_audio_that_is_damaged_in_place_is_rebuilt(experiment, completed_run):
    experiment.run_pipeline()
    path = min(experiment.latest.glob("stages/stsa/s2/6dB/*.wav"))
    content, status = path.read_bytes(), path.stat()
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.write(content[:1000] + bytes(1000))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert experiment.run_pipeline() == list_jobs("stsa score", "s2")
    assert (experiment.latest / "audio/stsa/6dB" / path.name).read_bytes() == content


def test_delayed_plugin_output_is_named(experiment):
    options = write_plugin(experiment, "return __import__('numpy').roll(mixture[0], 160)")
    assert "the output of mine has a delay: it is 160 samples" in get_error_line(experiment.try_run(*options))


def test_duplicate_stage_name_names_both_files(experiment):
    options = write_plugin(experiment, "pass")
    for name, owner in [("mine", "mine.py"), ("lsa", "postfilter/lsa.py")]:
        (experiment.directory.parent / "other.py").write_text(PLUGIN.format("pass").replace("mine", name))
        line = get_error_line(experiment.try_run(*options, "--set", "plugins=mine.py,other.py"))
        assert "other.py" in line
        assert owner in line


@pytest.mark.parametrize(("function", "cause"), [("os.symlink", "symbolic links"), ("fcntl.flock", "flock")])
def test_file_system_without_a_feature_is_named(experiment, tmp_path, function, cause):
    (tmp_path / "sitecustomize.py").write_text(MISSING_FEATURE.format(function))
    experiment.env["PYTHONPATH"] = str(tmp_path)
    assert cause in get_error_line(experiment.try_run())


def test_run_without_hard_links_or_a_writable_home(experiment, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(MISSING_FEATURE.format("os.link"))
    experiment.env |= {
        "PYTHONPATH": f"{tmp_path}:{ROOT}/src",
        "XDG_CACHE_HOME": str(tmp_path / "sitecustomize.py/cache"),
    }
    experiment.methods = "lsa"
    experiment.run_pipeline()
    assert [path.stat().st_nlink for path in experiment.latest.glob("audio/lsa/*/*")] == [1] * 8


def test_deleted_and_truncated_cache_files(experiment, completed_run):
    experiment.run_pipeline()
    min(experiment.latest.glob("stages/mdp/s1/6dB/*.npz")).unlink()
    for pattern in (
        "stages/stsa/s2/6dB/*.wav",
        "summary.csv",
        "../../../work/audio-metadata.json",
        "../../../work/plan.json",
    ):
        for path in sorted(experiment.latest.resolve().glob(pattern))[:1]:
            path.chmod(0o644)
            os.truncate(path, 100)
    (experiment.latest / "notes.txt").write_text("mine")
    assert "missing or damaged" in experiment.try_run("--dry-run").stdout
    assert list_jobs("mdp", "s1") | list_jobs("stsa", "s2") <= experiment.run_pipeline() <= list_jobs("mdp stsa score")
    assert experiment.read_tables() == completed_run.read_tables()
    assert min(path.stat().st_size for path in experiment.latest.glob("audio/*/*/*")) > 100
    assert (experiment.latest / "notes.txt").read_text() == "mine"


def test_writes_that_fail_as_on_a_full_disk(completed_run, small_corpus, tmp_path):
    experiment = Experiment(tmp_path / "run", small_corpus)
    command = [sys.executable, "-m", "onevoice", *map(str, experiment.build_arguments())]
    for max_bytes, position in [(300_000, "failed for speaker"), (1_000_000, "publishing to")]:

        def limit_file_size(max_bytes=max_bytes):
            resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

        result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True, check=False)
        assert result.returncode == 2
        assert position in result.stderr
        assert "Traceback" not in result.stderr
        assert not experiment.latest.exists()
    experiment.run_pipeline()
    assert experiment.read_tables() == completed_run.read_tables()


def test_failed_job_names_its_stage_speaker_file_and_log(experiment, completed_run):
    mixture = min(experiment.corpus.glob("devel/isolated/6dB/s1_*"))
    for body, cause in [
        ("1 / 0", "ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", "memory"),
        ("return mixture[0, 1:]", "samples"),
    ]:
        line = get_error_line(experiment.try_run(*write_plugin(experiment, body)))
        assert all(part in line for part in ("mine failed for speaker s1", str(mixture), cause))
        with open(line.partition("(log: ")[2].removesuffix(")")) as log:  # noqa: PTH123
            assert cause in log.read()
    assert experiment.read_tables() == completed_run.read_tables()


def test_job_fails_if_its_code_changes_during_the_run(experiment):
    options = write_plugin(experiment, "open(__file__, 'a').write('# edited')")
    assert "mine.py has changed since the run started" in get_error_line(experiment.try_run(*options))
