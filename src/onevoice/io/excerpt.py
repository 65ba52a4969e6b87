"""A recording that is not one whole file: a span of time, some channels, or one file for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

CHANNEL_SEPARATOR = "|"


@dataclass(frozen=True)
class Excerpt:
    paths: tuple[Path, ...]  # their channels are concatenated
    start: float = 0.0  # in seconds
    end: float | None = None
    channels: tuple[int, ...] = ()  # from 0; empty for all

    def __str__(self) -> str:
        span = f" from {self.start:.10g} s" * bool(self.start) + ("" if self.end is None else f" to {self.end:.10g} s")
        return CHANNEL_SEPARATOR.join(map(str, self.paths)) + span + "".join(f" channel {x + 1}" for x in self.channels)

    def get_samples(self, rate: int) -> slice:
        """Return the excerpt's span at `rate` Hz."""
        return slice(round(self.start * rate), None if self.end is None else round(self.end * rate))

    def to_list(self) -> list[Any]:
        """Return the fields as JSON values."""
        return [list(map(str, self.paths)), self.start, self.end, list(self.channels)]

    @classmethod
    def from_list(cls, values: Sequence[Any]) -> Self:
        """Invert `to_list`."""
        return cls(tuple(map(Path, values[0])), values[1], values[2], tuple(values[3]))


Recording = Path | Excerpt


def to_excerpt(recording: Recording) -> Excerpt:
    """Return `recording` as an `Excerpt`."""
    return recording if isinstance(recording, Excerpt) else Excerpt((recording,))


def list_paths(recording: Recording) -> tuple[Path, ...]:
    """Return the files of `recording`."""
    return recording.paths if isinstance(recording, Excerpt) else (recording,)


def cut_recording(recording: Recording, start: float = 0, end: float | None = None) -> Recording:
    """Return the span from `start` to `end` seconds of the files of `recording`. A whole file is its path."""
    excerpt = replace(to_excerpt(recording), start=float(start), end=None if end is None else float(end))
    return excerpt.paths[0] if excerpt == Excerpt(excerpt.paths[:1]) else excerpt
