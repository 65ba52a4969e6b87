"""The speaker is found in whichever channels hold them."""

import numpy as np
import pyroomacoustics
import pytest
from command import assert_success, run_onevoice
from speech import compute_sdr, list_utterances

from onevoice import enhance
from onevoice.core.arrays import compute_rms, normalize_rms
from onevoice.io.audio import read_audio, write_wav
from onevoice.metrics.snr import compute_si_sdr

LENGTH = 8 * 16_000


def read_dry(voice, first=0):
    return normalize_rms(np.hstack([read_audio(x) for x in list_utterances(voice)[first : first + 8]])[0, :LENGTH], -30)


@pytest.fixture(scope="module")
def sources():
    """The speaker, another person, and four tracks of chords."""
    rng, time = np.random.default_rng(0), np.arange(LENGTH) / 16_000
    chords = np.sin(2 * np.pi * rng.uniform(150, 1500, (4, 6, 1)) * time).sum(axis=1)
    return read_dry("john"), read_dry("ljspeech"), normalize_rms(chords.astype(np.float32), -30)


LAYOUTS = {
    "call, left": (lambda own, other, music: [own, other], 25),
    "call, right": (lambda own, other, music: [other, own], 25),
    "lavaliers": (lambda own, other, music: [other + 0.1 * np.roll(own, 40), own + 0.1 * np.roll(other, 40)], 20),
    "5.1": (lambda own, other, music: [music[0], music[1], own, 0 * own, music[2], music[3]], 20),
    "7.1": (lambda own, other, music: [music[0], music[1], own, 0 * own, music[2], music[3], 0 * own, other], 20),
    "fourth track": (lambda own, other, music: [other, music[0], 0 * own, own], 20),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_speaker_is_kept_with_no_option(john, sources, layout):
    arrange, min_si_sdr = LAYOUTS[layout]
    assert compute_si_sdr(sources[0], enhance(np.stack(arrange(*sources), axis=1), john, 16_000)) > min_si_sdr


def test_command_names_the_channels_and_the_option_overrides_them(john, sources, tmp_path):
    write_wav(tmp_path / "call.wav", np.stack([sources[1], sources[0]]))
    arguments = ["enhance", "call.wav", "--speaker", john, "--force", "-o", "out.wav"]
    assert "call.wav: used channel 2\n" in assert_success(run_onevoice(*arguments, "--stereo", cwd=tmp_path)).stdout
    left, right = read_audio(tmp_path / "out.wav")
    assert compute_si_sdr(sources[0], right) > 20
    assert_success(run_onevoice(*arguments, "--channels", "1", cwd=tmp_path))
    assert compute_si_sdr(sources[0], read_audio(tmp_path / "out.wav")[0]) < -10
    assert compute_rms(left) < 0.1 * compute_rms(right)


def test_speaker_who_is_panned_to_the_right_keeps_their_level(john, sources):
    own, _, music = sources
    assert (
        abs(20 * np.log10(compute_rms(enhance((music[:2] + [[0.05], [1]] * own).T, john, 16_000)) / compute_rms(own)))
        < 3
    )


@pytest.mark.parametrize("fault", ["none", "dead", "noisy"])
def test_six_microphones_gain_over_the_first_two(john, sources, fault):
    room = pyroomacoustics.ShoeBox([6, 5, 3], 16_000, materials=pyroomacoustics.Material(0.35), max_order=10)
    noise = normalize_rms(np.random.default_rng(0).standard_normal(LENGTH), -33)
    for position, signal in zip([(2, 3.5, 1.5), (4.5, 3, 1.4), (1, 1, 1)], [*sources[:2], noise], strict=True):
        room.add_source(position, signal)
    room.add_microphone_array(np.vstack([pyroomacoustics.circular_2D_array((3, 2.2), 6, 0, 0.1), np.full(6, 1.1)]))
    images = room.simulate(return_premix=True).astype(np.float32)
    mixture = images.sum(axis=0)
    if fault != "none":
        mixture[3] = (fault == "noisy") * 3 * mixture.std() * np.random.default_rng(1).standard_normal(mixture.shape[1])
    six, two = (compute_sdr(images[0, 0], enhance(mixture[:count].T, john, 16_000)) for count in (6, 2))
    assert six > two + 2
