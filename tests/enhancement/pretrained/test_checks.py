"""The speaker embedding's checks of what the network removes and keeps."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from speech import list_utterances, load_utterance, measure_gain_db

from onevoice import Speaker, enhance, enrol
from onevoice.core.arrays import compute_rms
from onevoice.enhancement.embedding.network import compute_amplitudes, compute_embedding
from onevoice.enhancement.embedding.variants import PITCH_FACTORS, compute_variant_embeddings
from onevoice.enhancement.pretrained.turns import _decode_talkers, find_other_turns
from onevoice.enhancement.stage import Product
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files


def raise_pitch(audio, factor):
    """FFmpeg's rubberband filter shares no code with the variants."""
    filters = shutil.which("ffmpeg") and subprocess.check_output(["ffmpeg", "-v", "error", "-filters"], text=True)
    if "rubberband" not in (filters or ""):
        pytest.skip("this needs an ffmpeg with the rubberband filter")
    raw, effect = ["-f", "f32le", "-ar", "16000", "-ac", "1"], f"rubberband=pitch={factor}:formant=preserved"
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af", effect, *raw, "-"]
    return np.frombuffer(subprocess.check_output(command, input=audio.astype("<f4").tobytes()), "<f4")


def remove_embeddings(speaker):
    exemplars = Product(spectra=speaker.models["exemplars"]["spectra"])
    return replace(speaker, models={**speaker.models, "exemplars": exemplars})


def load_dry_speech(voice, first, count):
    return np.hstack([read_audio(path)[0] for path in list_utterances(voice)[first : first + count]])


@pytest.fixture(scope="module")
def slt(shared_data):
    return enrol(find_audio_files(shared_data / "speech/arctic_slt/train")[:60])


@pytest.mark.parametrize("factor", PITCH_FACTORS[1:])
def test_raised_voice_matches_a_variant_within_one_step_of_its_pitch(shared_data, slt, factor):
    speech = read_audio(find_audio_files(shared_data / "speech/arctic_slt/train")[-1])[0]
    similarities = slt.models["exemplars"]["embeddings"] @ compute_embedding([raise_pitch(speech, factor)])
    index = 2 + PITCH_FACTORS.index(factor)
    assert abs(similarities.argmax() - index) <= 1
    assert similarities[index] > similarities[0]


@pytest.mark.parametrize("factor", [1.3, 1.6])
def test_raised_voice_keeps_its_level(john, factor):
    raised = raise_pitch(load_utterance("john", 0, 3)[0], factor)
    assert measure_gain_db(enhance(raised, john, 16_000), raised) > -2


@pytest.mark.parametrize("factor", [1.3, 1.6])
@pytest.mark.parametrize("talker", ["arctic_slt", "arctic_bdl", "allison"])
def test_real_raised_voice_keeps_its_level(shared_data, talker, factor):
    paths = find_audio_files(shared_data / "speech" / talker / "train")
    raised = raise_pitch(np.hstack([read_audio(path)[0] for path in paths[-3:]]), factor)
    assert measure_gain_db(enhance(raised, enrol(paths[:12]), 16_000), raised) > -2


def test_turns_of_the_same_sex_fall(shared_data, slt):
    mixture = read_audio(shared_data.parent / "cases/same-sex-turns.flac")[0]
    speakers = (slt, remove_embeddings(slt))
    turns, checked, unchecked = (x.reshape(4, -1) for x in (mixture, *(enhance(mixture, x, 16_000) for x in speakers)))
    assert measure_gain_db(unchecked[1::2], turns[1::2]) > -3
    assert measure_gain_db(checked[1::2], turns[1::2]) < -14
    assert compute_rms(checked[::2] - turns[::2]) < 0.1 * compute_rms(turns[::2])


@pytest.mark.parametrize("level", [1e-4, 1, 1e3])
def test_other_turns_are_found_at_their_frames(level):
    voices = ["cori", "ljspeech", "cori", "ljspeech"]
    turns = [compute_amplitudes(load_dry_speech(voice, 3 * index, 3)) for index, voice in enumerate(voices)]
    amplitudes, embeddings = (
        level * np.vstack(turns),
        compute_variant_embeddings([load_dry_speech("cori", 20, 8)[None]]),
    )
    power, expected = np.square(amplitudes).sum(axis=1), np.repeat([False, True] * 2, [len(x) for x in turns])
    assert power[find_other_turns(amplitudes, power, embeddings) != expected].sum() < 0.01 * power.sum()
    assert not find_other_turns(amplitudes, 10 * power, embeddings).any()  # in noise, no cosine is trusted


def test_speaker_alone_is_unchanged_by_the_checks(john):
    speech, speaker = load_utterance("john", 0, 8)[0], Speaker.load(john)
    checked, unchecked = (enhance(speech, each, 16_000) for each in (speaker, remove_embeddings(speaker)))
    assert compute_rms(checked - speech) <= 1.01 * compute_rms(unchecked - speech)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 7), st.integers(0, 1000))
def test_decoded_talkers_equal_an_exhaustive_search(count, seed):
    rng = np.random.default_rng(seed)
    scores, costs, paths = rng.normal(size=count), rng.random(count - 1), np.array(list(np.ndindex(*[2] * count)))
    totals = -paths @ scores - abs(np.diff(paths)) @ costs
    np.testing.assert_array_equal(_decode_talkers(scores, costs), paths[totals.argmax()])
