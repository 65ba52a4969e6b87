"""Audio arguments: a file, a file object, or an array with its sample rate."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError, collect_errors, raise_errors
from onevoice.dsp.channels import DEAD_CHANNEL_RATIO, MAX_MICROPHONES
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.enrolment import ENROLMENT_BLOCK_SECONDS
from onevoice.io.audio import convert_to_float, read_blocks
from onevoice.io.decoder import Media, decode_audio, describe_media
from onevoice.io.discovery import expand_directories
from onevoice.io.files import PathLike

Audio = PathLike | BinaryIO | ArrayLike  # an array has shape (samples,) or (samples, channels), as soundfile returns it
Recordings = Audio | Sequence[Audio]  # files, directories or arrays
SUPPORTED_RATES = range(4_000, 384_001)
MAX_CHANNELS = 64


class Statistics(NamedTuple):
    sample_count: int
    peak: float
    levels: Array  # of each channel, in proportion to its RMS


@dataclass(frozen=True)
class AudioSource:
    """A validated recording that can be read repeatedly, whole or in blocks."""

    content: Media | Array  # an array has shape (channels, samples)
    rate: int
    channels: tuple[int, ...]  # the selected ones, from 0

    @property
    def name(self) -> str:
        return "the array" if isinstance(self.content, np.ndarray) else describe_media(self.content)

    @cached_property
    def statistics(self) -> Statistics:
        """Measured by decoding the whole recording."""
        count, peak, energies = 0, 0.0, np.zeros(len(self.channels))
        for block in self.read_blocks():
            count, peak = count + block.shape[1], max(peak, float(block.max()), -float(block.min()))
            energies += block.var(axis=1) * block.shape[1]
        return Statistics(count, peak, np.sqrt(energies))

    @property
    def seconds(self) -> float:
        return self.statistics.sample_count / self.rate

    def read_blocks(self, block_seconds: float = 5) -> Iterator[Array]:
        """Yield float32 blocks of `block_seconds`, shape (channels, samples), at the recording's own sample rate."""
        if not isinstance(samples := self.content, np.ndarray):
            return (block[list(self.channels)] for block, _ in read_blocks(samples, block_seconds))
        size = round(block_seconds * self.rate)
        return (np.ascontiguousarray(samples[self.channels, i : i + size]) for i in range(0, samples.shape[1], size))

    def read_all(self) -> Array:
        """Return the recording, shape (channels, samples), at its own sample rate."""
        return np.hstack(list(self.read_blocks()))

    def read_resampled_blocks(self) -> Iterator[Array]:
        """Yield the recording as 16 kHz blocks of the length that enrolment uses."""
        return (resample_audio(block, self.rate, SAMPLE_RATE) for block in self.read_blocks(ENROLMENT_BLOCK_SECONDS))

    def keep_live_channels(self, max_count: int) -> Self:
        """Return the source with at most the first `max_count` of its live channels."""
        if len(self.channels) <= max_count:
            return self
        is_live = self.statistics.levels >= DEAD_CHANNEL_RATIO * self.statistics.levels.max()
        return replace(self, channels=tuple(np.array(self.channels)[is_live][:max_count].tolist()))


def open_source(audio: Audio, rate: int | None = None, channels: Sequence[int] | None = None) -> AudioSource:
    """Validate a recording.

    Args:
        audio: A file, a binary file object, or anything that `numpy.asarray` converts.
        rate: The sample rate of an array, in Hz.
        channels: Up to eight channel numbers, from 1. Defaults to all.

    Returns:
        The source.
    """
    content: Media | Array
    if isinstance(audio, str | os.PathLike) or hasattr(audio, "read"):
        content = Path(audio) if isinstance(audio, str | os.PathLike) else _read_file_object(audio)
        samples, rate = next(decode_audio(content), (np.empty((1, 0)), SAMPLE_RATE))
    else:
        content = samples = _convert_array(audio, rate)
    source = AudioSource(content, int(rate or 0), tuple(range(len(samples))))
    if not samples.size:
        raise InputError(f"{source.name}: holds no samples")
    if source.rate not in SUPPORTED_RATES:
        raise InputError(f"{source.name}: its rate is {source.rate} Hz; use one from 4000 to 384000 Hz")
    if channels is None:
        return source
    if not 0 < len(channels) <= MAX_MICROPHONES or any(number - 1 not in source.channels for number in channels):
        remedy = f"name up to {MAX_MICROPHONES} from 1 to {len(source.channels)}"
        raise InputError(f"{source.name}: cannot use channels {','.join(map(str, channels))}; {remedy}")
    return replace(source, channels=tuple(number - 1 for number in channels))


def open_sources(
    recordings: Recordings, rate: int | None = None, channels: Sequence[int] | None = None
) -> list[AudioSource]:
    """Open the first two live channels of each of `recordings` or their directories. Errors are raised together."""
    sources, errors, items = [], list[str](), to_list(recordings)
    is_one_array = items and not hasattr(items[0], "read") and not isinstance(items[0], str | os.PathLike)
    if is_one_array and np.size(items[0]) <= MAX_CHANNELS < len(items):  # a list of samples
        items = [recordings]
    for item in items:
        for recording in expand_directories([Path(item)]) if isinstance(item, str | os.PathLike) else [item]:
            with collect_errors(errors):
                sources.append(open_source(recording, rate, channels).keep_live_channels(2))
    raise_errors(errors)
    return sources


def to_list(argument: Any) -> list[Any]:
    """Return `argument` as a list. A single path, file object or array becomes its only item."""
    is_single = isinstance(argument, str | os.PathLike) or hasattr(argument, "read") or hasattr(argument, "__array__")
    return [argument] if is_single else list(argument)


def _read_file_object(file: Any) -> bytes:
    if isinstance(file, io.TextIOBase):
        raise InputError("the file object is in text mode; open it with 'rb'")
    return bytes(file.read())


def _convert_array(audio: Any, rate: int | None) -> Array:
    if rate is None:
        raise InputError("the array needs its sample rate; pass rate=...")
    try:
        array = np.asarray(audio)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"the audio cannot be converted to an array ({error})") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise InputError(f"the array is {array.dtype} {array.shape}; pass real (samples,) or (samples, channels)")
    if array.ndim == 2 and array.size and array.shape[1] > min(MAX_CHANNELS, max(len(array), 2)):
        raise InputError(f"the array's shape {array.shape} looks swapped; pass (samples, channels), as with array.T")
    if array.dtype == np.int64 and array.size:  # no audio has 64 bits: it is the type of a list of Python integers
        array = array.astype(
            next(
                x
                for x in (np.int16, np.int32, np.int64)
                if np.iinfo(x).min <= array.min() and array.max() <= np.iinfo(x).max
            )
        )
    if not np.isfinite(samples := convert_to_float(np.atleast_2d(array.T))).all():
        raise InputError("the array holds samples that are NaN or infinite")
    return samples
