"""Manifests, which record the files that a job wrote and the contents of its inputs at that time."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onevoice.io.files import get_stat_signature, hash_file, write_text
from onevoice.pipeline.plan import MANIFEST_NAME, compute_digest

SIGNATURE_NAME = ".onevoice-verified"


class Manifest(NamedTuple):
    files: dict[str, str | int]  # each file's digest, or only the size of a link
    inputs: dict[str, str]  # the `digest` of each upstream job's manifest, by key

    @property
    def digest(self) -> str:
        return compute_digest(self.files)

    def save(self, path: Path) -> None:
        """Write the manifest to `path`."""
        write_text(path, json.dumps(self._asdict()))

    def matches_files(self, directory: Path) -> bool:
        """Return whether every listed file in `directory` has its recorded digest or size."""
        try:
            return all(
                expected
                == (
                    os.lstat(f"{directory}/{name}").st_size
                    if isinstance(expected, int)
                    else hash_file(directory / name)
                )
                for name, expected in self.files.items()
            )
        except OSError:
            return False


def load_manifest(path: Path) -> Manifest | None:
    """Return the manifest at `path`, or None if it is missing or damaged. One of format 1 is only its file sizes."""
    try:
        stored = json.loads(path.read_bytes())
        return Manifest(dict(stored.get("files", stored)), dict(stored.get("inputs", {})))
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def load_digests(manifest_paths: Mapping[str, Path]) -> dict[str, str]:
    """Return the digest of each of `manifest_paths`, by the same key."""
    return {key: manifest.digest for key, path in manifest_paths.items() if (manifest := load_manifest(path))}


def record_signature(directory: Path) -> None:
    """Record that the files in the job's `directory` are intact, so that they are not hashed until one is modified."""
    if manifest := load_manifest(directory / MANIFEST_NAME):
        (directory / SIGNATURE_NAME).write_text(_compute_signature(directory, manifest))


def has_recorded_signature(directory: Path, manifest: Manifest) -> bool:
    """Return whether no file of `manifest` in `directory` has been modified since `record_signature`."""
    with suppress(OSError):
        return (directory / SIGNATURE_NAME).read_bytes() == _compute_signature(directory, manifest).encode()
    return False


def _compute_signature(directory: Path, manifest: Manifest) -> str:
    return compute_digest([manifest.digest, *(get_stat_signature(f"{directory}/{name}") for name in manifest.files)])
