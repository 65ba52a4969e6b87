import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from onevoice.core.arrays import SAMPLE_RATE, compute_rms
from onevoice.dsp.chunking import crossfade_chunks
from onevoice.dsp.covariance import compute_covariance, compute_steering_vector
from onevoice.enhancement.neural.beamformer import compute_beamformer_outputs, compute_mvdr_weights, select_rtf
from onevoice.enhancement.neural.parameters import NEURAL
from onevoice.enhancement.neural.segmentation import detect_change_points, plan_segment_chunks
from onevoice.enhancement.neural.speaker_features import PITCH_EDGES_HZ, compute_speaker_features
from onevoice.enhancement.neural.steering import add_swapped_rtfs, estimate_rtfs


def measure_blocking_db(voice, rtf):
    return 20 * np.log10(compute_rms(voice) / compute_rms(compute_beamformer_outputs(voice, rtf)[0, 3]))


def test_rtf_blocks_only_its_own_position(simulator, speaker_features):
    (rtf,) = speaker_features["seats"]
    assert measure_blocking_db(simulator.make_speech(0), rtf) > 25
    assert measure_blocking_db(simulator.make_speech(0, room=simulator.second_rir), rtf) < 10


def test_rtf_selection_handles_swapped_channels(simulator):
    rooms = [simulator.target_rir, simulator.second_rir]
    estimated = add_swapped_rtfs(estimate_rtfs([simulator.make_speech(n, room=rooms[n % 2]) for n in range(1, 13)]))
    for voice in (simulator.make_speech(0, room=room)[::order] for room in rooms for order in (1, -1)):
        rtf = select_rtf(voice + simulator.make_noise(0), voice[:1], estimated)
        assert measure_blocking_db(voice, rtf) > 25


def test_target_estimate_selects_between_two_active_positions(simulator):
    voices = [simulator.make_speech(0), simulator.make_speech(1, pitch_hz=230, room=simulator.second_rir)]
    estimated = np.concatenate(
        [estimate_rtfs(simulator.make_enrolment(room=room)) for room in (simulator.target_rir, simulator.second_rir)]
    )
    for voice, rtf in zip(voices, estimated, strict=True):
        assert np.array_equal(select_rtf(sum(voices), voice[:1], estimated), rtf)


def test_beamformer_removes_a_reverberant_source_at_both_channels(simulator, speaker_features):
    voice = simulator.make_speech(0)
    outputs = compute_beamformer_outputs(voice + simulator.make_noise(0), speaker_features["seats"][0])
    for channel in (0, 1):
        adaptive, fixed, recorded = (simulator.compute_snr_db(voice[channel], view) for view in outputs[channel, :3])
        assert adaptive > max(fixed, recorded) + 5


def test_closed_forms_agree_with_linear_algebra():
    rng = np.random.default_rng(0)
    spectra = rng.standard_normal((4, 2, 50)) + 1j * rng.standard_normal((4, 2, 50))
    covariance = sum(map(compute_covariance, spectra))
    matrices = np.einsum("tcf,tdf->fcd", spectra, spectra.conj())
    rtf = compute_steering_vector(covariance)
    assert abs((np.linalg.eigh(matrices)[1][..., -1].T.conj() * rtf).sum(axis=0)) == pytest.approx(1, abs=1e-5)
    steering = np.roll(rtf, 1, axis=1)
    loaded = matrices + NEURAL.loading * np.einsum("fcc->f", matrices)[:, None, None] * np.eye(2)
    solved = np.linalg.solve(loaded, steering.T[..., None])[..., 0].T
    assert compute_mvdr_weights(covariance, steering) == pytest.approx(
        solved / (steering.conj() * solved).sum(axis=0), abs=1e-5
    )


@pytest.mark.parametrize("pitch_hz", [100, 160, 230])
def test_pitch_histogram_peaks_at_the_pitch(simulator, pitch_hz):
    peak = compute_speaker_features([simulator.make_dry(seed, pitch_hz=pitch_hz) for seed in range(4)])[
        "pitch"
    ].argmax()
    assert PITCH_EDGES_HZ[peak : peak + 2].mean() == pytest.approx(pitch_hz, rel=0.1)


def test_mono_enrolment_has_no_positions(simulator):
    assert len(compute_speaker_features([simulator.make_dry(0)])["seats"]) == 0


def test_change_points_are_only_at_noise_position_changes(simulator):
    moving = np.hstack(
        [simulator.make_noise(0, 2.5), simulator.make_noise(1, 4, simulator.second_rir), simulator.make_noise(2, 2)]
    )
    assert detect_change_points(moving) == pytest.approx([2.5 * SAMPLE_RATE, 6.5 * SAMPLE_RATE], abs=SAMPLE_RATE / 10)
    assert detect_change_points(simulator.make_noise(0, 7)) == []


@settings(derandomize=True, deadline=None, max_examples=40)
@given(strategies.lists(strategies.integers(1, 20_000), min_size=1, max_size=4), strategies.integers(0, 2000))
def test_chunks_are_bounded_and_reconstruct_the_input(stretches, overlap):
    edges = [0, *np.cumsum(stretches)]
    audio = np.random.default_rng(0).standard_normal((2, edges[-1]), np.float32)
    parts = plan_segment_chunks(edges, 4000, overlap)
    assert max(part.stop - part.start for part in parts) <= 4000
    np.testing.assert_allclose(crossfade_chunks(parts, lambda part: audio[:, part]), audio, atol=1e-5)


def test_stages_and_the_network_file_import_without_pytorch():
    modules = "neural.speaker_features", "neural.network", "neural.method", "network_file"
    imports = "; ".join(f"import onevoice.enhancement.{module}" for module in modules)
    code = f"import sys; {imports}; import onevoice.api.training; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
