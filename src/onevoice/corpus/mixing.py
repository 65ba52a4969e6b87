"""Generation of a corpus in CHiME-1's layout, from speech, noise and RIRs."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onevoice.augmentation.noise import add_noise
from onevoice.core.arrays import SAMPLE_RATE, Array, compute_rms, normalize_rms
from onevoice.corpus.model import Corpus, Mixture, format_condition
from onevoice.corpus.room import Room, spatialize_audio
from onevoice.dsp.vad import trim_digital_silence
from onevoice.io.audio import write_wav

CHIME_LEVEL_DB = -35.0
DEFAULT_SNRS_DB = (-6.0, -3.0, 0.0, 3.0, 6.0, 9.0)
MAX_NOISE_SOURCES = 3
SOURCE_LEVEL_STD_DB = 4.0
PREROLL_SAMPLES = SAMPLE_RATE // 2  # an excerpt starts this early, so that its reverberation has built up
SEGMENT_SAMPLES, SEGMENTS_PER_BACKGROUND, MAX_BACKGROUNDS = 3 * SAMPLE_RATE, 20, 20


class SpeakerUtterances(NamedTuple):
    """For each utterance's name, a function that reads it."""

    train: Mapping[str, Callable[[], Array]]
    devel: Mapping[str, Callable[[], Array]]


def plan_corpus(
    directory: Path, speakers: Sequence[SpeakerUtterances], snrs_db: Sequence[float], background_count: int
) -> Corpus:
    """Return the paths in `directory` that `write_corpus` fills, with `background_count` files of training noise."""
    corpus = Corpus(noise=[directory / f"train/background/noise_{index:02}.wav" for index in range(background_count)])
    for number, (train, devel) in enumerate(speakers, 1):
        corpus.training[f"s{number}"] = [directory / f"train/reverberated/id{number}/{name}.wav" for name in train]
        for name, condition in itertools.product(devel, map(format_condition, snrs_db)):
            path, reference = (directory / f"devel/isolated/{x}/s{number}_{name}.wav" for x in (condition, "clean"))
            corpus.mixtures.append(Mixture("devel", f"s{number}", condition, path.stem, path, reference))
    return corpus


def count_backgrounds(noise_samples: int) -> int:
    """Return the number of training noise files for `noise_samples` of source noise."""
    return min(noise_samples // (SEGMENT_SAMPLES * SEGMENTS_PER_BACKGROUND) + 1, MAX_BACKGROUNDS)


def write_corpus(
    corpus: Corpus,
    speakers: Sequence[SpeakerUtterances],
    noises: Sequence[Array],
    room: Room,
    snrs_db: Sequence[float],
    seed: int,
) -> None:
    """Write a corpus's files.

    Args:
        corpus: The output of `plan_corpus`.
        speakers: As passed to `plan_corpus`.
        noises: Each of shape (channels, samples). The first half of each is for training, the second for the mixtures.
        room: The RIRs for mono audio.
        snrs_db: As passed to `plan_corpus`.
        seed: Seeds the noise excerpts.
    """
    rng, mixtures = np.random.default_rng(seed), iter(corpus.mixtures)
    train_noise, devel_noise = zip(*(np.array_split(trim_digital_silence(x), 2, axis=1) for x in noises), strict=True)
    for speaker, paths in zip(speakers, corpus.training.values(), strict=True):
        for read, path in zip(speaker.train.values(), paths, strict=True):
            write_wav(Path(str(path)), normalize_rms(spatialize_audio(read(), room.target_rir), CHIME_LEVEL_DB))
        for read in speaker.devel.values():
            clean = normalize_rms(spatialize_audio(read(), room.target_rir), CHIME_LEVEL_DB)
            for snr_db, mixture in zip(snrs_db, mixtures, strict=False):
                write_wav(
                    Path(str(mixture.path)),
                    add_noise(clean, _mix_noise(devel_noise, clean.shape[-1], room, rng), snr_db),
                )
            write_wav(Path(str(mixture.reference or mixture.path)), clean)
    for path in corpus.noise:
        segments = (_mix_noise(train_noise, SEGMENT_SAMPLES, room, rng) for _ in range(SEGMENTS_PER_BACKGROUND))
        write_wav(Path(str(path)), np.hstack([normalize_rms(segment, CHIME_LEVEL_DB) for segment in segments]))


def _mix_noise(noises: Sequence[Array], length: int, room: Room, rng: np.random.Generator) -> Array:
    """Sum one to `MAX_NOISE_SOURCES` excerpts of `noises`, each through a random interferer RIR."""
    total, remaining = np.zeros((2, length), np.float32), rng.integers(1, MAX_NOISE_SOURCES + 1)
    while remaining:
        noise = noises[int(rng.integers(len(noises)))]
        start = rng.integers(noise.shape[-1])
        excerpt = noise.take(np.arange(start - PREROLL_SAMPLES, start + length), axis=1, mode="wrap")
        if compute_rms(excerpt[:, PREROLL_SAMPLES:]):  # digital silence cannot be scaled to a level
            image = spatialize_audio(excerpt, room.interferer_rirs[int(rng.integers(len(room.interferer_rirs)))])
            total += normalize_rms(image[:, PREROLL_SAMPLES:], float(rng.normal(0, SOURCE_LEVEL_STD_DB)))
            remaining -= 1
    return total
