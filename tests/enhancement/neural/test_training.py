import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import assert_success, get_error_line, run_onevoice

from onevoice.api.training import train
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError
from onevoice.enhancement.network_file import load_network
from onevoice.enhancement.neural.network import NetworkSettings, train_network
from onevoice.enhancement.stage import TrainingData

torch = pytest.importorskip("torch")


from onevoice.enhancement.neural import examples, training  # noqa: E402 (needs PyTorch)
from onevoice.enhancement.training import sources  # noqa: E402
from onevoice.enhancement.training.optimizer import Optimizer  # noqa: E402
from onevoice.enhancement.training.sampler import Sampler  # noqa: E402

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(training, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(training, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(training, "BATCH_SIZE", 2)
    monkeypatch.setattr(sources, "MIN_NOISE_MINUTES", 1)


def has_equal_weights(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first.arrays)


def interrupt_at(step, monkeypatch):
    set_progress = Optimizer.set_progress

    def raise_at_step(self, number, progress):
        if number == step:
            monkeypatch.setattr(Optimizer, "set_progress", set_progress)
            raise KeyboardInterrupt
        set_progress(self, number, progress)

    monkeypatch.setattr(Optimizer, "set_progress", raise_at_step)


def test_weights_depend_on_the_seed_and_not_on_the_threads(simulator, tmp_path):
    def run_training(threads, seed):
        torch.set_num_threads(threads)
        weights = train_network(simulator.make_training(tmp_path / f"{threads}-{seed}"), NetworkSettings(3, seed))
        assert torch.get_num_threads() == threads
        return weights

    before = torch.get_num_threads()
    one, two, reseeded = run_training(1, 0), run_training(2, 0), run_training(1, 1)
    torch.set_num_threads(before)
    assert has_equal_weights(one, two)
    assert not has_equal_weights(one, reseeded)


def test_interrupted_run_resumes_to_the_same_weights(simulator, tmp_path, monkeypatch, caplog):
    def run_training(name, seed=0):
        speech = {"low": [segment.T for segment in simulator.make_enrolment()]}
        return load_network(train(speech, tmp_path / name, rate=SAMPLE_RATE, steps=5, seed=seed, force=True))

    unbroken = run_training("unbroken.npz")
    interrupt_at(3, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        run_training("resumed.npz")
    assert not (tmp_path / "resumed.npz").exists()
    with caplog.at_level(logging.INFO, "onevoice"):
        run_training("resumed.npz", seed=1)
        assert "from step 0 of 5" in caplog.text
        assert has_equal_weights(run_training("resumed.npz"), unbroken)
        assert "from step 2 of 5" in caplog.text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.npz", "unbroken.npz"]


def test_damaged_checkpoint_restarts_the_training_and_says_so(simulator, tmp_path, caplog):
    expected = train_network(simulator.make_training(tmp_path), NetworkSettings(steps=2))
    with (tmp_path / "checkpoint.npz").open("r+b") as file:
        file.seek(100_000)
        file.write(b"damage")
    assert has_equal_weights(train_network(simulator.make_training(tmp_path), NetworkSettings(steps=2)), expected)
    assert "checkpoint is damaged" in caplog.text


def test_checkpoint_that_does_best_on_held_out_examples_is_kept(simulator, tmp_path, monkeypatch):
    update, history = Optimizer.apply_gradients, []

    def corrupt_last_step(self, gradients):
        update(self, gradients)
        history.append(self.weights[-1].detach().numpy().copy())
        if len(history) == 4:
            self.weights[-1].data += 50

    monkeypatch.setattr(Optimizer, "apply_gradients", corrupt_last_step)
    network = train_network(simulator.make_training(tmp_path), NetworkSettings(steps=4))
    np.testing.assert_array_equal(network["exit.bias"], history[1])


def test_held_out_audio_is_not_trained_on(simulator, tmp_path, monkeypatch):
    def collect_excerpts(speech, noise, *_):
        clips = [*noise, *(clip for clips in speech for clip in clips)]
        return {clip[:, i : i + 500].tobytes() for clip in clips for i in range(8000, clip.shape[1], 32_000)}

    monkeypatch.setattr(examples, "Mixer", collect_excerpts)
    (trained_on, _), (held_out, _) = examples.create_mixers(simulator.make_training(tmp_path), 0, CPU)
    assert len(trained_on) > len(held_out) >= 3
    assert not trained_on & held_out


def test_what_is_kept_in_memory_is_bounded(simulator):
    speech = {"low": simulator.make_enrolment(), "high": simulator.make_enrolment(pitch_hz=230)}
    noise = sources.load_noise(5 * [simulator.make_noise(0, 40)], 1, 2, np.random.default_rng(0))
    assert sum(clip.shape[1] for clip in noise) == 60 * SAMPLE_RATE
    assert sum(x.shape[1] for clips in sources.load_speech(speech, list, 0.2, 0) for x in clips) == 12 * SAMPLE_RATE


@pytest.mark.parametrize("noise", ["none", "mono", "tiny and silent"])
def test_one_mono_speaker_and_any_noise_make_examples(simulator, noise):
    recordings = {
        "none": [],
        "mono": [simulator.make_noise(0, 6)[:1]],
        "tiny and silent": [
            simulator.make_noise(0)[:, :50],
            np.zeros((2, SAMPLE_RATE), np.float32),
            np.zeros((1, 0), np.float32),
        ],
    }
    data = TrainingData({"only": [simulator.make_dry(0)], "silent": []}, recordings[noise], Path())
    for mixer, clips in examples.create_mixers(data, 0, CPU):
        batch = mixer.draw_batch(Sampler(12, CPU, torch.Generator().manual_seed(0)))
        assert all(np.isfinite(x).all() for x in examples.compute_inputs(batch, clips, np.random.default_rng(0)))
        assert batch.target.shape == (12, 2, examples.MIXER.sample_count)
        assert (batch.mixture - batch.target).abs().amax((1, 2)).min() > 0


@pytest.fixture
def recordings(simulator, tmp_path):
    for directory, audio in {
        "anna": simulator.make_speech(0, 8),
        "ben": simulator.make_dry(1, 8, 230),
        "fan": simulator.make_noise(0, 6)[:1],
    }.items():
        (tmp_path / directory).mkdir()
        soundfile.write(tmp_path / directory / "take.flac", audio.T, SAMPLE_RATE)
    return tmp_path


def test_command_trains_a_network_that_enhance_takes(recordings, john):
    result = run_onevoice("train", "anna", "ben", "--noise", "fan", "-o", "net.npz", "--steps", 1, cwd=recordings)
    assert "Step 1 of 1" in assert_success(result).stderr
    assert {path.name for path in recordings.iterdir()} == {"anna", "ben", "fan", "net.npz"}
    shutil.copy(john, recordings / "anna.npz")
    assert_success(
        run_onevoice("enhance", "fan", "--speaker", "anna.npz", "--network", "net.npz", "-o", "out", cwd=recordings)
    )
    (written,) = (recordings / "out").iterdir()
    assert soundfile.info(written).frames == 6 * SAMPLE_RATE

    # A batch forks, and PyTorch's threads would hang in the children of a process that has used them.
    script = "import onevoice, torch; torch.set_num_threads(2); torch.ones(10**6).exp(); "
    script += "onevoice.enhance_files(['fan', 'out'], 'anna.npz', 'both', network='net.npz', cores=2)"
    subprocess.run([sys.executable, "-c", script], cwd=recordings, check=True, timeout=120)
    assert len(list((recordings / "both").glob("*/*"))) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("anna --noise wind -o net.npz", "wind: no such file"),
        ("anna -o anna/take.flac --force", "never overwritten"),
        ("anna -o ben/take.flac", "already exists"),
        ("anna -o net.npz --steps 0", "steps: must be greater than or equal to 1"),
    ],
)
def test_command_rejects_in_one_line(recordings, arguments, message):
    before = {path: path.read_bytes() for path in recordings.rglob("*.*")}
    assert message in get_error_line(run_onevoice("train", *arguments.split(), cwd=recordings))
    assert {path: path.read_bytes() for path in recordings.rglob("*.*")} == before


def test_too_little_speech_is_rejected_and_leaves_nothing(simulator, tmp_path):
    with pytest.raises(InputError, match=r"anna: found .* s of speech"):
        train({"anna": simulator.make_speech(0).T}, tmp_path / "net.npz", rate=SAMPLE_RATE)
    assert not list(tmp_path.iterdir())
