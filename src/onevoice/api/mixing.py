"""Generation of a corpus from the user's own speech, noise and RIRs."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from onevoice.api.sources import AudioSource, Recordings, open_sources, to_list
from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError
from onevoice.corpus.mixing import DEFAULT_SNRS_DB, SpeakerUtterances, count_backgrounds, plan_corpus, write_corpus
from onevoice.corpus.model import format_condition
from onevoice.corpus.room import Room, create_measured_room, simulate_room
from onevoice.dsp.channels import preprocess_channels
from onevoice.dsp.resampling import resample_audio
from onevoice.io.discovery import expand_directories, group_by_speaker
from onevoice.io.files import PathLike, write_atomically
from onevoice.io.tables import write_table

MAX_UTTERANCE_SECONDS, SEGMENT_SECONDS = 12, 5  # a longer recording is split into segments of about this length
MAX_SNR_DB = 60
MIN_NOISE_SECONDS = 0.1


def mix(
    speech: Mapping[str, Recordings] | PathLike | Sequence[PathLike],
    noise: Recordings,
    output: PathLike,
    *,
    rooms: Recordings = (),
    seat: Recordings = (),
    snrs_db: Sequence[float] = DEFAULT_SNRS_DB,
    held_out: float = 0.1,
    seed: int = 0,
    rate: int | None = None,
) -> Path:
    """Write a corpus in CHiME-1's layout, with the speakers' names in `speakers.csv`.

    Mono audio is convolved with RIRs. Stereo audio is used as the microphone signals.

    Args:
        speech: Each speaker's recordings by name, a directory for each speaker, or a directory of such directories.
        noise: Files, directories or arrays.
        output: A new directory.
        rooms: Two-channel RIRs. Defaults to a simulated room.
        seat: The target's RIR. Defaults to the one of `rooms` that is nearest to broadside.
        snrs_db: The SNRs of the mixtures.
        held_out: The fraction of the speech that is mixed. The rest is for training.
        seed: Seeds every random choice.
        rate: The sample rate of any arrays, in Hz.

    Returns:
        `output`.
    """
    output = Path(output)
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output}: already exists; name a new directory")
    if not snrs_db or not all(abs(snr) <= MAX_SNR_DB for snr in snrs_db):
        raise InputError(f"snrs_db must hold values in [-{MAX_SNR_DB}, {MAX_SNR_DB}], got {list(snrs_db)}")
    if not 0 < held_out < 1:
        raise InputError(f"held_out must be in (0, 1), got {held_out}")
    if seed < 0:
        raise InputError(f"seed must be >= 0, got {seed}")
    snrs, rng = list({format_condition(snr): float(snr) for snr in snrs_db}.values()), np.random.default_rng(seed)
    recordings = speech if isinstance(speech, Mapping) else group_by_speaker(_expand_root(speech))
    speakers = [_split_utterances(name, open_sources(x, rate), held_out, rng) for name, x in recordings.items()]
    noises = [_read_nonsilent(source, MIN_NOISE_SECONDS) for source in open_sources(noise, rate)]
    if not speakers or not noises:
        raise InputError(f"there is no {'noise' if speakers else 'speech'} to mix; name at least one recording")
    room = _load_room(open_sources(rooms, rate), open_sources(seat, rate))
    with write_atomically(output.resolve()) as directory:
        corpus = plan_corpus(directory, speakers, snrs, count_backgrounds(sum(each.shape[1] for each in noises)))
        write_corpus(corpus, speakers, noises, room, snrs, seed)
        write_table(directory / "speakers.csv", ["speaker", "name"], zip(corpus.training, recordings, strict=True))
    return output


def _expand_root(speech: PathLike | Sequence[PathLike]) -> list[Path]:
    """Replace a sole directory by its subdirectories, if all of its audio is in those."""
    paths = [Path(path) for path in to_list(speech)]
    if len(paths) == 1 and paths[0].is_dir():
        children = dict.fromkeys(paths[0] / path.relative_to(paths[0]).parts[0] for path in expand_directories(paths))
        return list(children) if all(child.is_dir() for child in children) else paths
    return paths


def _split_utterances(
    name: str, sources: Sequence[AudioSource], held_out: float, rng: np.random.Generator
) -> SpeakerUtterances:
    read = lru_cache(maxsize=1)(lambda index: _read_nonsilent(sources[index]))
    utterances, label_counts = dict[str, Callable[[], Array]](), Counter[str]()
    for index, source in enumerate(sources):
        stem = source.content.stem if isinstance(source.content, Path) else "take"
        seconds = read(index).shape[1] / SAMPLE_RATE
        count = 1 if seconds <= MAX_UTTERANCE_SECONDS else math.ceil(seconds / SEGMENT_SECONDS)
        for number, segment in enumerate(np.array_split(read(index), count, axis=1)):
            if segment.any():
                label = stem if count == 1 else f"{stem}_{number + 1:04}"
                while label_counts[label.casefold()]:
                    label_counts[label.casefold()] += 1
                    label = f"{label}_{label_counts[label.casefold()]}"
                label_counts[label.casefold()] = 1
                utterances[label] = partial(lambda i, n, k: np.array_split(read(i), n, axis=1)[k], index, count, number)
    if len(utterances) < 2:
        raise InputError(f"{name}: needs two recordings or over {MAX_UTTERANCE_SECONDS} s, for training and for mixing")
    count = min(max(round(held_out * len(utterances)), 1), len(utterances) - 1)
    selected = set(rng.choice(list(utterances), count, replace=False).tolist())
    devel = {label: utterances.pop(label) for label in list(utterances) if label in selected}
    return SpeakerUtterances(utterances, devel)


def _read_nonsilent(source: AudioSource, min_seconds: float = 0) -> Array:
    samples = resample_audio(source.read_all(), source.rate, SAMPLE_RATE)
    if not samples.size or not (samples := preprocess_channels(samples)).any():
        raise InputError(f"{source.name}: is silent; leave it out")
    if np.count_nonzero(samples.any(axis=0)) < min_seconds * SAMPLE_RATE:
        raise InputError(f"{source.name}: holds less than {min_seconds} s of sound; leave it out")
    return samples


def _load_room(sources: Sequence[AudioSource], targets: Sequence[AudioSource]) -> Room:
    if not sources and not targets:
        return simulate_room()
    if len(targets) > 1:
        raise InputError(f"{targets[1].name}: seat must name one RIR, got {len(targets)}")
    rirs = [resample_audio(source.read_all(), source.rate, SAMPLE_RATE) for source in (*targets, *sources)]
    for source, rir in zip((*targets, *sources), rirs, strict=True):
        if len(rir) != 2 or not rir.any():
            raise InputError(f"{source.name}: is mono or silent; a RIR needs a channel for each microphone")
    return create_measured_room(rirs, rirs[0] if targets else None)
