"""A pool of persistent worker processes for Snakemake's jobs."""

import json
import os
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from typing import NamedTuple, TextIO, cast

from onevoice.core.errors import EXIT_INTERRUPTED
from onevoice.pipeline.plan import Plan, get_log_path

FAILURE_PREFIX = "FAILED: "
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# Otherwise glibc returns each utterance's arrays to the system, and page-faults them in again for the next.
MALLOC_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


class JobError(Exception):
    """One line that names the stage, the speaker, the file and the log."""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_mb: float  # of the worker process so far


class WorkerPool:
    """Runs the jobs of `plan`. Workers are started on demand, and `failures` holds the message of each failed job."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._idle: deque[subprocess.Popen[str]] = deque()
        self._workers: list[subprocess.Popen[str]] = []
        self.failures: dict[str, str] = {}

    def run_job(self, key: str, thread_count: int = 1) -> Usage:
        """Run the job `key` in a worker with `thread_count` threads, and raise `JobError` if it fails."""
        try:
            worker = self._idle.pop() if thread_count == 1 else _start_worker(thread_count)
        except IndexError:
            worker = _start_worker(1)
        self._workers.append(worker)
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            print(key, file=worker.stdin, flush=True)
        response = json.loads(worker.stdout.readline() or '{"error": ""}')
        if "error" not in response and thread_count == 1:
            self._idle.append(worker)
        else:
            with suppress(BrokenPipeError):
                worker.communicate()
        if "error" not in response:
            return Usage(**response)
        if not response["error"] and worker.returncode in (EXIT_INTERRUPTED, -signal.SIGINT, -signal.SIGTERM):
            self.failures[key] = "interrupted; the same command resumes from here"
        else:
            self.failures[key] = self._log_failure(key, response["error"], worker.returncode)
        raise JobError(self.failures[key])

    def terminate_workers(self) -> None:
        """Tell every worker to remove its unfinished output and exit. A signal would wait for a native call's end."""
        for worker in set(self._workers):
            with suppress(OSError, ValueError):
                os.write(cast(TextIO, worker.stdin).fileno(), b"\n")

    def stop_workers(self) -> None:
        """Stop the idle workers."""
        while self._idle:
            self._idle.pop().communicate()

    def _log_failure(self, key: str, cause: str, status: int) -> str:
        node, log = self._plan.nodes[key], get_log_path(self._plan.directories[key])
        if not cause:
            lines = log.read_text(errors="replace").splitlines() if log.exists() else []
            cause = (
                f"its process ended (status {status}) on {lines[-1] if lines else 'starting'}, possibly out of memory"
            )
        speaker = f" for speaker {node.speaker}" if node.speaker else ""
        message = f"{node.name} failed{speaker}: {cause} (log: {log.absolute()})"
        with suppress(OSError), log.open("a") as file:  # the main process reads it there, from any cluster node
            print(FAILURE_PREFIX + message, file=file)
        return message


def _start_worker(thread_count: int) -> "subprocess.Popen[str]":
    overrides = {"OMP_NUM_THREADS": str(thread_count), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    environment = {**MALLOC_ENVIRONMENT, **os.environ, **SINGLE_THREAD_ENVIRONMENT, **overrides}
    command = [sys.executable, "-P", "-m", "onevoice.pipeline.worker"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)
