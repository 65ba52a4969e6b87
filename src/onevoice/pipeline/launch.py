"""The pipeline's interface to the Snakefile. Nothing is written before `Pipeline.start_run`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from onevoice.core.cleanup import remove_path
from onevoice.core.errors import InputError, report_error
from onevoice.core.progress import ignore_broken_pipe
from onevoice.corpus.layouts import validate_working_directory
from onevoice.enhancement.registry import BUILT_IN_STAGES
from onevoice.io.files import TEMPORARY_PREFIX, create_symlink, list_files
from onevoice.metrics.registry import BUILT_IN_METRICS
from onevoice.pipeline.benchmarking import postpone_sampling, record_usage
from onevoice.pipeline.cache import record_signature
from onevoice.pipeline.console import ConsoleFilter
from onevoice.pipeline.explain import explain_plan
from onevoice.pipeline.lock import acquire_lock
from onevoice.pipeline.plan import ALL_RUNS, FROZEN_PLAN, WORK_DIRECTORY, NodeKind, Plan, get_log_path
from onevoice.pipeline.pool import FAILURE_PREFIX, WorkerPool
from onevoice.pipeline.rule_inputs import RESULT_MARKERS, RuleInputs
from onevoice.pipeline.runs import (
    LATEST_RUN,
    SUMMARY_NAME,
    detach_links,
    get_named_link,
    is_latest_run,
    load_latest_plan,
    require_symlinks,
)
from onevoice.pipeline.staleness import CacheState
from onevoice.pipeline.watchdog import start_watchdog
from onevoice.pipeline.workflow_config import load_workflow_config

if TYPE_CHECKING:
    from onevoice.pipeline.publish import Publisher


class Pipeline:
    """Validates and plans the run of `workflow`. A cluster job, which parses the Snakefile again, reads that plan."""

    def __init__(self, workflow: Any, workflow_directory: str) -> None:
        self._workflow, self._state, self._lock = workflow, cast(CacheState | None, None), cast(object, None)
        self._console = ConsoleFilter(workflow, lambda: bool(self._pool.failures), self._explain_jobs)
        with exit_on_error():
            if workflow.is_main_process:
                from onevoice.pipeline.planning import make_plan  # imports every stage

                config = load_workflow_config(workflow, Path(workflow_directory))
                validate_working_directory(config.get("corpus"), Path.cwd())
                self.plan, self._metadata = make_plan(config)
                self._state = CacheState(self.plan)
            else:
                self.plan = Plan.load(FROZEN_PLAN)
        self.inputs, self._pool = RuleInputs(workflow, self.plan, self._state), WorkerPool(self.plan)
        postpone_sampling()
        self._publishing_lock, self._start_lock = threading.Lock(), threading.Lock()

    @property
    def plugin_scopes(self) -> dict[str, str]:
        """The scope of each plug-in stage or metric that has jobs in this run."""
        nodes = (self.plan.nodes[key] for key in self.plan.directories)
        functions = (node for node in nodes if node.kind in (NodeKind.UTTERANCE, NodeKind.MODEL, NodeKind.METRIC))
        return {x.name: x.scope for x in functions if x.name not in (*BUILT_IN_STAGES, *BUILT_IN_METRICS)}

    def validate_rules(self) -> None:
        """Exit unless the written rules agree with the stages."""
        with exit_on_error():
            self.inputs.validate_rules()

    def start_run(self) -> None:
        """Lock the working directory, remove what a killed run left, and freeze the plan. Later calls do nothing."""
        with self._start_lock, exit_on_error():
            if self._state is None or self._lock:
                return
            self._lock = acquire_lock()
            require_symlinks()
            scheduled = self._list_scheduled()
            parents = {Path(self.plan.directories[key]).parent for key in scheduled if key in self.plan.directories}
            for parent in (WORK_DIRECTORY, ALL_RUNS, *parents):
                for path in parent.glob(f"{TEMPORARY_PREFIX}*"):
                    remove_path(path)
            if any(key in self.plan.parts and self.plan.get_manifest_path(key).exists() for key in scheduled):
                detach_links(self.plan.run_directory)
            for directory in self._state.rehashed:
                record_signature(directory)
            self._metadata.save()
            self.plan.save(FROZEN_PLAN)
        if self._workflow.local_exec and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # Snakemake would wait for the running jobs
                signal.signal(number, self._interrupt_run)
        elif not self._workflow.local_exec:
            start_watchdog(self._workflow.execution_settings.latency_wait)

    def run_job(self, key: str, thread_count: int, benchmark: Any) -> None:
        """Run the job `key` in a worker, and put that process's usage in Snakemake's `benchmark` record."""
        self.start_run()
        record_usage(benchmark, partial(self._pool.run_job, key, thread_count))

    def write_part(self, key: str) -> None:
        """Write the part `key` of the results."""
        self.start_run()
        with self._publishing_lock, self._report_publishing_error():  # matplotlib is not thread-safe
            self._publisher.write_part(key)

    def link_latest(self) -> None:
        """Point `results/latest` at this run."""
        self.start_run()
        with self._publishing_lock, self._report_publishing_error():
            if not is_latest_run(self.plan):
                for name in list_files(RESULT_MARKERS):
                    (RESULT_MARKERS / name).unlink()
                create_symlink(LATEST_RUN, self.plan.run_directory)

    def finish_run(self) -> None:
        """Link the complete results, under their name too, and print their tables."""
        self._console.close_bar()
        self.link_latest()
        if self.plan.name:
            create_symlink(get_named_link(self.plan.name), self.plan.run_directory)
        with ignore_broken_pipe():
            print((LATEST_RUN / SUMMARY_NAME).read_text(encoding="utf-8"))
            print(f"Results: {LATEST_RUN.absolute()}\nReport:  {LATEST_RUN.absolute() / 'report.html'}", flush=True)

    def stop_run(self) -> None:
        """Stop the workers, and print one line for each failed job."""
        self._console.close_bar()
        self._pool.stop_workers()
        for thread in threading.enumerate():  # Snakemake's job rate limiter leaves one, which delays the exit by 1 s
            if isinstance(thread, threading.Timer):
                thread.cancel()
        unfinished = (self.plan.directories.get(key) for key in self._list_scheduled())
        logs = (get_log_path(directory) for directory in unfinished if directory)
        lines = (line for log in logs if log.exists() for line in log.read_text(errors="replace").splitlines())
        logged = [line.removeprefix(FAILURE_PREFIX) for line in lines if line.startswith(FAILURE_PREFIX)]
        with ignore_broken_pipe():
            for line in dict.fromkeys([*logged, *self._pool.failures.values()]):
                print(f"onevoice: {line}", file=sys.stderr)

    @cached_property
    def _publisher(self) -> "Publisher":
        from onevoice.pipeline.publish import Publisher  # a run with nothing to do does not need it

        return Publisher(self.plan)

    def _list_scheduled(self) -> list[str]:
        """Return the keys of the jobs and parts that Snakemake has yet to run, in the plan's order."""
        names = {Path(path).stem for job in self._workflow.dag.needrun_jobs() for path in job.output}
        return [key for key in (*self.plan.directories, *self.plan.parts) if key in names]

    def _explain_jobs(self) -> str:
        keys = [key for key in self._list_scheduled() if key in self.plan.directories]
        return explain_plan(self.plan, keys, self._state.pending if self._state else (), load_latest_plan())

    def _interrupt_run(self, *_: object) -> None:
        self._pool.terminate_workers()
        raise KeyboardInterrupt

    @contextmanager
    def _report_publishing_error(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self._pool.failures["all"] = f"publishing to {self.plan.run_directory.absolute()} failed: {error}"
            raise


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Report an input error in the block as the command line does, in place of Snakemake's traceback."""
    try:
        yield
    except (InputError, OSError, KeyboardInterrupt) as error:
        sys.exit(report_error(error))
