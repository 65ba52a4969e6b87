"""Audio for tests that need no shared recordings: the demo's voices, in a simulated room."""

from functools import cache, partial

import numpy as np

from onevoice.core.arrays import compute_rms, normalize_rms
from onevoice.corpus.demo import DEMO_VOICES
from onevoice.corpus.mixing import SpeakerUtterances, plan_corpus, write_corpus
from onevoice.corpus.room import simulate_room, spatialize_audio
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files
from onevoice.metrics.bss_eval import BssEval

get_room = cache(simulate_room)


def list_utterances(voice):
    return find_audio_files(DEMO_VOICES / voice)


def load_utterance(voice, first, count=1, position=None):
    """`(2, samples)` of some sentences, from the enrolled position or from another position."""
    dry = np.concatenate([read_audio(path) for path in list_utterances(voice)[first : first + count]], axis=1)
    return normalize_rms(
        spatialize_audio(dry, get_room().target_rir if position is None else get_room().interferer_rirs[position]), -35
    )


def make_noise(length, seed=0, position=0):
    return normalize_rms(
        spatialize_audio(
            np.random.default_rng(seed).standard_normal((1, length), np.float32), get_room().interferer_rirs[position]
        ),
        -35,
    )


def compute_sdr(reference, estimate):
    return float(BssEval(reference).score(estimate)[0])


def measure_gain_db(estimate, reference):
    return 20 * np.log10(compute_rms(estimate) / compute_rms(reference))


def write_small_corpus(directory):
    """Two speakers, each with eight training sentences and two at each of two SNRs."""
    speakers = []
    for voice in ("ljspeech", "john"):
        readers = [(path.stem, partial(read_audio, path)) for path in list_utterances(voice)[:10]]
        speakers.append(SpeakerUtterances(dict(readers[2:]), dict(readers[:2])))
    noises = [np.random.default_rng(0).standard_normal((1, 64_000), np.float32), load_utterance("cori", 0, 6)[:1]]
    write_corpus(
        plan_corpus(directory, speakers, (-6, 6), background_count=1), speakers, noises, get_room(), (-6, 6), seed=0
    )
