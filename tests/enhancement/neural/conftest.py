"""Synthetic speakers and noise, convolved with known RIRs."""

import numpy as np
import pytest
import scipy.signal

from onevoice.augmentation.rir import convolve_rir, simulate_stereo_rir
from onevoice.core.arrays import SAMPLE_RATE, normalize_rms
from onevoice.enhancement.neural.network import NetworkSettings, train_network
from onevoice.enhancement.neural.speaker_features import compute_speaker_features
from onevoice.enhancement.stage import TrainingData


class Simulator:
    def __init__(self):
        self.target_rir, self.second_rir, self.noise_rir = (
            simulate_stereo_rir(np.random.default_rng(seed)) for seed in (1, 2, 3)
        )

    def make_dry(self, seed, seconds=2.0, pitch_hz=120):
        """Syllables of a buzz with a wandering pitch, and a little breath."""
        rng = np.random.default_rng(seed)
        time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
        pitch = pitch_hz * (1 + 0.06 * np.sin(2 * np.pi * rng.uniform(0.5, 2) * time + rng.uniform(0, 6)))
        buzz = scipy.signal.sawtooth(2 * np.pi * pitch.cumsum() / SAMPLE_RATE) + 0.05 * rng.standard_normal(len(time))
        syllables = np.maximum(np.sin(2 * np.pi * rng.uniform(1.5, 2.5) * time), 0) ** 2
        return normalize_rms((buzz * syllables)[None].astype(np.float32), -30)

    def make_speech(self, seed, seconds=2.0, pitch_hz=120, room=None):
        return normalize_rms(
            convolve_rir(self.make_dry(seed, seconds, pitch_hz), self.target_rir if room is None else room), -30
        )

    def make_noise(self, seed, seconds=2.0, room=None):
        white = np.random.default_rng(seed).standard_normal((1, round(seconds * SAMPLE_RATE)))
        dry = scipy.signal.lfilter([1], [1, -0.8], white).astype(np.float32)
        return normalize_rms(convolve_rir(dry, self.noise_rir if room is None else room), -30)

    def make_enrolment(self, **voice):
        return [self.make_speech(seed, **voice) for seed in range(100, 108)]

    def make_training(self, checkpoints):
        speech = {"low": self.make_enrolment(), "high": self.make_enrolment(pitch_hz=230)}
        return TrainingData(speech, [self.make_noise(seed, 20) for seed in range(12)], checkpoints)

    @staticmethod
    def compute_snr_db(reference, estimate):
        return 10 * np.log10(np.square(reference).sum() / np.square(estimate - reference).sum())


@pytest.fixture(scope="session")
def simulator():
    return Simulator()


@pytest.fixture(scope="session")
def speaker_features(simulator):
    return compute_speaker_features(simulator.make_enrolment())


@pytest.fixture(scope="session")
def trained(simulator, tmp_path_factory):
    pytest.importorskip("torch")
    return train_network(simulator.make_training(tmp_path_factory.mktemp("checkpoints")), NetworkSettings(steps=70))
