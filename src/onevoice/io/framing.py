"""What a file's own framing says about its completeness, for the formats in which FFmpeg does not report it."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO, NamedTuple

HEAD_BYTES = 4096
MAX_OGG_PAGE_BYTES = 65_307
MAX_TRAILER_BYTES = 2**16
W64_GUID = bytes.fromhex("2e91cf11a5d628db04c10000")
MAX_FIRST_PAGE_BYTES = 512


class Framing(NamedTuple):
    is_truncated: bool = False
    is_wav: bool = False
    has_unlisted_data: bool = False  # the recorder stopped without updating the header
    frame_count: int = 0  # from an MP3 file's Xing header
    is_ogg: bool = False
    is_plain_wav: bool = False  # linear PCM or float, with sizes that match the file exactly
    missing_sizes: Sequence[tuple[int, bytes]] = ()  # the offset and value of each size that FFmpeg needs filled in


def split_streams(file: BinaryIO, framing: Framing) -> Iterator[bytes]:
    """Yield the parts that FFmpeg must get in place of `file`: the links of an Ogg chain, or a repaired copy."""
    file.seek(0)
    if framing.missing_sizes:
        content = bytearray(file.read())
        for offset, size in framing.missing_sizes:
            content[offset : offset + len(size)] = size
        yield bytes(content)
    if not framing.is_ogg:
        return
    pages = []  # that begin a stream; adjacent ones belong to one link
    while header := file.read(27):
        pages += [file.tell() - 27] if header.startswith(b"OggS\0\x02") else []
        file.seek(sum(file.read(header[-1])), os.SEEK_CUR)
    starts = [start for previous, start in pairwise(pages) if start - previous > MAX_FIRST_PAGE_BYTES]
    for start, stop in pairwise([0, *starts, file.tell()] if starts else []):
        file.seek(start)
        yield file.read(stop - start)


def inspect_framing(file: BinaryIO) -> Framing:
    """Compare the sizes that the seekable `file` declares with its length."""
    head, length = file.read(HEAD_BYTES), file.seek(0, os.SEEK_END)
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        declared = 8 + int.from_bytes(head[4:8], "little")
        is_placeholder = declared >= 0x7FFF0000 and length < 0x7FFF0000  # written to a pipe
        offset = head.find(b"data")
        is_plain = declared == length == offset + 8 + int.from_bytes(head[offset + 4 : offset + 8], "little")
        is_plain &= head[12:16] == b"fmt " and head[20:22] in (b"\1\0", b"\3\0")
        file.seek(min(declared, length))
        has_more = length - declared > MAX_TRAILER_BYTES and file.read(3) not in (b"ID3", b"id3", b"LIS")
        return Framing(declared > length + 8 and not is_placeholder, True, has_more, is_plain_wav=is_plain)
    if head.startswith(b"FORM") and (offset := head.find(b"SSND\0\0\0\0")) > 0:  # AIFF, written to a pipe
        return Framing(missing_sizes=[(x + 4, min(length - x - 8, 2**32 - 1).to_bytes(4, "big")) for x in (0, offset)])
    if head.startswith(b"riff" + W64_GUID + b"\xff" * 8) and (offset := head.find(b"data")) > 0:
        return Framing(missing_sizes=[(offset + 16, (length - offset).to_bytes(8, "little"))])
    if head.startswith((b"RF64", b"riff")):  # the second is Wave64
        offset = 20 if head.startswith(b"RF64") else 16
        return Framing(length < int.from_bytes(head[offset : offset + 8], "little") < 2**62)
    if head.startswith(b"caff") and (offset := head.find(b"data")) > 0:
        return Framing(length < offset + 12 + int.from_bytes(head[offset + 4 : offset + 12], "big", signed=True))
    if head.startswith(b"OggS"):
        file.seek(max(length - MAX_OGG_PAGE_BYTES, 0))
        page = file.read().rpartition(b"OggS\0")[2]  # 21 more header bytes, the segment count, and the segment sizes
        return Framing(len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]]), is_ogg=True)
    tag_size = 10 + sum(x << 7 * (3 - i) for i, x in enumerate(head[6:10])) if head.startswith(b"ID3") else 0
    file.seek(tag_size)
    xing = re.match(rb"\xff.{12,36}?(?:Xing|Info)\0\0\0[\x01\x03\x07\x0f](.{4})", file.read(56), re.DOTALL)
    return Framing(frame_count=int.from_bytes(xing[1], "big") if xing else 0)
