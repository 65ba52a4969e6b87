"""The directories under `results/`: every distinct run, the latest one, and the named ones."""

import os
import shutil
from pathlib import Path

from onevoice.core.errors import InputError, describe_unknown_name
from onevoice.io.files import TEMPORARY_PREFIX, create_symlink, escape_file_name, link_or_copy, write_atomically
from onevoice.pipeline.plan import ALL_RUNS, Plan
from onevoice.report.names import CURRENT_RUN

NAMED_RUNS, LATEST_RUN = Path("results/named"), Path("results/latest")
PLAN_NAME, SCORES_NAME, SUMMARY_NAME = "plan.json", "scores.csv", "tables.txt"


def require_symlinks() -> None:
    """Raise `InputError` if the results' file system has no symbolic links."""
    ALL_RUNS.mkdir(parents=True, exist_ok=True)
    probe = ALL_RUNS / f"{TEMPORARY_PREFIX}link"
    probe.unlink(missing_ok=True)
    try:
        probe.symlink_to(".")
    except OSError as error:
        cause = f"cannot hold symbolic links ({error.strerror}), as on exFAT; choose another --workdir"
        raise InputError(f"{Path.cwd()}: {cause}") from error
    probe.unlink()


def is_latest_run(plan: Plan) -> bool:
    """Return whether `results/latest` links to the directory of `plan`."""
    return LATEST_RUN.resolve() == plan.run_directory.resolve()


def list_run_links() -> list[Path]:
    """Return the links of the latest run and of the named ones."""
    return [link for link in (LATEST_RUN, *NAMED_RUNS.glob("[!.]*")) if link.exists()]


def detach_links(directory: Path) -> None:
    """Point the links to the run in `directory` at a copy, so that they keep their results while it is rewritten."""
    if links := [link for link in list_run_links() if link.resolve() == directory.resolve()]:
        with write_atomically(copy := directory.with_name(f"{directory.name}-{os.urandom(4).hex()}")) as temporary_path:
            shutil.copytree(directory, temporary_path, symlinks=True, copy_function=link_or_copy)
        for link in links:
            create_symlink(link, copy)


def get_named_link(name: str) -> Path:
    """Return the link of the run `name`."""
    return NAMED_RUNS / escape_file_name(name)


def find_named_run(name: str) -> Path:
    """Return the directory of the run `name`, which must exist."""
    if not (get_named_link(name) / SCORES_NAME).is_file():
        names = sorted(link.name for link in NAMED_RUNS.glob("[!.]*"))
        none_named = f"no run is named '{name}'; keep one with --name first"
        raise InputError(f"compare: {describe_unknown_name('run', name, names) if names else none_named}")
    return get_named_link(name).resolve()


def validate_links(plan: Plan) -> None:
    """Raise `InputError` if publishing `plan` would replace a different named run, or a user's directory."""
    if plan.name == CURRENT_RUN:
        raise InputError(f"name: '{CURRENT_RUN}' stands for the newest run in the tables; choose another name")
    if plan.name and (link := get_named_link(plan.name)).exists() and not link.resolve().name.startswith(plan.run_id):
        raise InputError(f"name: '{plan.name}' keeps another run; choose a new name, or delete the link {link}")
    if LATEST_RUN.exists() and not LATEST_RUN.is_symlink():
        raise InputError(f"{LATEST_RUN.absolute()}: should be a link to a run; move it elsewhere")


def load_latest_plan() -> Plan | None:
    """Return the plan of the latest run, or None if there is none that this release reads."""
    try:
        return Plan.load(LATEST_RUN / PLAN_NAME)
    except (OSError, ValueError, TypeError, KeyError):
        return None
