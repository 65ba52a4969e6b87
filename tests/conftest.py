import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from command import assert_success, run_onevoice
from experiment import Experiment
from filelock import FileLock
from speech import load_utterance, make_noise, write_small_corpus

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real recordings in ../shared/data are absent")
    return SHARED / "data"


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """`build_once(name, build_files)` returns a path that `build_files(path)` has filled, once for all workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get_or_build(name, build_files):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                build_files(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return get_or_build


def build_real_corpus(name, build_once):
    """Built afresh, unless ONEVOICE_CORPORA names a directory that holds it."""
    if "ONEVOICE_CORPORA" in os.environ:
        return Path(os.environ["ONEVOICE_CORPORA"]) / name
    tool = SHARED / "tools/make_corpus.py"
    return build_once(name, lambda path: subprocess.run([sys.executable, tool, name, path], check=True))


@pytest.fixture(scope="session")
def lounge(shared_data, build_once):
    return build_real_corpus("lounge", build_once)


@pytest.fixture(scope="session")
def phrases(shared_data, build_once):
    return build_real_corpus("phrases", build_once)


@pytest.fixture(scope="session")
def small_corpus(build_once):
    """Shared by all tests, so never to be changed."""
    return build_once("small-corpus", write_small_corpus)


@pytest.fixture
def corpus(small_corpus, tmp_path):
    """A copy to change."""
    return shutil.copytree(small_corpus, tmp_path / "my corpus")


@pytest.fixture(scope="session")
def completed_run(build_once, small_corpus):
    """The paper's methods, run on the small corpus. Shared by all tests, so never to be changed."""
    return Experiment(
        build_once("finished", lambda directory: Experiment(directory, small_corpus).run_pipeline()), small_corpus
    )


@pytest.fixture
def experiment(completed_run, corpus, tmp_path):
    """A copy of that run and of its corpus, to go on from."""
    return completed_run.copy_to(tmp_path / "my experiment", corpus)


@pytest.fixture(scope="session")
def speakers(build_once):
    """A directory with john.npz and ljspeech.npz."""

    def build_files(directory):
        for voice in ("john", "ljspeech"):
            clean = directory.parent / f"{voice}-clean.flac"
            soundfile.write(clean, load_utterance(voice, 20, 30).T, 16_000)
            assert_success(run_onevoice("enrol", clean, "-o", directory / f"{voice}.npz"))

    return build_once("speakers", build_files)


@pytest.fixture(scope="session")
def john(speakers):
    return speakers / "john.npz"


@pytest.fixture(scope="session")
def example():
    """John's voice and the mixture at 0 dB, as `(samples, 2)`."""
    target = load_utterance("john", 0)
    return target.T, (target + make_noise(target.shape[1])).T
