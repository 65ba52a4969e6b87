"""Reading recordings as float32 arrays, and the cache's own WAV files."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError
from onevoice.dsp.chunking import split_stream
from onevoice.dsp.resampling import resample_audio
from onevoice.io.decoder import Media, decode_audio, describe_media
from onevoice.io.excerpt import Excerpt, Recording

BLOCK_SAMPLES = 65_536
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".3g2"),
    *(".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".mxf"),
)
AUDIO_SUFFIXES = (
    *(".wav", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".wv", ".ape"),
    *(".sph", ".nist", ".wv1", ".wv2", ".shn", ".ogg", ".oga", ".opus", ".spx", ".mp2", ".mp3", ".ac3", ".eac3"),
    *(".m4a", ".m4b", ".qta", ".aac", ".wma", ".amr", ".mka", ".weba", *VIDEO_SUFFIXES),
)


def convert_to_float(samples: Array) -> Array:
    """Return `samples` as float32. Integers are scaled so that their type's range is -1 to 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, "C", copy=False)
    scaled = samples.astype(np.float32, "C")
    scaled *= 2.0 ** (1 - 8 * samples.itemsize)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def read_blocks(media: Media | Excerpt, block_seconds: float | None = None) -> Iterator[tuple[Array, int]]:
    """Yield `media` as blocks of `block_seconds`, shape (channels, samples), each with the sample rate."""
    if not isinstance(media, Excerpt):
        yield from _read_file_blocks(media, block_seconds, 0)
        return
    position = 0
    for blocks in zip(*(_read_file_blocks(path, block_seconds, media.start) for path in media.paths), strict=False):
        span = media.get_samples(rate := blocks[0][1])
        length = min(block.shape[1] for block, _ in blocks)
        length = length if span.stop is None else min(length, span.stop - span.start - position)
        yield np.vstack([block[:, :length] for block, _ in blocks])[list(media.channels) or slice(None)], rate
        if (position := position + length) + span.start == span.stop:
            return


def _read_file_blocks(media: Media, block_seconds: float | None, start_seconds: float) -> Iterator[tuple[Array, int]]:
    if (first := next(frames := decode_audio(media, start_seconds), None)) is None:
        return
    rate = first[1]
    size = max(round(block_seconds * rate), 1) if block_seconds else BLOCK_SAMPLES
    for _, samples in split_stream((frame for frame, _ in chain([first], frames)), size, 0):
        block = convert_to_float(samples)
        if samples.dtype.kind == "f" and not np.isfinite(block).all():
            raise InputError(f"{describe_media(media)}: holds samples that are NaN or infinite; export it again")
        yield block, rate


def read_native_audio(path: Recording) -> tuple[Array, int]:
    """Return the file at `path`, shape (channels, samples), and its sample rate. An empty file is 16 kHz mono."""
    blocks = list(read_blocks(path)) or [(np.empty((1, 0), np.float32), SAMPLE_RATE)]
    return blocks[0] if len(blocks) == 1 else (np.hstack([block for block, _ in blocks]), blocks[0][1])


def read_audio(path: Recording) -> Array:
    """Return the file at `path`, shape (channels, samples), resampled to 16 kHz."""
    return resample_audio(*read_native_audio(path), SAMPLE_RATE)


def read_wav(path: Path, samples: slice = slice(0, None)) -> Array:
    """Return `samples` of a file from `write_wav`, shape (samples,) or (channels, samples)."""
    audio, _ = soundfile.read(os.fsencode(path), start=samples.start, stop=samples.stop, dtype="float32")
    return np.ascontiguousarray(audio.T)


def write_wav(path: Path, audio: Array) -> None:
    """Write 16 kHz `audio`, shape (samples,) or (channels, samples), to `path` as 32-bit float WAV."""
    from scipy.io import wavfile  # unlike soundfile, it writes no timestamp and does not call fsync

    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, SAMPLE_RATE, np.asarray(audio.T, np.float32))
