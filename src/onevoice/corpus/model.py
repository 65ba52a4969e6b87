"""The representation of a corpus, independent of its layout on disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.io.excerpt import Recording

SPLITS = ("devel", "test")
SPLIT_NAMES = {
    "train": "train",
    "enrol": "train",
    "enroll": "train",
    "dev": "devel",
    "devel": "devel",
    "valid": "devel",
    "test": "test",
    "eval": "test",
}
DEFAULT_CONDITION = "default"


@dataclass(frozen=True)
class Mixture:
    split: str
    speaker: str
    condition: str
    utterance: str
    path: Recording
    reference: Recording | None = None
    enrolment: Recording | None = None  # its own, in place of the speaker's training speech
    transcript: str = ""


@dataclass
class Corpus:
    training: dict[str, list[Recording]] = field(default_factory=dict)  # each speaker's clean speech
    noise: list[Recording] = field(default_factory=list)  # for training
    mixtures: list[Mixture] = field(default_factory=list)
    # Errors in the layout, each with its mixture if it concerns only one.
    errors: list[tuple[str, Mixture | None]] = field(default_factory=list)
    is_chime_format: bool = True  # every file must then be 16 kHz stereo; otherwise it is converted on reading

    def add_utterance(self, utterance: Mixture) -> None:
        """Add `utterance` as a mixture, or if its split is `train`, its clean speech as training speech."""
        if utterance.split != "train":
            self.mixtures.append(utterance)
        else:
            self.training.setdefault(utterance.speaker, []).append(utterance.path)


def assign_splits(paths: Sequence[Path]) -> dict[Path, str]:
    """Return `train`, `devel` or `test` for each of `paths` whose name has such a word. An exact name wins."""
    candidates: dict[str, list[Path]] = {}
    for path in paths:
        if splits := [SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES]:
            candidates.setdefault(splits[-1], []).append(path)
    for split, matches in candidates.items():
        matches[:] = [path for path in matches if path.name.lower() in SPLIT_NAMES] or matches
        if len(matches) > 1:
            raise InputError(f"{matches[0]}: and {matches[1].name} could both be the {split} split; keep one there")
    return {matches[0]: split for split, matches in candidates.items()}


def parse_span(start: str, end: str | None) -> tuple[float, float | None]:
    """Parse the times of a segment, which are seconds or `hh:mm:ss`, with a decimal point or comma.

    >>> parse_span("1,5", "1:02.25")
    (1.5, 62.25)
    """
    if not all(
        re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?", text)
        for text in (start, "0" if end is None else end)
    ):
        raise InputError(f"the start and end must be seconds from 0, not '{start}' and '{end or ''}'")
    first, last = (
        sum(float(x) * 60**i for i, x in enumerate(text.replace(",", ".").split(":")[::-1]))
        for text in (start, end or "inf")
    )
    if last <= first:
        raise InputError(f"the end, {end}, is not after the start, {start}")
    return first, None if end is None else last


def parse_snr(condition: str) -> float | None:
    """Return the SNR in dB that the name `condition` encodes, or None.

    >>> parse_snr("m6dB"), parse_snr("\N{MINUS SIGN}2,5 dB"), parse_snr("9"), parse_snr("kitchen")
    (-6.0, -2.5, 9.0, None)
    """
    match = re.fullmatch(r"([m\N{MINUS SIGN}+-]?)(\d+(?:[.,]\d+)?) ?(?:dB)?", condition, re.IGNORECASE)
    return match and float(match[2].replace(",", ".")) * (1 if match[1] in ("", "+") else -1)


def format_condition(snr_db: float) -> str:
    """Return CHiME's name for the condition `snr_db`, such as `m6dB`."""
    return f"{snr_db + 0:g}dB".replace("-", "m")


def get_natural_key(name: str) -> list[str | int]:
    """Return a sort key for `name` that orders s2 before s10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
