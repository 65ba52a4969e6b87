import numpy as np
import pytest

from onevoice.core.arrays import SAMPLE_RATE, compute_rms, normalize_rms
from onevoice.core.errors import InputError
from onevoice.dsp.stft import compute_istft, compute_stft
from onevoice.enhancement.network_file import load_network, save_network
from onevoice.enhancement.neural.beamformer import FFT_SIZE, HOP_LENGTH
from onevoice.enhancement.neural.method import extract_with_network
from onevoice.enhancement.neural.speaker_features import compute_speaker_features
from onevoice.enhancement.stage import Product

torch = pytest.importorskip("torch")


@pytest.fixture
def gain_db(simulator, speaker_features, trained):
    def measure_gain(voice, noise, known=speaker_features):
        return simulator.compute_snr_db(
            voice, extract_with_network(voice + noise, known, trained)
        ) - simulator.compute_snr_db(voice, voice + noise)

    return measure_gain


@pytest.mark.parametrize("order", [1, -1], ids=["as enrolled", "swapped"])
def test_target_is_estimated_at_both_channels(simulator, gain_db, order):
    assert gain_db(simulator.make_speech(0)[::order], simulator.make_noise(50)[::order]) > 10


def test_one_channel_is_enough(simulator, gain_db):
    assert gain_db(simulator.make_speech(0)[:1], simulator.make_noise(50)[:1]) > 3


def test_mono_enrolment_is_enough(simulator, gain_db):
    assert (
        gain_db(
            simulator.make_speech(0),
            simulator.make_noise(50),
            compute_speaker_features([segment[:1] for segment in simulator.make_enrolment()]),
        )
        > 3
    )


def test_speaker_who_has_moved_is_kept(simulator, gain_db):
    assert gain_db(simulator.make_speech(0, room=simulator.second_rir), simulator.make_noise(50)) > 3


@pytest.mark.parametrize(
    ("mono_db", "steered_db", "gains"),
    [(-3, -3, (1, 0)), (-12, -3, (1, 0)), (-3, -30, (0, 1)), (-11, -50, (0, 0.4))],
    ids=["seated", "seated, with a voice that is hard to tell", "moved", "moved or absent"],
)
def test_speech_from_an_unknown_position_is_attenuated_by_level(simulator, mono_db, steered_db, gains):
    from onevoice.enhancement.neural.extraction import compute_blend_gains

    assert (
        compute_blend_gains(
            *(normalize_rms(simulator.make_noise(0), level_db) for level_db in (0, mono_db, steered_db))
        )
        == gains
    )


def test_very_short_input_is_unchanged(simulator, speaker_features, trained):
    clip = simulator.make_speech(0)[:, 2000:2160]
    assert np.array_equal(extract_with_network(clip, speaker_features, trained), clip)


def test_noise_that_moves_costs_little(simulator, gain_db):
    voices = [simulator.make_speech(seed, 2.5) for seed in range(4)]
    noises = [
        simulator.make_noise(seed, 2.5, room)
        for seed, room in enumerate(2 * [simulator.noise_rir, simulator.second_rir], 50)
    ]
    assert gain_db(np.hstack(voices), np.hstack(noises)) > min(map(gain_db, voices, noises)) - 0.5


@pytest.mark.parametrize("factor", [1e-5, 30.0])
def test_output_is_level_invariant(simulator, speaker_features, trained, factor):
    mixture = simulator.make_speech(0) + simulator.make_noise(50)
    expected = extract_with_network(mixture, speaker_features, trained)
    assert (
        simulator.compute_snr_db(expected, extract_with_network(factor * mixture, speaker_features, trained) / factor)
        > 60
    )


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("length", [1, SAMPLE_RATE // 8, 4 * HOP_LENGTH, 3 * SAMPLE_RATE + 1])
def test_output_has_the_input_length(simulator, speaker_features, trained, channels, length):
    voice = extract_with_network(simulator.make_noise(50, 4)[:channels, :length], speaker_features, trained)
    assert (voice.shape, voice.dtype) == ((channels, length), np.float32)
    assert np.isfinite(voice).all()


def test_silence_stays_silent(simulator, speaker_features, trained):
    silence = np.zeros((2, 5 * SAMPLE_RATE), np.float32)
    assert not extract_with_network(silence, speaker_features, trained).any()
    voice = extract_with_network(
        np.hstack([silence, simulator.make_speech(0) + simulator.make_noise(50)]), speaker_features, trained
    )
    assert compute_rms(voice[:, : 4 * SAMPLE_RATE]) < 1e-3 * compute_rms(voice[:, 5 * SAMPLE_RATE :])


def test_network_file_round_trip_preserves_the_output(simulator, speaker_features, trained, tmp_path):
    save_network(tmp_path / "network.npz", trained)
    mixture, loaded = simulator.make_speech(0) + simulator.make_noise(50), load_network(tmp_path / "network.npz")
    assert np.array_equal(
        extract_with_network(mixture, speaker_features, loaded),
        extract_with_network(mixture, speaker_features, trained),
    )


def test_weights_of_another_shape_are_rejected(simulator, speaker_features, trained):
    with pytest.raises(InputError, match="onevoice train"):
        extract_with_network(
            simulator.make_noise(50), speaker_features, Product(**{**trained.arrays, "by_band": np.zeros(3)})
        )


def test_differentiable_istft_equals_the_numpy_one():
    from onevoice.enhancement.training.transforms import synthesize_audio

    rng = np.random.default_rng(0)
    spectra = compute_stft(rng.standard_normal((2, 3000), np.float32), FFT_SIZE, HOP_LENGTH)
    spectra *= rng.random(spectra.shape, np.float32)
    np.testing.assert_allclose(
        synthesize_audio(torch.from_numpy(spectra), FFT_SIZE, 3000),
        compute_istft(spectra, FFT_SIZE, HOP_LENGTH, 3000),
        atol=1e-5,
    )


def test_no_tensor_is_left_behind_on_the_cpu():
    """PyTorch's `meta` device stands in for a GPU: mixing its tensors with the CPU's is an error too."""
    from onevoice.enhancement.neural.model import Extractor, apply_filter
    from onevoice.enhancement.training.transforms import synthesize_audio

    spectra = torch.zeros(1, 4, 3, FFT_SIZE // 2 + 1, dtype=torch.complex64, device="meta")
    known = torch.zeros(1, FFT_SIZE // 2 + 1, device="meta"), torch.zeros(1, 24, device="meta")
    assert synthesize_audio(apply_filter(Extractor().to("meta")(spectra, *known), spectra), FFT_SIZE, FFT_SIZE).is_meta
