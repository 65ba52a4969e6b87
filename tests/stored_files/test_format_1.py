"""Files that release 0.1.0 (commit f32768d) wrote, with the results that it computed from them.

The audio is the demo's synthetic speech. The network was trained for 60 steps, and its weights were rounded.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import assert_success, run_onevoice
from experiment import Experiment
from speech import load_utterance

from onevoice import InputError, Speaker, Verifier, enhance, identify, score, score_trials
from onevoice.enhancement.speaker import FORMAT_2_ARRAYS, SPEAKER_ARRAYS

FILES = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FILES / "expected.json").read_text())


def measure_sdr(speaker, **options):
    estimate = enhance(FILES / "mixture.flac", speaker, **options)
    return score(estimate, FILES / "reference.flac", rate=16_000)["sdr"]


@pytest.mark.parametrize("method", ["lsa", "mdp"])
def test_speaker_file_gives_the_stored_sdr(method):
    assert measure_sdr(FILES / "speaker.npz", method=method) == pytest.approx(EXPECTED["sdr"][method], abs=0.05)


@pytest.mark.parametrize("dropped", [(), ("gmm", "seat")], ids=["from enrol", "from a run of spatial alone"])
def test_migrated_speaker_file_does_at_least_as_well_with_the_default_method(dropped, tmp_path):
    arrays = {name: x for name, x in np.load(FILES / "speaker.npz").items() if not name.startswith(dropped)}
    np.savez(tmp_path / "old.npz", **arrays)
    Speaker.load(tmp_path / "old.npz").save(tmp_path / "new.npz")
    assert measure_sdr(tmp_path / "old.npz") == measure_sdr(tmp_path / "new.npz") > EXPECTED["sdr"]["spatial"]


def test_network_file_gives_the_stored_sdr():
    pytest.importorskip("torch", reason="the neural extra is not installed")
    sdr = measure_sdr(FILES / "speaker.npz", network=FILES / "network.npz")
    assert sdr == pytest.approx(EXPECTED["sdr"]["neural"], abs=0.05)


def test_speaker_file_is_identified(speakers):
    best = identify(FILES / "reference.flac", [speakers / "ljspeech.npz", FILES / "speaker.npz"])[0]
    assert (best.name, best.accepted) == ("John", True)
    assert not identify(load_utterance("cori", 0, 2).T, FILES / "speaker.npz", 16_000)[0].accepted


@pytest.mark.parametrize("system", ["fusion", "uc", "bsln-cln"])
def test_verifier_file_gives_the_stored_scores(system, tmp_path):
    trials = [(name, "any", FILES / "reference.flac") for name in ("john", "ljspeech", "cori")]
    Verifier.load(FILES / f"verifier-{system}.npz").save(tmp_path / "saved.npz")
    expected = np.array(EXPECTED["scores"][system]) - 0.1 * (
        system == "fusion"
    )  # its threshold is now that much higher
    for path in (FILES / f"verifier-{system}.npz", tmp_path / "saved.npz"):
        assert score_trials(path, trials) == pytest.approx(expected, abs=2e-3)


def test_new_speaker_file_has_exactly_the_tabulated_arrays(john):
    assert set(np.load(john)) - {"kind", "format_version", "header"} == {*SPEAKER_ARRAYS, *FORMAT_2_ARRAYS}


@pytest.mark.parametrize(
    ("name", "cls", "array"),
    [("speaker.npz", Speaker, "gmm.means"), ("verifier-fusion.npz", Verifier, "scorer.templates.directions")],
)
@pytest.mark.parametrize("cause", ["is missing", "has shape", "not finite"])
def test_damaged_array_is_named(name, cls, array, cause, tmp_path):
    arrays = dict(np.load(FILES / name))
    values = arrays.pop(array)
    arrays |= {"is missing": {}, "has shape": {array: values[0]}, "not finite": {array: values * np.nan}}[cause]
    np.savez(tmp_path / name, **arrays)
    with pytest.raises(InputError, match=f"{name}: .*damaged.*'{array}'.*{cause}"):
        cls.load(tmp_path / name)


def test_named_run_is_compared_and_survives_pruning(tmp_path):
    subprocess.run(["tar", "-xf", FILES / "named-run.tar.xz", "-C", tmp_path], check=True)
    experiment = Experiment(tmp_path / "run", tmp_path / "corpus", "beamformer")
    stored_rows, stored_directories = experiment.read_rows(), experiment.list_manifests()
    experiment.run_pipeline("--compare", "baseline")
    rows = [row for row in experiment.read_rows("overall.csv") if row["run"] == "baseline"]
    assert [row["variant"] for row in rows] == list(dict.fromkeys(row["variant"] for row in stored_rows))
    assert [row["align.radius_samples"] for row in rows] == ["1.0", "1.0", "2.0", "4.0"]
    assert "beamformer with wide (run baseline)" in experiment.printed
    (difference,) = (row for row in experiment.read_rows("differences.csv") if row["condition"] == "all")
    assert (difference["n"], float(difference["sdr"])) == ("2", pytest.approx(0, abs=0.01))

    assert_success(run_onevoice("prune", "--runs", cwd=experiment.directory))
    assert stored_directories.keys() <= experiment.list_manifests().keys()
    (experiment.directory / "results/named/baseline").unlink()
    assert_success(run_onevoice("prune", "--runs", cwd=experiment.directory))
    assert not stored_directories.keys() & experiment.list_manifests().keys()
