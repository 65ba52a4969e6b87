"""Deletion of the cache that neither the latest run nor a named one uses. Only files in a manifest are deleted."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onevoice.core.errors import InputError
from onevoice.io.files import TEMPORARY_PREFIX, list_files
from onevoice.pipeline.cache import SIGNATURE_NAME, load_manifest
from onevoice.pipeline.plan import ALL_RUNS, FROZEN_PLAN, MANIFEST_NAME, PART_MANIFESTS, WORK_DIRECTORY, get_log_path
from onevoice.pipeline.run_record import RunRecord
from onevoice.pipeline.runs import list_run_links

KEY_PATTERN = re.compile(r"[0-9a-f]{16}(-[0-9a-f]{8})?")
TIMESTAMP_NAME = ".snakemake_timestamp"
TEMPORARY_PATTERN = re.compile(re.escape(TEMPORARY_PREFIX) + r"[0-9a-f]{12}")


class UnusedDirectory(NamedTuple):
    kind: str
    path: Path
    files: list[Path]


def require_working_directory() -> None:
    """Raise `InputError` unless a run has been started in the current directory."""
    if not FROZEN_PLAN.is_file():
        raise InputError(f"{Path.cwd()}: is no working directory (it has no {FROZEN_PLAN}); name one with --workdir")


def find_unused(include_runs: bool) -> list[UnusedDirectory]:
    """Find the unused cache. `include_runs` adds the results of the runs that are neither the latest nor named."""
    kept_runs = list_run_links()
    used, unused = {directory for link in kept_runs for directory in RunRecord.load(link).cache_directories}, []
    for path in _find_real_directories(WORK_DIRECTORY, "*/*/*"):
        if TEMPORARY_PATTERN.fullmatch(path.name):
            unused.append(UnusedDirectory("unfinished", path, [path / name for name in list_files(path)]))
        elif str(path) not in used and (files := _list_manifest_files(path)):
            logs = [get_log_path(path), get_log_path(path).with_suffix(".tsv")]
            unused.append(UnusedDirectory(path.parts[1], path, [*logs, path / SIGNATURE_NAME, *files]))
    for path in _find_real_directories(ALL_RUNS, "*") if include_runs else ():
        if path.resolve() not in [link.resolve() for link in kept_runs] and (files := _list_manifest_files(path)):
            unused.append(UnusedDirectory("old results", path, files))
    return unused


def measure_sizes(unused: list[UnusedDirectory]) -> tuple[Counter[str], int]:
    """Return the bytes that deleting `unused` frees, by kind, and those that other hard links keep allocated."""
    links: dict[int, list[tuple[str, os.stat_result]]] = {}
    for kind, _, files in unused:
        for status in (path.lstat() for path in files if os.path.lexists(path)):
            links.setdefault(status.st_ino, []).append((kind, status))
    freed_bytes, linked_bytes = Counter[str](), 0
    for (kind, status), *others in links.values():
        if status.st_nlink > 1 + len(others):
            linked_bytes += status.st_size
        else:
            freed_bytes[kind] += status.st_size
    return freed_bytes, linked_bytes


def delete_unused(unused: list[UnusedDirectory]) -> None:
    """Delete the files of `unused`, and the directories that this leaves empty."""
    for _, directory, files in unused:
        for path in files:
            path.unlink(missing_ok=True)
        for subdirectory, _, _ in os.walk(directory, topdown=False):
            with suppress(OSError):  # it holds a user's file
                Path(subdirectory).rmdir()


def _find_real_directories(root: Path, pattern: str) -> Iterator[Path]:
    """Yield the matches that involve no symbolic link below `root`."""
    return (x for x in sorted(root.glob(f"{pattern}/")) if x.resolve() == root.resolve() / x.relative_to(root))


def _list_manifest_files(directory: Path) -> list[Path]:
    """The manifests are last, so that an interrupted deletion can resume from them."""
    paths = [directory / MANIFEST_NAME, *directory.glob(f"{PART_MANIFESTS}/*.json")]
    manifests = {path: manifest for path in paths if (manifest := load_manifest(path))}
    if not KEY_PATTERN.fullmatch(directory.name) or not manifests:
        return []
    listed = (directory / name for manifest in manifests.values() for name in manifest.files)
    inside = (path for path in listed if path.parent.resolve().is_relative_to(directory.resolve()))
    return [*inside, *directory.rglob(TIMESTAMP_NAME), *manifests]
