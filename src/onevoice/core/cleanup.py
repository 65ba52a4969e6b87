"""Removal of temporary files when a worker process receives a signal."""

import os
import shutil
import signal
from pathlib import Path
from typing import NoReturn

from onevoice.core.errors import EXIT_INTERRUPTED

pending_temporary_paths: set[Path] = set()


def remove_path(path: Path) -> None:
    """Delete the file, link or directory at `path`, if it exists. Links are not followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def cleanup_and_exit(*_: object) -> NoReturn:
    """Remove `pending_temporary_paths` and exit at once. Compilers and finalizers would swallow an exception."""
    try:
        for path in list(pending_temporary_paths):
            remove_path(path)
    finally:
        os._exit(EXIT_INTERRUPTED)


def install_cleanup_handlers() -> None:
    """Handle SIGINT and SIGTERM with `cleanup_and_exit`."""
    signal.signal(signal.SIGINT, cleanup_and_exit)
    signal.signal(signal.SIGTERM, cleanup_and_exit)
