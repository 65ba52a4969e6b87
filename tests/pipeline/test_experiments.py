"""Variants, sweeps, kept runs, other systems, plug-ins, keywords, verification and pruning."""

import shutil

import numpy as np
import pytest
from command import assert_success, get_error_line, run_onevoice
from experiment import ROOT, Experiment, list_jobs
from speech import list_utterances

from onevoice.io.audio import read_audio, write_wav

SWEEP = ["--set", "sweep.mdp.gain_floor_db=[-25,-10]", "--set", "sweep.gmm.components=4,512"]


def select_sdrs(rows, method="mdp", variant="default"):
    return [row["sdr"] for row in rows if (row["method"], row["variant"]) == (method, variant)]


def test_sweep_shares_stages_keeps_only_scores_and_agrees_with_variants(experiment):
    assert experiment.run_pipeline(*SWEEP) == list_jobs("gmm score")
    swept = experiment.read_rows()
    points = {(row["mdp.gain_floor_db"], row["gmm.components"]) for row in swept if row["variant"] != "default"}
    assert points == {(floor, size) for floor in ("-25.0", "-10.0") for size in ("4", "512")}
    assert len(swept) == (6 + 4) * 8
    assert select_sdrs(swept, variant="mdp.gain_floor_db=-25,gmm.components=512") == select_sdrs(swept)
    assert not (experiment.latest / "variants").exists()
    assert (experiment.latest / "figures/sweep-mdp-sdr.pdf").read_bytes().startswith(b"%PDF")

    variant = "variants.gentle={mdp.gain_floor_db: -10, gmm: {components: 4}}"
    assert experiment.run_pipeline("--set", variant) == list_jobs("mdp score")
    assert select_sdrs(experiment.read_rows(), variant="gentle") == select_sdrs(
        swept, variant="mdp.gain_floor_db=-10,gmm.components=4"
    )
    assert len(list(experiment.latest.glob("variants/gentle/audio/*/*/*.wav"))) == 8


def test_named_runs_are_compared_and_survive_pruning(experiment):
    experiment.run_pipeline("--name", "last week")
    kept = experiment.read_tables()
    assert "keeps another run" in get_error_line(experiment.try_run("--name", "last week", "--set", "lsa.max_gain=0.5"))
    experiment.run_pipeline("--set", "mdp.gain_floor_db=-5")
    experiment.run_pipeline("--set", "mdp.gain_floor_db=-10", "--compare", "last week")
    assert "mdp (run last week)" in experiment.printed
    assert len(experiment.read_rows()) == 6 * 8
    against = {
        row["against"]: float(row["sir"])
        for row in experiment.read_rows("differences.csv")
        if row["condition"] == "all"
    }
    assert against["lsa (run last week)"] == 0 > against["mdp (run last week)"]

    user_files = [directory.parent / "notes.txt" for directory in experiment.list_manifests()]
    user_files.append(experiment.directory / "work/mine/data/0123456789abcdef/a.wav")
    for path in user_files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    before = experiment.list_manifests()
    assert "Would free" in assert_success(run_onevoice("prune", "--workdir", experiment.directory, "--dry-run")).stdout
    assert experiment.list_manifests() == before
    runs = set(experiment.directory.glob("results/runs/*"))
    assert_success(run_onevoice("prune", cwd=experiment.directory))
    assert sorted(path.parts[-4] for path in before.keys() - experiment.list_manifests()) == [
        "mdp",
        "mdp",
        "score",
        "score",
    ]
    assert all(path.exists() for path in (*user_files, *runs))
    assert_success(run_onevoice("prune", "--runs", cwd=experiment.directory))
    assert len(list(experiment.directory.glob("results/runs/*"))) == 2
    assert experiment.run_pipeline() == set()
    assert experiment.read_tables() == kept


def test_prune_rejects_a_wrong_directory(tmp_path):
    (tmp_path / "work/a/b/0123456789abcdef").mkdir(parents=True)
    assert "no working directory" in get_error_line(run_onevoice("prune", cwd=tmp_path))
    assert [path.name for path in tmp_path.glob("work/*")] == ["a"]


def test_another_system_is_scored_and_its_errors_are_named(experiment, tmp_path):
    theirs = shutil.copytree(experiment.latest / "audio/lsa", tmp_path / "theirs", copy_function=shutil.copyfile)
    option = ["--set", f"systems.other={theirs}"]
    assert experiment.run_pipeline(*option) == list_jobs("system score")
    assert select_sdrs(experiment.read_rows(), "other") == select_sdrs(experiment.read_rows(), "lsa")

    missing, short, late = sorted(theirs.glob("6dB/*"))[:3]
    write_wav(late, np.roll(read_audio(late), 256))
    assert f"{late}: has a delay: it is 256 samples" in experiment.try_run(*option).stderr
    missing.unlink()
    write_wav(short, read_audio(short)[:, :-100])
    first, second = experiment.try_run(*option).stderr.splitlines()
    assert f"{missing}: is missing" in first
    assert f"{short}: its length" in second


def test_documented_plugin_gets_caching_scores_and_the_report(experiment, tmp_path):
    plugin = tmp_path / "subtraction.py"
    plugin.write_text((ROOT / "examples/subtraction.py").read_text())
    assert plugin.read_text() in (ROOT / "docs/experiments.md").read_text()
    experiment.methods = "lsa,subtraction"
    option = ["--set", "plugins=subtraction.py"]
    assert experiment.run_pipeline(*option) == list_jobs("subtraction score")
    assert float(experiment.read_rows("overall.csv")[-1]["sdr_gain"]) > 1
    assert "subtraction" in (experiment.latest / "tables/sdr.tex").read_text()
    assert experiment.run_pipeline(*option) == set()
    plugin.write_text(plugin.read_text().replace("0.01", "0.02"))
    assert experiment.run_pipeline(*option) == list_jobs("subtraction score")


def test_keyword_accuracy_includes_the_clean_references(experiment):
    pytest.importorskip("pocketsphinx", reason="the asr extra is not installed")
    experiment.methods = "noisy"
    assert experiment.run_pipeline("--set", "keywords=true") == list_jobs("keywords score")
    accuracy = {row["method"]: float(row["keywords"]) for row in experiment.read_rows("overall.csv")}
    assert accuracy["reference"] > accuracy["noisy"]
    assert {row["method"] for row in experiment.read_rows()} == {"noisy"}


def test_trained_network_is_a_cached_stage_that_enhance_takes(experiment, tmp_path):
    pytest.importorskip("torch", reason="the neural extra is not installed")
    experiment.methods = "neural"
    assert "network/all" in experiment.run_pipeline("--set", "network.steps=2")
    mixture = min(experiment.corpus.glob("devel/isolated/6dB/s1_*"))
    models = ["--speaker", experiment.latest / "speakers/s1.npz", "--network", experiment.latest / "network.npz"]
    assert_success(run_onevoice("enhance", mixture, *models, "-o", tmp_path / "out.wav"))
    published = read_audio(experiment.latest / "audio/neural/6dB" / mixture.name)
    np.testing.assert_allclose(read_audio(tmp_path / "out.wav"), published, atol=1e-6)
    write_wav(mixture, read_audio(mixture) / 2)  # nothing under devel/ reaches the training
    assert "network (1 job)" not in experiment.try_run("--set", "network.steps=2", "--dry-run").stdout


def test_verification_is_a_cached_branch_that_never_sees_labels(tmp_path):
    voices = ("john", "ljspeech", "cori")
    utterances = [f"{voice},any,{path}" for voice in voices for path in list_utterances(voice)[:4]]
    trials = [
        f"{claim},any,{path},room {index % 2},{'target' if claim == voice else 'nontarget'}"
        for claim in voices
        for voice in voices
        for index, path in enumerate(list_utterances(voice)[4:8])
    ]
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/enrol.csv").write_text("\n".join(["speaker,phrase,path", *utterances]))
    (tmp_path / "lists/trials.csv").write_text("\n".join(["speaker,phrase,path,condition,label", *trials]))
    experiment = Experiment(tmp_path / "run", tmp_path / "lists", None)
    option = ["--set", "verification={systems: [bsln-cln, uc], training_noises: narrow}"]
    assert experiment.run_pipeline(*option) == list_jobs("verifier trials", "all")
    assert "uc-narrow" in experiment.printed
    assert len(list(experiment.latest.glob("figures/det-*.pdf"))) == 3
    rates = [float(row["eer"]) for row in experiment.read_rows("verification/summary.csv")]
    assert max(rates) < 0.3

    verifier = experiment.latest / "verification/uc-narrow.npz"
    assert_success(run_onevoice("verifier", "score", verifier, "lists/trials.csv", "-o", "scores.csv", cwd=tmp_path))
    assert (tmp_path / "scores.csv").read_text() == (
        experiment.latest / "verification/uc-narrow-scores.csv"
    ).read_text()
    swapped = [row.replace(",target", ",no").replace("nontarget", "yes") for row in trials]
    (tmp_path / "lists/trials.csv").write_text("\n".join(["speaker,phrase,path,condition,label", *swapped]))
    assert experiment.run_pipeline(*option) == set()
    assert min(float(row["eer"]) for row in experiment.read_rows("verification/summary.csv")) > 0.7

    before = experiment.list_manifests()
    experiment.run_pipeline(*option, "--set", "sweep.verifier.training_noise=narrow,wide")
    assert "uc-wide with verifier.training_noise=wide" in experiment.printed
    assert len([path for path in experiment.list_manifests().keys() - before if "trials" in path.parts]) <= 2
