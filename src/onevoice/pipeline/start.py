"""Invocation of Snakemake on the workflow that ships with the package."""

import contextlib
import io
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onevoice.core.errors import EXIT_ERROR
from onevoice.core.extras import require_extra
from onevoice.corpus.layouts import validate_working_directory
from onevoice.pipeline.config_sources import COMMAND_CONFIG_KEY

SHIPPED_DIRECTORY = Path(__file__).with_name("shipped")  # in a wheel; an editable installation uses its clone's files
WORKFLOW_DIRECTORY = SHIPPED_DIRECTORY if SHIPPED_DIRECTORY.is_dir() else Path(__file__).parents[3]
SHIPPED_PROFILES = ("slurm", "generic")


def explain_run(config: Mapping[str, Any], directory: Path) -> str:
    """Return which jobs `run_snakemake` would run for `config` in `directory`, and why.

    The plan and the cache decide that, so Snakemake's graph, which takes longer to build than both, is not needed.
    """
    from onevoice.pipeline.explain import explain_plan
    from onevoice.pipeline.planning import make_plan
    from onevoice.pipeline.runs import load_latest_plan
    from onevoice.pipeline.staleness import CacheState

    validate_working_directory(config.get("corpus"), directory)
    directory.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(directory):
        plan, _ = make_plan(json.loads(json.dumps(config, default=str)))
        stale = CacheState(plan).pending
        return explain_plan(plan, [key for key in plan.directories if key in stale], stale, load_latest_plan())


def run_snakemake(
    config: Mapping[str, Any], directory: Path, cores: str | None, profile: str | None, extra_arguments: Sequence[str]
) -> int:
    """Run the pipeline in this process.

    Args:
        config: The whole configuration, with absolute paths.
        directory: The working directory.
        cores: A number, or `all`.
        profile: The name of a shipped profile, or a Snakemake profile's path.
        extra_arguments: Passed to Snakemake.

    Returns:
        The exit status.
    """
    validate_working_directory(config.get("corpus"), directory)
    arguments = ["--snakefile", str(WORKFLOW_DIRECTORY / "Snakefile"), "--directory", str(directory.resolve())]
    arguments += ["--workflow-profile", str(WORKFLOW_DIRECTORY / "profiles/default")]
    if profile in SHIPPED_PROFILES and not Path(profile).exists():
        if profile == "slurm":
            require_extra("slurm")
        profile = str(WORKFLOW_DIRECTORY / "profiles" / profile)
    arguments += (["--profile", profile] if profile else []) + (
        ["--cores", cores or "all"] if cores or not profile else []
    )
    directory.mkdir(parents=True, exist_ok=True)
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    try:
        (cache_directory / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_directory / "snakemake").close()
    except OSError:  # a read-only home directory
        os.environ["XDG_CACHE_HOME"] = str(directory.resolve() / ".snakemake/cache")

    from snakemake.cli import args_to_api, parse_args

    try:
        with contextlib.redirect_stderr(messages := io.StringIO()):  # a line about profiles, or a usage error
            parser, parsed = parse_args([*extra_arguments, *arguments])
    except SystemExit:
        print(messages.getvalue().rstrip().rpartition("\n")[2], file=sys.stderr)
        raise
    # A JSON string in a list, because Snakemake parses a value as YAML with only strings for scalars.
    parsed.config = [f"{COMMAND_CONFIG_KEY}={json.dumps([json.dumps(config, default=str)])}", *(parsed.config or [])]
    return 0 if args_to_api(parsed, parser) else EXIT_ERROR
