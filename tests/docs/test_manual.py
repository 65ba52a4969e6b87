"""The manual's `sh` and `python` blocks run as they are written, on small files with the names that it uses."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import soundfile
from command import assert_success, run_onevoice
from experiment import ROOT
from speech import load_utterance, make_noise

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_page(page, directory):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    assert blocks
    for language, block in blocks:
        if language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=directory, check=True)
        for arguments in re.findall(r"^onevoice (.*)", block, re.M) if language == "sh" else ():
            assert_success(run_onevoice(*shlex.split(arguments, comments=True), cwd=directory))


@pytest.fixture
def directory(tmp_path, small_corpus):
    voice = load_utterance("john", 0)
    (tmp_path / "clean").mkdir()
    for name, samples in {
        "clean/1": load_utterance("john", 1, 6),
        "close-mic": voice,
        "party": voice + make_noise(voice.shape[1]),
    }.items():
        soundfile.write(tmp_path / f"{name}.wav", samples.T, 16_000)
    (tmp_path / "PCCdata16kHz").symlink_to(small_corpus)
    (tmp_path / "config.yaml").write_text("corpus: PCCdata16kHz\nmethods: [lsa, mdp]\nspeakers: [1]\n")
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/recordings.md", "docs/python.md"])
def test_own_recordings(page, directory):
    run_page(page, directory)
    assert (directory / "anna.npz").exists()


def test_experiments(directory):
    shutil.copytree(ROOT / "examples", directory / "examples")
    (directory / "config.yaml").write_text("corpus: PCCdata16kHz\nspeakers: [1]\n")
    run_page("docs/experiments.md", directory)
    assert "subtraction" in (directory / "results/latest/scores.csv").read_text()


def test_verification(directory):
    rows = ["speaker,phrase,path"]
    for name, voice in {"anna": "john", "ben": "ljspeech", "cleo": "cori"}.items():
        phrase = load_utterance(voice, 0)
        for utterance in range(3):
            soundfile.write(
                directory / f"{name}{utterance}.wav", (phrase + 0.01 * make_noise(phrase.shape[1], utterance)).T, 16_000
            )
            rows.append(f"{name},open sesame,{name}{utterance}.wav")
    for name in ("enrol.csv", "trials.csv"):
        (directory / name).write_text("\n".join(rows))
    shutil.copy(directory / "close-mic.wav", directory / "door.wav")
    assert_success(run_onevoice("enrol", "clean", "-o", "speakers/anna.npz", cwd=directory))
    run_page("docs/verification.md", directory)
    assert len((directory / "scores.csv").read_text().splitlines()) == len(rows)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
