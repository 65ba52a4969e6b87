"""A process that runs jobs of the frozen plan in sequence, so that modules are imported only once.

It reads one key per line, and responds with a line of JSON: the usage, or the error. To debug a job, pass its key:

    python -m onevoice.pipeline.worker KEY
"""

import contextlib
import gc
import importlib
import json
import logging
import os
import queue
import resource
import sys
import threading
import time
import traceback
from pathlib import Path

from onevoice.core.cleanup import cleanup_and_exit, install_cleanup_handlers, remove_path
from onevoice.core.errors import InputError, logger
from onevoice.core.kernels import enable_interpreter
from onevoice.corpus.metadata import compute_excerpt_digest
from onevoice.io.excerpt import Excerpt
from onevoice.io.files import get_stat_signature, hash_file, hash_path, write_atomically
from onevoice.pipeline.cache import Manifest, load_digests, record_signature
from onevoice.pipeline.job import Job
from onevoice.pipeline.plan import FROZEN_PLAN, MANIFEST_NAME, Plan, get_log_path
from onevoice.pipeline.plugins import load_plugin

READ_ONLY_MODE = 0o444  # results are hard links to these files
GC_THRESHOLD = 20_000  # imports allocate many objects and no garbage


def run_job(job: Job) -> None:
    """Run `job` in a temporary directory, and rename that to the job's directory."""
    directory = Path(job.plan.directories[job.key])
    _validate_inputs(job)
    inputs = load_digests({key: job.plan.get_manifest_path(key) for key in job.plan.list_upstream(job.key)})
    for path in job.plan.config["plugins"]:
        load_plugin(Path(path))
    with write_atomically(directory) as job.directory:
        job.directory.mkdir()
        importlib.import_module(f"onevoice.pipeline.jobs.{job.node.kind}").run_job(job)
        job.subject = ""
        _validate_inputs(job)
        for name in job.outputs:
            (job.directory / name).chmod(READ_ONLY_MODE)
        Manifest({name: hash_file(job.directory / name) for name in job.outputs}, inputs).save(
            job.directory / MANIFEST_NAME
        )
        record_signature(job.directory)
        remove_path(directory)


def _validate_inputs(job: Job) -> None:
    """A result must not be stored under a key that was computed from other code or other files."""
    for node in (job.plan.nodes[key] for key in job.plan.iterate_dependencies(job.key)):
        for label, file in node.files.items():
            paths = file.excerpt[0] if file.excerpt else [file.path]
            if not file.stat_signature or "|".join(map(get_stat_signature, paths)) == file.stat_signature:
                continue
            digests = [hash_path(Path(path)) for path in paths]
            digest = (
                compute_excerpt_digest(recording, digests)
                if isinstance(recording := file.recording, Excerpt)
                else digests[0]
            )
            if digest != node.digests[label]:
                raise InputError(f"{file.path} has changed since the run started; start it again")


def run_logged_job(plan: Plan, key: str) -> dict[str, object]:
    """Run the job `key` of `plan` with its output in its log, and return the fields of `Usage`, or an `error`."""
    job, log_path = Job(plan, key, Path()), get_log_path(plan.directories[key])
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        with log_path.open("w", buffering=1, errors="replace") as log, contextlib.redirect_stdout(log):
            try:
                start = time.process_time()
                run_job(job)
                units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
                seconds, peak_mb = (
                    time.process_time() - start,
                    resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // units_per_mb,
                )
                print(f"Took {seconds:.2f} CPU seconds, in a process that peaked at {peak_mb} MB.")
            except Exception:
                traceback.print_exc(file=log)
                raise
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        subject = f"on {job.subject}: " if job.subject and job.subject not in cause else ""
        return {"error": subject + "; ".join(cause.splitlines())}
    return {"cpu_seconds": seconds, "peak_mb": peak_mb}


def serve_jobs(plan: Plan) -> None:
    """Run the jobs of `plan` whose keys arrive on standard input, until that closes or has a blank line."""
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1, errors="replace")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a library's output is not taken for a response
    keys: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read_keys() -> None:
        for key in iter(lambda: sys.stdin.readline().strip(), ""):
            keys.put(key)
        cleanup_and_exit()  # Snakemake has ended or was killed, and no job may outlive its lock

    threading.Thread(target=read_keys, daemon=True).start()
    while True:
        print(json.dumps(run_logged_job(plan, keys.get())), file=responses)


def main() -> None:
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO
    install_cleanup_handlers()
    enable_interpreter()
    gc.set_threshold(GC_THRESHOLD)
    if len(sys.argv) > 1:
        run_job(Job(Plan.load(FROZEN_PLAN), sys.argv[1], Path()))
    else:
        serve_jobs(Plan.load(FROZEN_PLAN))


if __name__ == "__main__":
    main()
