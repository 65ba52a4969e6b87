"""The default method's SDR with six microphones and with their first two, in simulated rooms.

python benchmarks/microphone_array.py CORPUS NOISE_DIRECTORY

The corpus gives dry mono speech: each speaker's training audio, and the references.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyroomacoustics
from peers import SAMPLE_RATE, Array

from onevoice import enhance, enrol
from onevoice.core.arrays import normalize_rms
from onevoice.corpus.layouts import read_corpus
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.bss_eval import BssEval

ROOM_SIZE, T60_SECONDS, ARRAY_RADIUS = np.array([6, 5, 3]), 0.4, 0.1


def simulate_images(sources: Sequence[Array], rng: np.random.Generator) -> Array:
    """Return each of `sources` at each microphone, shape (sources, 6, samples), from random positions 1 to 2 m away."""
    absorption, order = pyroomacoustics.inverse_sabine(T60_SECONDS, ROOM_SIZE)
    room = pyroomacoustics.ShoeBox(
        ROOM_SIZE, SAMPLE_RATE, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    for source in sources:
        offset = rng.uniform(1, 2) * np.exp(2j * np.pi * rng.random())
        room.add_source([3 + offset.real, 2.5 + offset.imag, rng.uniform(1.2, 1.8)], source)
    room.add_microphone_array(np.vstack([pyroomacoustics.circular_2D_array((3, 2.5), 6, 0, ARRAY_RADIUS), np.ones(6)]))
    return room.simulate(return_premix=True).astype(np.float32)


def main() -> None:
    corpus, noises, rng = read_corpus(Path(sys.argv[1])), find_audio_files(Path(sys.argv[2])), np.random.default_rng(0)
    references, results = {x.speaker: read_audio(x.reference)[0] for x in corpus.mixtures}, defaultdict(list)
    for (name, speech), other in zip(references.items(), np.roll(list(references), 1), strict=True):
        others = (references[other], *(read_audio(noises[index])[0] for index in rng.integers(len(noises), size=2)))
        images = simulate_images(
            [normalize_rms(speech), *(normalize_rms(np.resize(x, len(speech)), -5) for x in others)], rng
        )
        speaker, hiss = (
            enrol(corpus.training[name]),
            rng.standard_normal(images.shape[1:], np.float32) * images[0].std(),
        )
        mixture = 0.01 * (images.sum(axis=0) + 0.03 * hiss)
        is_faulty = np.arange(6)[:, None] == rng.integers(1, 6)
        inputs = {"One microphone": mixture[:1], "The first two": mixture[:2], "Six": mixture}
        inputs |= {"Six, one dead": mixture * ~is_faulty, "Six, one noisy": mixture + 0.03 * hiss * is_faulty}
        estimates = {"Unprocessed": mixture[0]} | {x: enhance(y.T, speaker, SAMPLE_RATE) for x, y in inputs.items()}
        for label, ratios in zip(estimates, BssEval(images[0, 0]).score(list(estimates.values())), strict=True):
            results[label].append(ratios[0])
    print(
        Table(
            "", ["", *results], [["Mean SDR, dB", *(format_number(np.mean(x)) for x in results.values())]]
        ).to_markdown()
    )


if __name__ == "__main__":
    main()
