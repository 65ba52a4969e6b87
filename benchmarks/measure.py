"""What a call or a command costs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
ONEVOICE = (sys.executable, "-m", "onevoice")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of the largest process
    printed: str = ""

    def __str__(self) -> str:
        return f"{self.wall:.3g} / {self.cpu:.3g} / {self.megabytes:.0f}"


def use_one_thread() -> None:
    """Call this before numpy is imported."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))


def measure_cpu_time(call: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def measure_command(command: Sequence[object], cwd: Path | None = None, statuses: Sequence[int] = (0,)) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode not in statuses:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{printed}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, printed)
