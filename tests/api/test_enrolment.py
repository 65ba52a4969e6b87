"""Enrolment from what is not the speaker's clean, wide-band speech."""

import numpy as np
import pytest
import scipy.signal
import soxr
from speech import load_utterance

from onevoice import enhance, enrol
from onevoice.core.errors import InputError
from onevoice.io.audio import write_wav
from onevoice.metrics.snr import compute_si_sdr


def test_music_and_noise_are_refused():
    rng, time = np.random.default_rng(0), np.arange(8000) / 16_000
    notes = 220 * 2 ** (rng.integers(0, 24, (30, 1, 1)) / 12) * np.arange(1, 6)[:, None]
    melody = (np.sin(2 * np.pi * notes * time).sum(axis=1) * np.exp(-5 * time)).ravel()
    bursts = rng.standard_normal(len(melody)) * np.resize(np.exp(-8 * time), len(melody))
    for audio in (melody, bursts):
        with pytest.raises(InputError, match="no speech"):
            enrol(audio, 16_000)


def test_file_of_another_person_is_left_out_and_named(tmp_path, caplog):
    for index, voice in enumerate(["john", "john", "ljspeech", "john"]):
        write_wav(tmp_path / f"{index}.wav", load_utterance(voice, 3 * index, 3))
    speaker = enrol(tmp_path)
    assert [record.getMessage() for record in caplog.records] == [
        f"{tmp_path / '2.wav'}: is another person, and is left out"
    ]
    expected = enrol([tmp_path / f"{index}.wav" for index in (0, 1, 3)])
    assert speaker.speech_seconds == pytest.approx(expected.speech_seconds)


def test_two_people_in_equal_amounts_are_refused():
    with pytest.raises(InputError, match="two people"):
        enrol([load_utterance(voice, 0, 8)[0, :160_000] for voice in ("john", "ljspeech")], 16_000)


@pytest.mark.parametrize("channel_count", [1, 2])
@pytest.mark.parametrize("voice", ["john", "ljspeech"])
def test_telephone_enrolment_keeps_wide_band_speech_whole(voice, channel_count):
    band = scipy.signal.butter(6, [300, 3400], "band", fs=16_000, output="sos")
    speaker = enrol(soxr.resample(scipy.signal.sosfilt(band, load_utterance(voice, 20, 10)[0]), 16_000, 8000), 8000)
    clean = load_utterance(voice, 0, 2)[:channel_count]
    estimate = enhance(clean.T, speaker, 16_000)
    assert compute_si_sdr(clean[0], estimate) > 20
    high_pass = scipy.signal.butter(6, 4000, "high", fs=16_000, output="sos")
    assert scipy.signal.sosfilt(high_pass, estimate).std() == pytest.approx(
        scipy.signal.sosfilt(high_pass, clean[0]).std(), rel=0.2
    )


@pytest.mark.parametrize("order", [4, 6])
@pytest.mark.parametrize("voice", ["john", "ljspeech"])
def test_telephone_band_enrolment_that_is_stored_at_16_khz_keeps_wide_band_speech(voice, order):
    band = scipy.signal.butter(order, [300, 3400], "band", fs=16_000, output="sos")
    speaker = enrol(scipy.signal.sosfilt(band, load_utterance(voice, 20, 10)[0]), 16_000)
    clean = load_utterance(voice, 0, 2)[0]
    assert compute_si_sdr(clean, enhance(clean, speaker, 16_000)) > 20


@pytest.mark.parametrize("voice", ["john", "ljspeech"])
def test_wide_band_enrolment_keeps_a_telephone_recording(speakers, voice):
    band = scipy.signal.butter(6, [300, 3400], "band", fs=16_000, output="sos")
    call = soxr.resample(scipy.signal.sosfilt(band, load_utterance(voice, 0, 2)[0]), 16_000, 8000)
    assert compute_si_sdr(call, enhance(call, speakers / f"{voice}.npz", 8000)) > 20
