"""Mutual exclusion of runs in a working directory. The operating system releases the lock when its holder dies."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from onevoice.core.errors import InputError
from onevoice.pipeline.plan import WORK_DIRECTORY


def acquire_lock() -> AbstractContextManager[object]:
    """Lock the working directory, until a `with` block on the result ends or the result is garbage-collected."""
    WORK_DIRECTORY.mkdir(exist_ok=True)
    try:
        return FileLock(WORK_DIRECTORY / "lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{Path.cwd()}: is in use by another run; wait for it, or choose another --workdir") from error
    except (OSError, NotImplementedError) as error:
        raise InputError(f"{Path.cwd()}: cannot be locked with flock ({error}); choose another --workdir") from error
