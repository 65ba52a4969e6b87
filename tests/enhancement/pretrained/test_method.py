"""The shipped network."""

import subprocess
import sys

import numpy as np
import pytest
from speech import compute_sdr, load_utterance, measure_gain_db

from onevoice import enhance, enrol
from onevoice.core.errors import InputError
from onevoice.corpus.layouts import read_corpus
from onevoice.enhancement.pretrained.method import SHIPPED_NETWORK
from onevoice.io.audio import read_audio
from onevoice.metrics.snr import compute_si_sdr


def test_shipped_file_is_small_and_needs_no_pytorch(john):
    assert SHIPPED_NETWORK.stat().st_size < 15e6
    script = f"import onevoice, sys; onevoice.enhance([0.1, -0.2] * 8000, {str(john)!r}, 16000)"
    script += "; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_default_method_on_mono_is_pretrained(john, example):
    mono = example[1][:, 0]
    np.testing.assert_array_equal(enhance(mono, john, 16_000), enhance(mono, john, 16_000, method="pretrained"))
    assert compute_sdr(example[0][:, 0], enhance(mono, john, 16_000)) > compute_sdr(example[0][:, 0], mono) + 8


def test_turns_of_another_speaker_fall_and_chunks_leave_no_seam(john):
    turns = [load_utterance(voice, 3 * index, 3)[0] for index, voice in enumerate(3 * ["john", "ljspeech"])]
    parts = np.split(enhance(np.concatenate(turns), john, 16_000), np.cumsum([len(turn) for turn in turns[:-1]]))
    assert all(compute_si_sdr(turn, part) > 20 for turn, part in zip(turns[::2], parts[::2], strict=True))
    assert all(measure_gain_db(part, turn) < -15 for turn, part in zip(turns[1::2], parts[1::2], strict=True))


def test_real_speech_in_noise_gains(shared_data):
    corpus = read_corpus(shared_data / "voicebank/manifest.csv")
    speaker, gains = enrol(corpus.training["p232"]), []
    for mixture in [each for each in corpus.mixtures if each.speaker == "p232"][::5]:
        reference, noisy = read_audio(mixture.reference)[0], read_audio(mixture.path)[0]
        gains.append(compute_si_sdr(reference, enhance(noisy, speaker, 16_000)) - compute_si_sdr(reference, noisy))
    assert min(gains) > 0
    assert np.mean(gains) > 6


@pytest.mark.parametrize("damage", ["missing", "shape", "nan", "graph"])
def test_damaged_network_file_is_named(john, example, tmp_path, damage):
    arrays, name = dict(np.load(SHIPPED_NETWORK)), "encoder.pooling.weight"
    weight = arrays.pop(name)
    changes = {"missing": {}, "shape": {name: weight[1:]}, "nan": {name: weight * np.nan}}
    np.savez(
        tmp_path / "bad.npz", **arrays | changes.get(damage, {name: weight, "separator": arrays["separator"][:999]})
    )
    with pytest.raises(InputError, match=r"bad\.npz: .*damaged"):
        enhance(example[1], john, 16_000, network=tmp_path / "bad.npz")
