"""A progress bar in place of Snakemake's log, which `--verbose` restores."""

import logging
from collections.abc import Callable
from typing import Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake_interface_logger_plugins.common import LogEvent

from onevoice.core.progress import ProgressBar, ignore_broken_pipe


class ConsoleFilter(logging.Filter):
    """Filters Snakemake's log by event and level.

    Args:
        workflow: Snakemake's workflow.
        has_failures: Tells whether a job's error is reported elsewhere.
        explain_jobs: Returns the text that a dry run prints.
    """

    def __init__(self, workflow: Any, has_failures: Callable[[], bool], explain_jobs: Callable[[], str]) -> None:
        super().__init__()
        self._workflow, self._has_failures, self._explain_jobs = workflow, has_failures, explain_jobs
        self._has_job_counts = False
        self._bar: ProgressBar | None = None
        if workflow.is_main_process:
            logging.getLogger("snakemake.logging").addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        details, event = vars(record), vars(record).get("event")
        if self._workflow.execution_settings is None:  # it only lists or draws something, or has not started
            return "shared filesystem" not in str(record.msg)
        if self._workflow.output_settings.dryrun and event == LogEvent.RUN_INFO:
            is_first, self._has_job_counts = not self._has_job_counts, True  # Snakemake logs the counts twice
            if is_first:
                with ignore_broken_pipe():
                    print(self._explain_jobs(), flush=True)
            return is_first
        if self._workflow.output_settings.verbose or str(record.msg) == NOTHING_TO_BE_DONE_MSG:
            return True
        if event == LogEvent.PROGRESS and details["done"] < details["total"]:
            self._bar = self._bar or ProgressBar("Running", details["total"] - 1, unit="job", delay_s=0)
            self._bar.update(details["done"] - self._bar.count)
        return record.levelno > logging.INFO and not self._has_failures()

    def close_bar(self) -> None:
        """Finish the progress bar's line."""
        if self._bar is not None:
            self._bar.close()
