"""Encoding of audio through PyAV, beside the tags and the unchanged picture of another file."""

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from onevoice.core.arrays import Array
from onevoice.core.errors import InputError
from onevoice.io.decoder import find_video_streams, open_media

# Tags that describe the original's encoding or level, and not its content.
STALE_TAG_PATTERN = re.compile(
    r"encoder|major_brand|minor_version|compatible_brands|duration|itun.*|replaygain.*|r128.*|handler_name|vendor_id"
)
# FFmpeg reads these fields of a Broadcast WAV under one name, and writes them from another.
BEXT_NAMES = {
    "comment": "description",
    "encoded_by": "originator",
    "date": "origination_date",
    "creation_time": "origination_time",
}
BITS_PER_SECOND = 96_000  # per channel, for a lossy codec


class AudioStream(NamedTuple):
    container: str
    codec: str
    rate: int
    channel_count: int


def read_tags(path: Path) -> dict[str, str]:
    """Return the tags of the file at `path` that still hold after enhancement, by lower-case name."""
    with open_media(path) as container:
        tags = (container.streams.audio[0].metadata if container.format.name == "ogg" else {}) | container.metadata
    return {name.lower(): text for name, text in tags.items() if text and not STALE_TAG_PATTERN.fullmatch(name.lower())}


def encode_audio(path: Path, blocks: Iterable[Array], form: AudioStream, original: Path, has_picture: bool) -> None:
    """Write a file.

    Args:
        path: The output file.
        blocks: Consecutive float32 audio, each of shape (samples, channels).
        form: The output's format.
        original: The file whose tags are kept.
        has_picture: Copy the video streams of `original`, with the audio where its own audio started.
    """
    tags, options = read_tags(original), {"wav": {"rf64": "auto"}, "aiff": {"write_id3v2": "1"}}.get(form.container, {})
    if form.container == "wav" and "time_reference" in tags:
        tags |= {field: tags[name] for name, field in BEXT_NAMES.items() if name in tags}
        options["write_bext"] = "1"
    with ExitStack() as stack:
        output = stack.enter_context(av.open(f"file:{path}", "w", form.container, container_options=options))
        output.metadata.update(tags)
        source = stack.enter_context(open_media(original)) if has_picture else None
        try:
            copies = {
                x: output.add_stream_from_template(x, opaque=True)
                for x in (find_video_streams(source) if source else ())
            }
        except ValueError as error:
            raise InputError(f"cannot hold the picture of {original}; end the name with .mkv") from error
        start = _find_audio_start(original) if copies else 0.0
        packets = [_encode_blocks(output, blocks, form, start), _copy_packets(source, copies)]
        for packet in heapq.merge(*packets, key=lambda x: (x.dts or 0) * x.time_base):
            output.mux(packet)


def _find_audio_start(path: Path) -> float:
    with open_media(path) as container:
        for packet in container.demux(container.streams.audio[0]):
            with suppress(av.InvalidDataError):
                for frame in packet.decode():
                    return frame.time or 0.0
    return 0.0


def _encode_blocks(output: Any, blocks: Iterable[Array], form: AudioStream, start_seconds: float) -> Iterator[Any]:
    layout, position = "mono" if form.channel_count == 1 else "stereo", round(start_seconds * form.rate)
    stream = output.add_stream(
        form.codec, form.rate, layout=layout, **({"format": "s32"} if form.codec == "flac" else {})
    )
    if stream.codec_context.codec.lossy:
        stream.codec_context.bit_rate = min(BITS_PER_SECOND, 4 * form.rate) * form.channel_count
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.time_base, frame.pts = form.rate, Fraction(1, form.rate), position
        position += len(block)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _copy_packets(source: Any, copies: Mapping[Any, Any]) -> Iterator[Any]:
    for packet in source.demux(*copies) if copies else ():
        if packet.size:
            packet.stream = copies[packet.stream]
            yield packet
