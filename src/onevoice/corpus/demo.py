"""The synthetic demo corpus: text-to-speech voices in a simulated room, with generated noise and an interferer."""

from functools import partial
from pathlib import Path

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.corpus.mixing import DEFAULT_SNRS_DB, SpeakerUtterances, plan_corpus, write_corpus
from onevoice.corpus.model import Corpus
from onevoice.corpus.room import simulate_room
from onevoice.dsp.fft import compute_rfft
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files

DEMO_VOICES = Path(__file__).with_name("voices")
TARGET_VOICES, INTERFERER_VOICE = ("ljspeech", "john"), "cori"
HELD_OUT_EVERY = 20
NOISE_SECONDS = 40


def plan_demo(directory: Path) -> Corpus:
    """Return the corpus that `write_demo` writes to `directory`."""
    return plan_corpus(directory, _list_speakers(), DEFAULT_SNRS_DB, background_count=2)


def write_demo(directory: Path) -> None:
    """Generate the demo corpus in `directory`."""
    interferer = np.hstack([read_audio(path) for path in find_audio_files(DEMO_VOICES / INTERFERER_VOICE)])
    noises = [interferer, *_generate_noises(np.random.default_rng(0))]
    write_corpus(plan_demo(directory), _list_speakers(), noises, simulate_room(), DEFAULT_SNRS_DB, seed=0)


def _list_speakers() -> list[SpeakerUtterances]:
    speakers = []
    for voice in TARGET_VOICES:
        train = {path.stem: partial(read_audio, path) for path in find_audio_files(DEMO_VOICES / voice)}
        devel = {name: train.pop(name) for name in list(train)[::HELD_OUT_EVERY]}
        speakers.append(SpeakerUtterances(train, devel))
    return speakers


def _generate_noises(rng: np.random.Generator) -> list[Array]:
    """Return stationary low-frequency noise, and impulsive noise of decaying partials."""
    length = NOISE_SECONDS * SAMPLE_RATE
    bin_hz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    stationary = np.fft.irfft(compute_rfft(rng.standard_normal(length)) * np.sqrt(bin_hz) / (1 + bin_hz / 150))
    impulsive, time = 0.02 * rng.standard_normal(length), np.arange(SAMPLE_RATE // 3) / SAMPLE_RATE
    for start in rng.integers(length - len(time), size=4 * NOISE_SECONDS):
        partials = np.sin(2 * np.pi * rng.uniform(300, 5000, (5, 1)) * time).sum(axis=0)
        impulsive[start : start + len(time)] += rng.uniform(0.2, 1) * partials * np.exp(-time / rng.uniform(0.01, 0.06))
    return [noise[None].astype(np.float32) for noise in (stationary, impulsive)]
