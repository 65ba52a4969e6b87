"""Snakemake's benchmark records, for jobs that run in a worker process.

For a `run` directive, Snakemake samples its own process and all of its children. That takes 20 ms, as long as a short
job, and counts the other workers too. So the first sample is postponed, and none is taken of a job that reports itself.
"""

import os
from collections.abc import Callable
from typing import Any

import snakemake.benchmark

from onevoice.pipeline.pool import Usage


class _PostponedTimer(snakemake.benchmark.BenchmarkTimer):  # type: ignore[misc]
    _has_started = False

    def work(self) -> None:
        is_postponed, self._has_started = not self._has_started and self.pid == os.getpid(), True
        if not (is_postponed or vars(self.bench_record).get("reports_itself")):
            super().work()

    def cancel(self) -> None:
        if not self.bench_record.data_collected and self.pid == os.getpid():
            self.work()
        super().cancel()


def postpone_sampling() -> None:
    """Install the timer that is described above."""
    snakemake.benchmark.BenchmarkTimer = _PostponedTimer


def record_usage(record: Any, run_job: Callable[[], Usage]) -> None:
    """Call `run_job`, and put the usage that it returns in Snakemake's benchmark `record`."""
    record.reports_itself = True
    record.cpu_time, record.max_rss = run_job()
    record.data_collected = True
