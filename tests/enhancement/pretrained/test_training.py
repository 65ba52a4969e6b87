"""The recipe of `pretrained`, and the mixer's signal processing."""

import numpy as np
import pytest
import soxr
from command import assert_success, run_onevoice
from speech import load_utterance

from onevoice import enhance
from onevoice.core.arrays import compute_rms
from onevoice.dsp.stft import compute_stft
from onevoice.enhancement.network_file import load_network
from onevoice.enhancement.onnx_graph import Graph
from onevoice.enhancement.pretrained.method import SHIPPED_NETWORK
from onevoice.io.audio import write_wav

torch = pytest.importorskip("torch", reason="the neural extra is not installed")

from onevoice.enhancement.pretrained.export import import_model  # noqa: E402 (needs PyTorch)
from onevoice.enhancement.training.audio_bank import AudioBank  # noqa: E402
from onevoice.enhancement.training.optimizer import orthogonalize_matrices  # noqa: E402
from onevoice.enhancement.training.transforms import analyze_audio  # noqa: E402


def test_onnx_graphs_equal_the_pytorch_model():
    network, rng = load_network(SHIPPED_NETWORK), np.random.default_rng(0)
    model, exemplars, spectra = (
        import_model(network),
        rng.random((1, 40, 256), "f"),
        rng.standard_normal((2, 1, 3, 70, 256), "f"),
    )
    expected = model.separator(*torch.from_numpy(spectra), *model.encoder(torch.from_numpy(exemplars)))
    for actual, tensor in zip(
        Graph(network, "separator")(*spectra, *Graph(network, "encoder")(exemplars)), expected, strict=True
    ):
        np.testing.assert_allclose(actual, tensor.detach().numpy(), atol=1e-3)


def test_command_fine_tunes_a_network_that_enhance_takes(john, example, tmp_path):
    for voice in ("john", "cori"):
        write_wav(tmp_path / f"speech/{voice}.wav", load_utterance(voice, 0, 10))
    options = [
        "--method",
        "pretrained",
        "--network",
        "shipped",
        "--one-speaker-per-file",
        "--batch-size",
        2,
        "--steps",
        2,
    ]
    assert (
        "Step 2 of 2" in assert_success(run_onevoice("train", "speech", *options, "-o", "net.npz", cwd=tmp_path)).stderr
    )
    shipped, tuned = (enhance(example[1], john, 16_000, network=x) for x in (None, tmp_path / "net.npz"))
    assert 0 < compute_rms(tuned - shipped) < 0.3 * compute_rms(shipped)
    np.testing.assert_array_equal(
        enhance(example[1], john, 16_000, settings={"pretrained.network": str(tmp_path / "net.npz")}), tuned
    )


def test_differentiable_stft_equals_the_numpy_one():
    audio = np.random.default_rng(0).standard_normal((2, 3000), np.float32)
    np.testing.assert_allclose(analyze_audio(torch.from_numpy(audio), 512), compute_stft(audio, 512, 256), atol=1e-4)


def test_speed_perturbation_agrees_with_soxr():
    clip = soxr.resample(np.random.default_rng(0).standard_normal(4000), 1, 4).astype(np.float16)
    bank, zero = AudioBank([clip[None]], torch.device("cpu")), torch.zeros(1, 1, 1)
    actual = bank.read_segments(zero.long(), zero, zero + np.log(1.25), 8000)[0, 0].numpy()
    expected = soxr.resample(np.roll(clip, -3).astype(np.float32), 5, 4)[:8000]  # the kernel's centre is its fourth tap
    assert compute_rms((actual - expected)[100:]) < 0.02 * compute_rms(expected)


def test_orthogonalization_moves_singular_values_near_one():
    matrices = torch.randn(3, 32, 80, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0, 32)[:, None]
    assert (torch.linalg.svdvals(orthogonalize_matrices(matrices)) - 1).abs().max() < 0.35
