"""Writing audio in the format that the file's suffix selects, with the tags and the picture of its original."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soundfile

from onevoice.core.arrays import Array
from onevoice.core.errors import InputError
from onevoice.io.audio import BLOCK_SAMPLES, VIDEO_SUFFIXES
from onevoice.io.decoder import OPUS_RATES
from onevoice.io.encoder import AudioStream, encode_audio, read_tags
from onevoice.io.files import write_atomically

FULL_SCALE = 1 - 2**-15
LOSSY_PEAK = 0.7  # a lossy codec's output overshoots its input
SOUNDFILE_TAGS = {"track": "tracknumber"} | {
    x: x for x in ("title", "artist", "album", "date", "genre", "comment", "copyright")
}


class OutputFormat(NamedTuple):
    container: str  # FFmpeg's name, or in upper case libsndfile's, for what PyAV cannot encode at its exact length
    codec: str
    max_peak: float = FULL_SCALE
    rates: tuple[int, ...] | None = None


MP3_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
AAC_RATES = (*MP3_RATES, 64000, 88200, 96000)
OUTPUT_FORMATS = {
    **dict.fromkeys((".wav", ".bwf"), OutputFormat("wav", "pcm_f32le")),
    ".w64": OutputFormat("w64", "pcm_s24le"),
    ".caf": OutputFormat("caf", "pcm_s24be"),
    ".flac": OutputFormat("flac", "flac"),
    **dict.fromkeys((".aif", ".aiff", ".aifc"), OutputFormat("aiff", "pcm_s24be")),
    **dict.fromkeys((".sph", ".nist"), OutputFormat("NIST", "PCM_16")),
    **dict.fromkeys((".ogg", ".oga"), OutputFormat("OGG", "VORBIS", LOSSY_PEAK)),
    ".opus": OutputFormat("opus", "libopus", LOSSY_PEAK, OPUS_RATES),
    ".mp3": OutputFormat("MP3", "MPEG_LAYER_III", LOSSY_PEAK, MP3_RATES),
    **dict.fromkeys((".m4a", ".m4b", ".mp4", ".m4v"), OutputFormat("mp4", "aac", LOSSY_PEAK, AAC_RATES)),
    ".3gp": OutputFormat("3gp", "aac", LOSSY_PEAK, AAC_RATES),
    **dict.fromkeys((".mts", ".m2ts", ".ts"), OutputFormat("mpegts", "aac", LOSSY_PEAK, AAC_RATES)),
    ".mov": OutputFormat("mov", "pcm_s24le"),
    **dict.fromkeys((".mkv", ".mka"), OutputFormat("matroska", "flac")),
    ".webm": OutputFormat("webm", "libopus", LOSSY_PEAK, OPUS_RATES),
    ".avi": OutputFormat("avi", "pcm_s16le"),
}


def get_writable_path(path: Path) -> Path:
    """Return `path` if its format can be written, and otherwise `path` with `.mkv` or `.wav` appended."""
    suffix = path.suffix.lower()
    return (
        path
        if suffix in OUTPUT_FORMATS
        else path.with_name(path.name + (".mkv" if suffix in VIDEO_SUFFIXES else ".wav"))
    )


def export_audio(path: Path, blocks: Iterable[Array], rate: int, original: Path) -> None:
    """Write audio atomically. If any sample would clip, all are attenuated.

    Args:
        path: The output file.
        blocks: Consecutive audio, each of shape (channels, samples).
        rate: Their sample rate in Hz.
        original: The file whose tags are kept. If both are videos, its picture is copied too.
    """
    container, codec, max_peak, _ = _select_format(path, rate)
    with write_atomically(path) as temporary_path, tempfile.TemporaryFile(dir=path.parent) as spool:
        peak, channel_count = max_peak, 1
        for block in blocks:
            spool.write(block.T.astype(np.float32, copy=False).tobytes())
            peak, channel_count = max(peak, float(np.abs(block).max(initial=0))), len(block)
        spool.seek(0)
        chunks = iter(partial(spool.read, 4 * channel_count * BLOCK_SAMPLES), b"")
        frames = (np.frombuffer(x, np.float32).reshape(-1, channel_count) * np.float32(max_peak / peak) for x in chunks)
        try:
            if container.isupper():
                _write_with_soundfile(
                    temporary_path, frames, rate, channel_count, container, codec, read_tags(original)
                )
            else:
                has_picture = path.suffix.lower() in (*VIDEO_SUFFIXES, ".ts")
                encode_audio(
                    temporary_path, frames, AudioStream(container, codec, rate, channel_count), original, has_picture
                )
        except (RuntimeError, AssertionError, av.FFmpegError) as error:  # soundfile asserts that all was written
            cause = getattr(error, "strerror", None) or "check its directory's permissions and free space"
            raise InputError(f"{path}: cannot be written ({cause})") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _write_with_soundfile(
    path: Path,
    frames: Iterable[Array],
    rate: int,
    channel_count: int,
    container: str,
    codec: str,
    tags: Mapping[str, str],
) -> None:
    with soundfile.SoundFile(os.fsencode(path), "w", rate, channel_count, codec, format=container) as file:
        for name in SOUNDFILE_TAGS.keys() & tags.keys() if container != "NIST" else ():
            setattr(file, SOUNDFILE_TAGS[name], tags[name])
        for samples in frames:  # libsndfile crashes on a much larger Vorbis write
            file.write(samples)


def _select_format(path: Path, rate: int) -> OutputFormat:
    if (selected := OUTPUT_FORMATS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path}: cannot write {path.suffix} files; end the name with one of {' '.join(OUTPUT_FORMATS)}"
        )
    if selected.rates and rate not in selected.rates:
        raise InputError(f"{path}: {path.suffix} cannot hold audio at {rate} Hz; end the name with .wav, .flac or .mkv")
    return selected
