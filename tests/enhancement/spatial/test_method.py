"""What users are promised, on the demo's voices in a simulated room, and on real recordings where they are present."""

import numpy as np
import pytest
from speech import compute_sdr, load_utterance, make_noise

from onevoice.core.arrays import SAMPLE_RATE, compute_rms, fit_length, normalize_rms
from onevoice.corpus.chime import read_chime
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.enrolment import EnrolmentSettings, collect_speech
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.speaker import Speaker, train_speaker
from onevoice.io.audio import read_audio
from onevoice.metrics.stoi import compute_stoi


def run_spatial(recording, model):
    return run_method("spatial", recording, model)


def make_interference(length, first=0, positions=(0, 4)):
    """Another speaker and white noise, each from its own position."""
    speaker = load_utterance("cori", first, 1 + length // SAMPLE_RATE, positions[0])[:, :length]
    return normalize_rms(speaker + 0.5 * make_noise(length, first, positions[1]), -35)


def compute_gain(target, mixture, model):
    return compute_sdr(target[0], run_spatial(mixture, model)[0]) - compute_sdr(target[0], mixture[0])


@pytest.fixture(scope="module")
def example():
    target = load_utterance("john", 0)
    return target, target + make_interference(target.shape[1])


def test_target_is_estimated_at_each_channel(enrolled, example):
    target, mixture = example
    result = run_spatial(mixture, enrolled("john"))
    for channel in range(2):
        assert compute_rms(result[channel] - target[channel]) < 10 ** (-9 / 20) * compute_rms(target[channel])


@pytest.mark.parametrize("decibels", [-30, 20])
def test_output_is_level_invariant(enrolled, example, decibels):
    _, mixture = example
    expected, factor = run_spatial(mixture, enrolled("john")), 10 ** (decibels / 20)
    assert compute_rms(run_spatial(factor * mixture, enrolled("john")) / factor - expected) < 1e-3 * compute_rms(
        expected
    )


@pytest.mark.parametrize("channels", [1, 2])
def test_clean_speech_stays_clean(enrolled, channels):
    targets = [load_utterance("john", index)[:channels] for index in range(5)]
    assert np.median([compute_sdr(target[0], run_spatial(target, enrolled("john"))[0]) for target in targets]) > 20


@pytest.mark.parametrize("change", ["mono recording", "mono enrolment", "swapped", "moved"])
def test_sdr_improves_without_the_enrolled_position(enrolled, change):
    kept = {"mono recording": [0], "swapped": [1, 0]}.get(change, [0, 1])
    model = enrolled("john", 1) if change == "mono enrolment" else enrolled("john")
    gains = []
    for index, positions in enumerate([(0, 4), (4, 0), (5, 1), (1, 5), (3, 0), (0, 3)]):
        target = load_utterance("john", index, position=2 if change == "moved" else None)
        gains.append(
            compute_gain(target[kept], (target + make_interference(target.shape[1], 4 * index, positions))[kept], model)
        )
    assert np.mean(gains) > 3


def test_model_decides_between_two_speakers_in_one_position(enrolled):
    speakers = {name: load_utterance(name, 0, 6)[:, : 9 * SAMPLE_RATE] for name in ("john", "ljspeech")}
    for name, other in (("john", "ljspeech"), ("ljspeech", "john")):
        result = run_spatial(sum(speakers.values()), enrolled(name))[0]
        assert compute_sdr(speakers[name][0], result) > compute_sdr(speakers[other][0], result) + 6


def test_recording_without_the_speaker_is_attenuated(enrolled):
    others = np.hstack(
        [make_interference(3 * SAMPLE_RATE, 4 * position, (position, 5 - position)) for position in range(6)]
    )
    assert compute_rms(run_spatial(others, enrolled("john"))) < 10 ** (-15 / 20) * compute_rms(others)


def test_concatenated_mixtures_gain_as_much_as_separate_ones(enrolled):
    targets = [load_utterance("john", index) for index in range(5)]
    mixtures = [
        part + make_interference(part.shape[1], 4 * index, (index, 5 - index)) for index, part in enumerate(targets)
    ]
    apart = np.hstack([run_spatial(mixture, enrolled("john")) for mixture in mixtures])
    together, target = run_spatial(np.hstack(mixtures), enrolled("john")), np.hstack(targets)
    assert compute_sdr(target[0], together[0]) > compute_sdr(target[0], apart[0]) - 0.5


def test_digital_silence_stays_silent_and_changes_nothing_else(enrolled, example):
    _, mixture = example
    result = run_spatial(np.pad(mixture, ((0, 0), (SAMPLE_RATE, 0))), enrolled("john"))
    assert not result[:, :SAMPLE_RATE].any()
    assert compute_sdr(run_spatial(mixture, enrolled("john"))[0], result[0, SAMPLE_RATE:]) > 30
    assert not run_spatial(0 * mixture, enrolled("john")).any()


ODD_RECORDINGS = {
    "one sample": lambda mixture: mixture[:, 8000:8001],
    "10 ms": lambda mixture: mixture[:, 8000:8160],
    "70 ms": lambda mixture: mixture[:, 8000:9120],
    "clipped": np.sign,
    "two clicks": lambda mixture: np.eye(2, 2 * SAMPLE_RATE, 5000, np.float32),
    "a tone": lambda mixture: np.sin(np.arange(SAMPLE_RATE) * np.pi / 8 + np.array([[0], [1]]), dtype=np.float32),
    "a channel that dies": lambda mixture: np.hstack([mixture, mixture * np.float32([[1], [0]])]),
    "8 kHz": lambda mixture: resample_audio(resample_audio(mixture, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE),
    "very faint": lambda mixture: mixture * 1e-15,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("name", ODD_RECORDINGS)
def test_degenerate_input_gives_finite_output_without_amplification(enrolled, example, name, channels):
    recording = ODD_RECORDINGS[name](example[1])[:channels]
    result = run_spatial(recording, enrolled("john"))
    assert (result.shape[1], result.dtype) == (recording.shape[1], np.float32)
    assert compute_rms(result) <= 1.1 * compute_rms(recording)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_learning_is_repeatable_and_survives_the_speaker_file(example, tmp_path):
    speech = [load_utterance("john", 20)[:1], load_utterance("john", 21), load_utterance("john", 22)[:, 8000:8320]]
    first, second = (train_speaker("john", speech, stages=["spatial"]) for _ in range(2))
    second.save(tmp_path / "john.npz")
    loaded = Speaker.load(tmp_path / "john.npz").models
    np.testing.assert_array_equal(run_spatial(example[1], first.models), run_spatial(example[1], loaded))


@pytest.fixture(scope="module")
def real_corpus_model(lounge):
    """One speaker's model, and `read_pairs(speaker, condition)` of a few references and mixtures."""
    corpus = read_chime(lounge)
    speech, _ = collect_speech(map(read_audio, corpus.training["s2"][:120]), EnrolmentSettings())

    def read_pairs(speaker, condition):
        selected = [each for each in corpus.mixtures if (each.speaker, each.condition) == (speaker, condition)]
        return [(read_audio(each.reference), read_audio(each.path)) for each in selected[:4]]

    return train_speaker("s2", speech, stages=["spatial"]).models, read_pairs


def test_real_recordings_gain_at_every_snr(real_corpus_model):
    (model, read_pairs), sdrs = real_corpus_model, []
    for condition in ("m6dB", "m3dB", "0dB", "3dB", "6dB", "9dB"):
        gains = []
        for target, mixture in read_pairs("s2", condition):
            result = run_spatial(mixture, model)[0]
            stoi_before, stoi_after = compute_stoi(target[0], [mixture[0], result])[:, 0]
            sdrs.append(compute_sdr(target[0], result))
            gains.append((sdrs[-1] - compute_sdr(target[0], mixture[0]), stoi_after - stoi_before))
        assert (np.mean(gains, axis=0) > 0).all(), condition
    assert np.mean(sdrs) > 8.7


def test_sdr_improves_with_colocated_interferer(real_corpus_model):
    model, read_pairs = real_corpus_model
    gains = []
    for (target, _), (interferer, _) in zip(read_pairs("s2", "0dB"), read_pairs("s3", "0dB"), strict=True):
        gains.append(
            compute_gain(
                target, target + compute_rms(target) * normalize_rms(fit_length(interferer, target.shape[1]), 0), model
            )
        )
    assert np.mean(gains) > 4
