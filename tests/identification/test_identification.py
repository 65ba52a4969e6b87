import numpy as np
import pytest
import soundfile
import soxr
from command import assert_success, get_error_line, run_onevoice
from formant_synthesis import synthesize_vowels

from onevoice.api.identification import NoSpeechError, identify
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError
from onevoice.enhancement.speaker import Speaker, train_speaker
from onevoice.io.audio import read_audio

DELAYS = {"anna": 0, "ben": 5, "zoë": -5}


def delay_channel(speech, delay):
    """`(samples, 2)`, as heard from the direction with this delay between the microphones."""
    return np.stack([speech, np.roll(speech, delay)], axis=1)


@pytest.fixture(scope="module")
def speakers():
    def enrol(name, delay):
        utterances = [
            delay_channel(synthesize_vowels(name, vowels, 0), delay).T for vowels in ("aeiou", "uoiea", "iaueo")
        ]
        return train_speaker(name, utterances, stages=["voiceprint"])

    return [enrol(name, delay) for name, delay in DELAYS.items()]


@pytest.fixture(scope="module")
def directory(speakers, tmp_path_factory):
    path = tmp_path_factory.mktemp("speakers")
    for speaker in speakers:
        speaker.save(path / f"{speaker.name}.npz")
    (path / "._anna.npz").write_text("left by another operating system")
    return path


@pytest.mark.parametrize("name", DELAYS)
def test_other_words_at_any_position_rate_and_level(speakers, name):
    speech = synthesize_vowels(name, "oaeui", 1, 15)
    recordings = [
        (speech, SAMPLE_RATE),
        (speech * 1e-3 + 0.1, SAMPLE_RATE),
        (np.stack([speech, 0 * speech], axis=1), SAMPLE_RATE),
    ]
    recordings += [(delay_channel(speech, delay), SAMPLE_RATE) for delay in (*DELAYS.values(), 12)]
    recordings += [(soxr.resample(speech, SAMPLE_RATE, rate), rate) for rate in (8000, 48_000)]
    assert [identify(recording, speakers, rate)[0].name for recording, rate in recordings] == [name] * 9


def test_enrolled_position_overrides_a_louder_interferer(speakers):
    speech, interferer = synthesize_vowels("anna", "oaeui", 1), synthesize_vowels("ben", "eioauae", 1)
    mixture = delay_channel(speech, 0) + 2 * delay_channel(interferer[: len(speech)], 13)
    assert identify(mixture, speakers, SAMPLE_RATE)[0].name == "anna"
    assert identify(mixture[:, 0], speakers, SAMPLE_RATE)[0].name == "ben"


def test_few_words_in_a_long_recording_are_found(speakers):
    recording = np.random.default_rng(0).normal(0, 0.002, 300 * SAMPLE_RATE).astype(np.float32)
    speech = np.concatenate([synthesize_vowels("zoë", "oaeui", seed) for seed in range(4)])
    recording[200 * SAMPLE_RATE : 200 * SAMPLE_RATE + len(speech)] += speech
    assert identify(recording, speakers, SAMPLE_RATE)[0].name == "zoë"


def test_command_ranks_a_directory_as_the_function_does(speakers, directory, tmp_path):
    soundfile.write(path := tmp_path / "who.flac", synthesize_vowels("ben", "oaeui", 1), SAMPLE_RATE)
    result = assert_success(run_onevoice("identify", path, "--speakers", directory, directory / "ben.npz"))
    matches = identify(path, speakers)
    expected = [[str(rank), match.name, f"{match.score:.3f}"] for rank, match in enumerate(matches, 1)]
    assert [line.split()[:3] for line in result.stdout.splitlines()] == expected
    assert matches[0].name == "ben"
    assert sum(match.score for match in matches) == pytest.approx(1)


@pytest.mark.parametrize(
    "recording", [np.zeros(SAMPLE_RATE), np.full(SAMPLE_RATE, 0.5), np.linspace(-1, 1, 160), np.ones(1)]
)
def test_silence_and_short_clips_raise_no_speech_error(speakers, recording):
    with pytest.raises(NoSpeechError):
        identify(recording, speakers, SAMPLE_RATE)


def test_unusable_speakers_are_named(tmp_path):
    soundfile.write(path := tmp_path / "who.wav", synthesize_vowels("ben", "oaeui", 1), SAMPLE_RATE)
    assert "no speaker files" in get_error_line(run_onevoice("identify", path, "--speakers", tmp_path))
    with pytest.raises(InputError, match="old: holds no voiceprint"):
        identify(path, [Speaker("old", {})])


def test_real_speakers_in_noise(shared_data):
    speaker_paths = [sorted(shared_data.glob(f"chime1_devel_clean/s{number}_*")) for number in range(1, 13)]
    speakers = [
        train_speaker(str(index), [read_audio(path) for path in paths[1:]], stages=["voiceprint"])
        for index, paths in enumerate(speaker_paths)
    ]
    for index, paths in enumerate(speaker_paths):
        speech = read_audio(paths[0]).T
        noisy = speech + np.random.default_rng(index).normal(0, 0.3 * speech.std(), speech.shape)
        assert identify(noisy, speakers, SAMPLE_RATE)[0].name == str(index)
