"""The content hash and format of each audio file, cached for as long as the file's stat signature is unchanged."""

import json
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError, collect_errors, get_error_messages
from onevoice.core.parallel import map_in_threads
from onevoice.core.progress import ProgressBar
from onevoice.io.audio import read_blocks
from onevoice.io.excerpt import Excerpt, Recording, list_paths
from onevoice.io.files import get_stat_signature, hash_file, write_text

MIN_AGE_NS = 2 * 10**9  # a younger file could change again within its file system's timestamp resolution
READER_THREADS = 4
MAX_OVERSHOOT_SECONDS = 0.5  # as in Kaldi, a segment may end this far after its recording


class AudioMetadata(NamedTuple):
    stat_signature: str
    digest: str
    rate: int
    channel_count: int
    sample_count: int
    is_silent: bool

    @property
    def seconds(self) -> float:
        return self.sample_count / self.rate

    @property
    def length(self) -> str:
        return f"{self.sample_count} samples at {self.rate} Hz"

    def has_same_duration(self, other: "AudioMetadata") -> bool:
        """Compare with `other`: exactly at one sample rate, and to within a resampler's rounding between two."""
        return abs(self.seconds - other.seconds) * min(self.rate, other.rate) < 0.99


def compute_excerpt_digest(excerpt: Excerpt, file_digests: Sequence[str]) -> str:
    """Return the hash of the content of `excerpt`, from those of its files."""
    return xxhash.xxh3_128_hexdigest(repr([*file_digests, *excerpt.to_list()[1:]]).encode())


def _describe_excerpt(excerpt: Excerpt, files: Sequence[AudioMetadata]) -> AudioMetadata:
    first, channel_count = files[0], sum(file.channel_count for file in files)
    for path, file in zip(excerpt.paths, files, strict=True):
        if (file.rate, file.sample_count) != (first.rate, first.sample_count):
            raise InputError(f"{path}: its length is {file.length}, but {excerpt.paths[0]} has {first.length}")
    if excerpt.start >= first.seconds or (excerpt.end or 0) > first.seconds + MAX_OVERSHOOT_SECONDS:
        raise InputError(f"{excerpt}: lies beyond the recording's end at {first.seconds:g} s")
    if any(channel >= channel_count for channel in excerpt.channels):
        raise InputError(f"{excerpt}: the recording has only {channel_count} channels")
    return AudioMetadata(
        "|".join(file.stat_signature for file in files),
        compute_excerpt_digest(excerpt, [file.digest for file in files]),
        first.rate,
        len(excerpt.channels) or channel_count,
        len(range(first.sample_count)[excerpt.get_samples(first.rate)]),
        all(file.is_silent for file in files),
    )


class AudioMetadataCache:
    """Holds the `entries` of the scanned files, and persists them in the JSON file at `path`."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_modified = path, False
        self.entries: dict[Recording, AudioMetadata] = {}
        try:
            self._stored = {name: AudioMetadata(*values) for name, values in json.loads(path.read_bytes()).items()}
        except (OSError, ValueError, TypeError):  # a missing or damaged cache is rebuilt
            self._stored = {}

    def scan_files(self, recordings: Iterable[Recording]) -> list[str]:
        """Add `recordings` to `entries`, and return a message for each one that cannot be read."""
        unknown, recordings = [], list(recordings)
        excerpts = dict.fromkeys(x for x in recordings if isinstance(x, Excerpt) and x not in self.entries)
        for path in dict.fromkeys(
            x for recording in recordings for x in list_paths(recording) if x not in self.entries
        ):
            if (stored := self._stored.get(name := str(path))) and stored.stat_signature == get_stat_signature(name):
                self.entries[path] = stored
            else:
                unknown.append(path)
        errors = map_in_threads(self._read_metadata, unknown, READER_THREADS) if unknown else ()
        messages = [x for x in ProgressBar("Checking recordings", len(unknown), unit="file").iterate_items(errors) if x]
        for excerpt in (x for x in excerpts if all(y in self.entries for y in x.paths)):
            with collect_errors(messages):
                self.entries[excerpt] = _describe_excerpt(excerpt, [self.entries[path] for path in excerpt.paths])
        return messages

    def save(self) -> None:
        """Write the cache, if it has changed."""
        if self._is_modified:
            write_text(self._path, json.dumps(self._stored))

    def _read_metadata(self, path: Path) -> str | None:
        signature, start_ns = get_stat_signature(path), time.time_ns()
        try:
            blocks = [(rate, *block.shape, bool(block.any())) for block, rate in read_blocks(path)]
            rates, channel_counts, lengths, is_nonzero = zip(*blocks or [(SAMPLE_RATE, 2, 0, False)], strict=True)
            entry = AudioMetadata(
                signature, hash_file(path), rates[0], channel_counts[0], sum(lengths), not any(is_nonzero)
            )
        except (InputError, OSError) as error:
            return get_error_messages(error)[0]
        self.entries[path] = entry
        if start_ns - path.stat().st_ctime_ns > MIN_AGE_NS:
            self._stored[str(path)], self._is_modified = entry, True
        return None
