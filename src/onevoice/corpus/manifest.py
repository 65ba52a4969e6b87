"""A corpus in any layout, listed in a CSV file."""

from functools import cache
from pathlib import Path

from onevoice.core.errors import InputError, describe_unknown_name
from onevoice.corpus.model import DEFAULT_CONDITION, Corpus, Mixture, parse_span
from onevoice.io.excerpt import CHANNEL_SEPARATOR, Excerpt, Recording, cut_recording, to_excerpt
from onevoice.io.files import escape_file_name
from onevoice.io.tables import CsvRow, normalize_name, read_table

ROLES = {
    **dict.fromkeys(("train", "enrol", "enroll"), "train"),
    **dict.fromkeys(("noise", "background"), "noise"),
    **dict.fromkeys(("devel", "dev", "mixture"), "devel"),
    "test": "test",
}


def read_manifest(path: Path) -> Corpus:
    """Read the manifest at `path`. Names that differ only in case are one name, with its first spelling."""
    corpus, speakers = Corpus(is_chime_format=False), dict[str, str]()
    directory, get_spelling = path.parent, cache(lambda name: speakers.setdefault(normalize_name(name), name))
    for row in read_table(path, ("speaker", "role", "path"))[1]:
        try:  # `collect_errors` would format the location of every row
            _add_row(corpus, row, get_spelling(row["speaker"]), directory)
        except InputError as error:
            corpus.errors += [(f"{row.location}: {message}", None) for message in error.args]
    return corpus


def _add_row(corpus: Corpus, row: CsvRow, speaker: str, directory: Path) -> None:
    if (role := ROLES.get(row["role"].lower())) is None:
        raise InputError(describe_unknown_name("role", row["role"], ROLES))
    if (files := _resolve_files(directory, row["path"])) is None or (role != "noise" and not speaker):
        raise InputError(f"the {'speaker' if files else 'path'} is empty")
    start, end = row["start"], row["end"]
    recording = cut_recording(files, *parse_span(start or "0", end or None)) if start or end else files
    if role == "noise":
        corpus.noise.append(recording)
    elif role == "train":
        corpus.training.setdefault(speaker, []).append(recording)
    else:
        excerpt = to_excerpt(recording)
        span = (
            f"_{excerpt.start:.10g}-{excerpt.end or 'end'}".removesuffix(".0") if excerpt.start or excerpt.end else ""
        )
        names = (
            row["condition"] or DEFAULT_CONDITION,
            escape_file_name(row["utterance"]) or excerpt.paths[0].stem + span,
        )
        reference = _resolve_files(directory, row["reference"])
        enrolment = _resolve_files(directory, row["enrolment"] or row["enrollment"])
        corpus.mixtures.append(Mixture(role, speaker, *names, recording, reference, enrolment, row["transcript"]))


def _resolve_files(directory: Path, cell: str) -> Recording | None:
    paths = [directory / name for x in cell.replace("\\", "/").split(CHANNEL_SEPARATOR) if (name := x.strip())]
    return Excerpt(tuple(paths)) if len(paths) > 1 else paths[0] if paths else None
