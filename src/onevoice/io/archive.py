"""Speaker, network and verifier files: `.npz` archives with a kind, a format version and no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.errors import InputError
from onevoice.io.files import write_atomically

METADATA_NAMES = ("kind", "format_version", "header")


def save_archive(path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write `arrays` to `path` atomically, with `kind`, the format `version` and `header` as JSON text."""
    metadata = {"kind": np.array(kind), "format_version": np.array(version), "header": np.array(json.dumps(header))}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, **metadata, **arrays)


def load_archive(path: Path, kind: str, max_version: int, prefix: str = "") -> tuple[dict[str, Any], dict[str, Array]]:
    """Read an archive.

    Args:
        path: The file.
        kind: The expected kind, such as `speaker`.
        max_version: The newest format version that the caller reads.
        prefix: Only arrays whose names start with it are read. The others are returned empty.

    Returns:
        The header, and the arrays by stored name.
    """
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = {x: archive[x] if x.startswith(prefix) or x in METADATA_NAMES else np.empty(0) for x in archive}
        stored_kind, version = str(arrays.pop("kind")), int(arrays.pop("format_version"))
        header = json.loads(str(arrays.pop("header")))
    except OSError as error:
        raise InputError(f"{path}: cannot read this {kind} file ({error.strerror or error})") from error
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a onevoice {kind} file, or a damaged one; make it again") from error
    if stored_kind != kind:
        raise InputError(f"{path}: is a {stored_kind} file, where a {kind} file is needed")
    if version > max_version:
        raise InputError(f"{path}: has format {version}, and this release reads up to {max_version}; upgrade onevoice")
    return header, arrays


@contextmanager
def report_damage(path: Path, kind: str) -> Iterator[None]:
    """Convert a lookup, type or value error in the block to an `InputError` that names the `kind` file at `path`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "; ".join(str(error).splitlines())
        raise InputError(f"{path}: this {kind} file is damaged ({cause}); make it again") from error


def validate_arrays(arrays: Mapping[str, Array], shapes: Mapping[str, str]) -> None:
    """Raise `KeyError` or `ValueError` unless `arrays` has every array of `shapes`, finite and of that shape.

    Args:
        arrays: Arrays by stored name.
        shapes: Space-separated dimensions by stored name. A dimension is a number, or a symbol that must have the
            same size wherever it occurs. A trailing `?` allows NaN, and any shape if the array is empty.
    """
    sizes: dict[str, int] = {}
    for name, specification in shapes.items():
        array, dimensions, is_optional = arrays[name], specification.rstrip("?").split(), specification.endswith("?")
        if is_optional and not array.size:
            continue
        pairs = zip(dimensions, array.shape, strict=False)
        expected = tuple(int(symbol) if symbol.isdigit() else sizes.setdefault(symbol, size) for symbol, size in pairs)
        if array.ndim != len(dimensions) or array.shape != expected or not array.size:
            raise ValueError(f"'{name}' has shape {array.shape}, expected ({', '.join(dimensions)})")
        if array.dtype.kind not in "biufc" or not (np.isfinite(array).all() or (is_optional and not array.ndim)):
            raise ValueError(f"'{name}' holds values that are not finite numbers")
