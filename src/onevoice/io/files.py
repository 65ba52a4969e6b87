"""Atomic writes, and protection of existing files."""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from onevoice.core.cleanup import pending_temporary_paths, remove_path
from onevoice.core.errors import InputError

PathLike = str | os.PathLike[str]
TEMPORARY_PREFIX = ".unfinished-"
MAX_NAME_BYTES = 220  # file systems allow 255, including a suffix


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}{path.suffix}")
    pending_temporary_paths.add(temporary_path)
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # it names no file, or only the temporary one
            error.filename = str(path)
        raise
    finally:
        remove_path(temporary_path)
        pending_temporary_paths.discard(temporary_path)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def create_symlink(link: Path, target: Path) -> None:
    """Create or replace `link`, as a relative symbolic link to `target`, atomically."""
    with write_atomically(link) as temporary_path:
        temporary_path.symlink_to(os.path.relpath(target.resolve(), link.parent.resolve()))


def link_or_copy(source: str, destination: str) -> None:
    """Create or replace `destination` as a hard link to `source`, or as a copy where there are no hard links."""
    with suppress(FileNotFoundError):
        os.unlink(destination)  # noqa: PTH108
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def validate_output(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """Raise `InputError` if `output` is one of `inputs` under any name, or if it exists and `force` is not set."""
    if not output.exists():
        return
    if output.is_dir():
        raise InputError(f"{output}: is a directory; name a file to write")
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: is also an input, and inputs are never overwritten; choose another output")
    if not force:
        raise InputError(f"{output}: already exists; choose another output, or replace it with --force")


def escape_file_name(text: str) -> str:
    """Convert `text` to one path component. Distinct texts get distinct names; a long one ends in a hash.

    >>> escape_file_name("Zoë's kitchen"), escape_file_name("../a/b")
    ("Zoë's kitchen", '%2E.%2Fa%2Fb')
    """
    name = re.sub(r'^\.|[%/\\:*?"<>|\x00-\x1f]', lambda match: f"%{ord(match[0]):02X}", text)
    if len(encoded := os.fsencode(name)) <= MAX_NAME_BYTES:
        return name
    return f"{encoded[: MAX_NAME_BYTES - 18].decode(errors='ignore')}%%{xxhash.xxh3_64_hexdigest(encoded)}"


def get_stat_signature(path: PathLike) -> str:
    """Return a string that changes whenever the file at `path` is modified or replaced, or "" if it is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116 (tens of thousands of calls, some with plain strings)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def hash_file(path: Path) -> str:
    """Return the 128-bit XXH3 hash of the file at `path`, in hexadecimal."""
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def hash_path(path: Path) -> str:
    """Return `hash_file` of a file, or a hash of the names and contents of the files in a directory and below it."""
    if not path.is_dir():
        return hash_file(path) if path.is_file() else ""
    entries = [(name, hash_path(path / name)) for name in sorted(list_files(path))]
    return xxhash.xxh3_128_hexdigest(ascii(entries).encode())


def list_files(directory: Path) -> list[str]:
    """Return the relative path of every file and symbolic link in `directory` and below it."""
    return [
        f"{parent}/{name}"[len(str(directory)) + 1 :]
        for parent, subdirectories, files in os.walk(directory)
        for name in (*files, *(name for name in subdirectories if Path(parent, name).is_symlink()))
    ]
