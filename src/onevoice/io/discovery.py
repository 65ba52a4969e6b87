"""Finding audio files in directories, and pairing files by stem."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from onevoice.core.errors import InputError, logger
from onevoice.io.audio import AUDIO_SUFFIXES
from onevoice.io.decoder import decode_audio


def is_hidden(name: str) -> bool:
    """Return whether the file `name` is operating system metadata, such as `.DS_Store`, `._*` or `__MACOSX`."""
    return name.startswith(".") or name == "__MACOSX"


def find_audio_files(directory: Path, suffixes: tuple[str, ...] = AUDIO_SUFFIXES) -> list[Path]:
    """Return the files with one of `suffixes` in `directory` and below it, in sorted order."""
    paths = []
    for name, is_directory in sorted((entry.name, entry.is_dir()) for entry in os.scandir(directory)):
        if is_hidden(name):
            continue
        if is_directory:
            if not directory.resolve().is_relative_to((directory / name).resolve()):  # a link to a parent is a cycle
                paths += find_audio_files(directory / name, suffixes)
        elif name.lower().endswith(suffixes):
            paths.append(directory / name)
    return paths


def find_recordings(directory: Path) -> list[Path]:
    """Return the files in `directory` and below it that have an audio suffix or decode as audio, and log the others."""
    recordings, skipped = list[Path](), list[Path]()
    for path in find_audio_files(directory, ("",)):
        (recordings if path.suffix.lower() in AUDIO_SUFFIXES or _has_audio(path) else skipped).append(path)
    if skipped:
        names = ", ".join(str(path.relative_to(directory)) for path in skipped)
        logger.warning("%s: skipped what holds no audio: %s", directory, names)
    return recordings


def _has_audio(path: Path) -> bool:
    with suppress(InputError, OSError):
        return next(decode_audio(path), None) is not None
    return False


def expand_directories(paths: Iterable[Path]) -> list[Path]:
    """Return `paths`, with each directory replaced by the audio files in it."""
    files = []
    for path in paths:
        if not (matches := find_recordings(path) if path.is_dir() else [path]):
            raise InputError(f"{path}: no audio files in this directory")
        files += matches
    return files


def group_by_stem(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group `paths` by their case-folded stems."""
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(path.stem.casefold(), []).append(path)
    return groups


def list_parent_names(path: Path) -> list[str]:
    """Return the case-folded names of the parent directories of `path`, innermost first."""
    return [part.casefold() for part in reversed(path.parent.parts)]


def group_by_speaker(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Name a speaker after each distinct directory in `paths`. The files in `paths` are together one more speaker."""
    distinct = {path.resolve(): path for path in paths}.values()
    files = [path for path in distinct if not path.is_dir()]
    return {str(path): [path] for path in distinct if path.is_dir()} | ({str(files[0]): files} if files else {})
