"""Decoding of any audio or video file, through PyAV. Lengths come from the decoded samples, not from headers."""

import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO

import av
import soundfile

from onevoice.core.arrays import Array
from onevoice.core.errors import InputError
from onevoice.io.framing import Framing, inspect_framing, split_streams

Media = Path | bytes  # a local file, or a file's content
MAX_SHORTFALL_SECONDS = 0.25  # against the declared duration, which includes a codec's delay and padding
MAX_GAP_SECONDS = 0.05  # a longer gap in a video's sound is filled with silence, so that it stays in sync
EXACT_DURATION_FORMATS = frozenset({"flac", "aiff", "mov", "matroska", "nistsphere", "wv", "ape", "tta"})
SEEKABLE_FORMATS = frozenset(
    {"wav", "w64", "flac", "aiff", "caf", "nistsphere", "mp3", "mov,mp4,m4a,3gp,3g2,mj2", "ogg"}
)
PRE_ROLL_SECONDS = 1  # in which a lossy decoder and the resampler settle
PLAIN_BLOCK_SAMPLES = 65_536
TAG_MARKERS = (b"ID3", b"TAG", b"APET")  # between joined MP3 or AAC files
OPUS_RATES = (8000, 12000, 16000, 24000, 48000)


def describe_media(media: Media) -> str:
    """Return the name of `media` in error messages."""
    return str(media) if isinstance(media, Path) else "the file object"


@contextmanager
def open_media(media: Media, name: str = "", format_name: str | None = None, **options: str) -> Iterator[Any]:
    """Yield the PyAV container of `media`. It can open nothing else, so a playlist or a URL fetches nothing."""
    with _open_file(media) as file:
        try:
            options["protocol_whitelist"] = "none"
            with av.open(file, "r", format_name, container_options=options) as container:
                yield container
        except av.FFmpegError as error:
            raise InputError(f"{name or describe_media(media)}: cannot be read as audio ({error.strerror})") from error


def find_video_streams(container: Any) -> list[Any]:
    """Return the video streams of `container`, without cover art."""
    return [x for x in container.streams.video if not x.disposition & av.stream.Disposition.attached_pic]


def decode_audio(media: Media, start_seconds: float = 0) -> Iterator[tuple[Array, int]]:
    """Yield the first audio stream of `media` from `start_seconds` as short blocks, each with the sample rate.

    A block has shape (channels, samples), and the stream's own sample type. Later parts of a joined stream are
    converted to the rate and channels of the first. Damage raises `InputError`.
    """
    with _open_file(media) as file:
        framing, name = inspect_framing(file), describe_media(media)
        if framing.is_plain_wav and isinstance(media, Path):
            yield from _read_plain_wav(media, start_seconds)
            return
        parts = split_streams(file, framing)
        first = next(parts, media)
        skipped = max(math.floor(start_seconds) - PRE_ROLL_SECONDS, 0) if first is media else 0
        frames = (x for part in chain([first], parts) for x in _decode_part(part, framing, name, skipped))
        position = 0
        for frame in _unify_frames(frames):
            excess = round(start_seconds * frame.sample_rate) - skipped * frame.sample_rate - position
            position += frame.samples
            if excess < frame.samples:
                yield _to_array(frame)[:, max(excess, 0) :], frame.sample_rate


def _read_plain_wav(path: Path, start_seconds: float) -> Iterator[tuple[Array, int]]:
    """Read what needs no decoding. Corpora hold tens of thousands of such files, and PyAV takes three times as long."""
    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            if start := min(round(start_seconds * file.samplerate), file.frames):
                file.seek(start)
            sample_type = "int16" if file.subtype == "PCM_16" else "float32"
            for _ in range(start, file.frames, PLAIN_BLOCK_SAMPLES):
                yield file.read(PLAIN_BLOCK_SAMPLES, sample_type, always_2d=True).T, file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as audio ({error.error_string.rstrip('.')})") from error


def _decode_part(media: Media, framing: Framing, name: str, start_seconds: int) -> Iterator[Any]:
    options = {"probesize": "32"} if framing.is_wav else {}  # its header suffices, and probing takes 6 ms
    options |= {"ignore_length": "1"} if framing.has_unlisted_data else {}
    with open_media(media, name, "wav" if framing.is_wav else None, **options) as container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError(f"{name}: holds no audio that can be decoded")
        stream, seconds = container.streams.audio[0], float(start_seconds)
        frames = (
            _seek_frames(container, stream, name, start_seconds)
            if start_seconds
            else _decode_frames(container, stream, name)
        )
        for frame in _unify_frames(frames, _get_opus_rate(stream)):
            seconds += frame.samples / frame.sample_rate
            yield frame
        if framing.is_truncated or seconds < _get_declared_seconds(container, framing) - MAX_SHORTFALL_SECONDS:
            raise InputError(f"{name}: is cut off after {seconds:.2f} s; copy or export it again")


def _open_file(media: Media) -> BinaryIO:
    if isinstance(media, bytes):
        return io.BytesIO(media)
    if not media.is_file():
        raise InputError(f"{media}: {'is a directory, not an audio file' if media.is_dir() else 'no such file'}")
    return media.open("rb")


def _decode_frames(container: Any, stream: Any, name: str) -> Iterator[Any]:
    seconds, start, has_video = 0.0, None, bool(find_video_streams(container))
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            if any(marker in bytes(packet) for marker in TAG_MARKERS) or not seconds:  # a stream may start anywhere
                continue
            raise InputError(f"{name}: is damaged or cut off at {seconds:.2f} s; copy or export it again") from error
        for frame in frames:
            if has_video and frame.time is not None:
                start = frame.time if start is None else start
                if MAX_GAP_SECONDS < (gap := frame.time - start - seconds) < 3600:
                    yield from _create_silence(frame, round(gap * frame.sample_rate))
                    seconds += gap
            seconds += frame.samples / frame.sample_rate
            yield frame


def _seek_frames(container: Any, stream: Any, name: str, start_seconds: int) -> Iterator[Any]:
    """Yield the frames from exactly `start_seconds`. They are found by seeking where timestamps count samples."""
    if (first := next(frames := _decode_frames(container, stream, name), None)) is None:
        return
    frames, position = chain([first], frames), 0
    if (
        container.format.name in SEEKABLE_FORMATS
        and not find_video_streams(container)
        and stream.codec_context.name != "shorten"
    ):
        container.seek(first.pts + int((start_seconds - 0.5) / stream.time_base), stream=stream)
        if (frame := next(frames := _decode_frames(container, stream, name), None)) is None:
            return
        frames, position = chain([frame], frames), round((frame.pts - first.pts) * stream.time_base * frame.sample_rate)
    for frame in frames:
        excess, position = start_seconds * frame.sample_rate - position, position + frame.samples
        if 0 < excess < frame.samples:
            (fifo := av.AudioFifo()).write(_clear_timestamp(frame))
            fifo.read(excess)
            yield fifo.read()
        elif excess <= 0:
            yield frame


def _clear_timestamp(frame: Any) -> Any:
    frame.pts = None
    return frame


def _create_silence(template: Any, sample_count: int) -> Iterator[Any]:
    for start in range(0, sample_count, template.sample_rate):
        frame = av.AudioFrame(template.format, template.layout, min(template.sample_rate, sample_count - start))
        frame.sample_rate = template.sample_rate
        for plane in frame.planes:
            plane.update(bytes([128 * template.format.name.startswith("u8")]) * plane.buffer_size)
        yield frame


def _unify_frames(frames: Iterable[Any], rate: int | None = None) -> Iterator[Any]:
    """Convert `frames` to the sample type and channels of the first, and to `rate` or else to its rate."""
    first = None
    for form, group in groupby(frames, lambda x: (x.format.name, x.layout.name, x.sample_rate)):
        if form == (first := first or (*form[:2], rate or form[2])):
            yield from group
            continue
        resampler = av.AudioResampler(*first)
        for frame in group:
            yield from resampler.resample(_clear_timestamp(frame))
        yield from resampler.resample(None)


def _to_array(frame: Any) -> Array:
    if frame.format.is_planar and frame.layout.nb_channels >= 8:  # PyAV cannot list that many planes safely
        (frame,) = av.AudioResampler(frame.format.packed).resample(frame)
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def _get_opus_rate(stream: Any) -> int | None:
    """Opus always decodes at 48 kHz. Its header has the rate that was encoded (RFC 7845, section 5.1)."""
    header = stream.codec_context.extradata or b""
    rate = int.from_bytes(header[12:16], "little")
    return rate if header.startswith(b"OpusHead") and rate in OPUS_RATES else None


def _get_declared_seconds(container: Any, framing: Framing) -> float:
    """Return the duration that the file states for its audio, or 0 if there is only an estimate."""
    stream = container.streams.audio[0]
    if framing.frame_count and (rate := stream.codec_context.sample_rate):  # FFmpeg estimates if more was appended
        return (framing.frame_count - 4) * (1152 if rate >= 32_000 else 576) / rate  # less the delay and the padding
    if container.format.name.partition(",")[0] not in EXACT_DURATION_FORMATS:
        return 0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):  # Matroska's end time
        start = float((stream.start_time or 0) * stream.time_base)
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - start
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
