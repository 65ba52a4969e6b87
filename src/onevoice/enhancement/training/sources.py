"""Loading of the speech and noise for training: as float16 at unit RMS, of bounded size, and with a held-out part."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from onevoice.augmentation.noise import generate_random_noise
from onevoice.augmentation.rir import convolve_rir, simulate_stereo_rir
from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rms
from onevoice.core.errors import InputError, logger
from onevoice.core.parallel import count_cores, map_in_threads
from onevoice.dsp.channels import preprocess_channels

NOISE_CLIP_SAMPLES = 20 * SAMPLE_RATE
GENERATED_NOISE_SAMPLES = 5 * SAMPLE_RATE
MIN_NOISE_MINUTES = 4  # less is supplemented with generated noise
HELD_OUT_FRACTION = 0.04
Item = TypeVar("Item")


def load_speech(
    speech: Mapping[str, Sequence[Array]],
    split: Callable[[Sequence[Array]], Iterable[Array]],
    max_minutes: float,
    seed: int,
) -> list[list[Array]]:
    """Read each speaker's segments.

    Args:
        speech: Each speaker's enrolment.
        split: Converts an enrolment to the segments to select from.
        max_minutes: The limit for all speakers together. Beyond it, random segments are kept.
        seed: Selects the segments.

    Returns:
        The segments of each speaker who has any, in name order.
    """

    def load_speaker(name: str) -> list[Array]:
        if not (kept := _sample_segments(split(speech[name]), max_minutes / len(speech), np.random.default_rng(seed))):
            logger.warning("Speaker '%s' has no speech, and is left out of training.", name)
        return kept

    if not (speakers := list(filter(None, map_in_threads(load_speaker, sorted(speech), count_cores())))):
        raise InputError("there is no speech to train on")
    return speakers


def load_noise(noise: Sequence[Array], max_minutes: float, channel_count: int, rng: np.random.Generator) -> list[Array]:
    """Return up to `max_minutes` of `noise` as clips in random order, each of shape (channel_count, samples)."""
    recordings = map_in_threads(noise.__getitem__, iter(range(len(noise))), count_cores())
    parts = (np.array_split(x[:channel_count], max(x.shape[-1] // NOISE_CLIP_SAMPLES, 1), axis=-1) for x in recordings)
    clips = _sample_segments((preprocess_channels(x) for x in chain.from_iterable(parts) if x.size), max_minutes, rng)
    missing_samples = MIN_NOISE_MINUTES * 60 * SAMPLE_RATE - sum(clip.shape[-1] for clip in clips)
    count = missing_samples // GENERATED_NOISE_SAMPLES
    generated = [_to_float16(generate_random_noise(GENERATED_NOISE_SAMPLES, rng)[:channel_count]) for _ in range(count)]
    clips = clips * max(len(generated) // max(len(clips), 1), 1) + generated  # recorded noise stays about half
    shuffled = (clips[index] for index in rng.permutation(len(clips)))
    return [x if len(x) == channel_count else apply_stereo_rir(x, simulate_stereo_rir(rng)) for x in shuffled]


def apply_stereo_rir(clip: Array, rir: Array) -> Array:
    """Convolve the first channel of `clip` with `rir`, shape (2, taps)."""
    return _to_float16(convolve_rir(clip[:1].astype(np.float32), rir))


def split_held_out(items: Sequence[Item]) -> tuple[Sequence[Item], Sequence[Item]]:
    """Return the training part and the validation part of `items`. A single item serves as both."""
    cut = len(items) - max(round(len(items) * HELD_OUT_FRACTION), 1)
    return items[: max(cut, 1)], items[cut:]


def _to_float16(audio: Array) -> Array:
    return normalize_rms(audio).astype(np.float16)


def _sample_segments(segments: Iterable[Array], minutes: float, rng: np.random.Generator) -> list[Array]:
    """Return up to `minutes` of the non-silent `segments` in random order, by reservoir sampling."""
    heap, sample_count = list[tuple[float, int, Array]](), 0
    for index, segment in enumerate(filter(np.any, segments)):
        heapq.heappush(heap, (rng.random(), index, _to_float16(segment)))
        sample_count += segment.shape[-1]
        while sample_count > minutes * 60 * SAMPLE_RATE and len(heap) > 1:
            sample_count -= heapq.heappop(heap)[2].shape[-1]
    return [segment for _, _, segment in sorted(heap)]
