"""Conversion of a configuration to a validated plan."""

import gc
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from onevoice.core.errors import collect_errors, raise_errors
from onevoice.corpus.metadata import AudioMetadataCache
from onevoice.io.files import hash_file
from onevoice.metrics.registry import list_metrics
from onevoice.pipeline.code import PACKAGE_DIRECTORY, create_code_node
from onevoice.pipeline.config import resolve_config
from onevoice.pipeline.parts import plan_parts
from onevoice.pipeline.plan import WORK_DIRECTORY, Plan, compute_digest
from onevoice.pipeline.planner import EnhancementPlanner
from onevoice.pipeline.runs import find_named_run, validate_links
from onevoice.pipeline.sources import SourcePlanner
from onevoice.pipeline.verification import VerificationPlanner
from onevoice.report.names import REFERENCE_METHOD

MAX_ERRORS = 200


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """A large corpus allocates millions of objects and no cycles. Later collections skip them too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_pause_garbage_collection()
def make_plan(user_config: Mapping[str, Any]) -> tuple[Plan, AudioMetadataCache]:
    """Return the plan for `user_config`, and its files' unsaved metadata. All input errors are raised together."""
    config = resolve_config(user_config, errors := list[str]())
    plan = Plan(config.to_dict(), config.options.name)
    sources = SourcePlanner(plan, AudioMetadataCache(WORK_DIRECTORY / "audio-metadata.json"))
    verification = VerificationPlanner(plan, config, sources)
    errors += verification.read_lists()
    errors += [] if verification.is_only_experiment else sources.read_corpus(config)
    reserved = {name.casefold() for name in (*config.default.methods, REFERENCE_METHOD, "")}
    errors += [
        f"systems: the name '{x}' is taken; choose another" for x in sources.system_outputs if x.casefold() in reserved
    ]
    needs = {name: metric.inputs for name, metric in list_metrics().items() if name in config.metrics}
    if sources.corpus.mixtures and not any(mixture.transcript for mixture in sources.corpus.mixtures):
        errors += [
            f"metrics: {name} needs transcripts, and the corpus has none"
            for name in needs
            if "transcript" in needs[name]
        ]
    compared = []
    for name in config.options.compare:
        with collect_errors(errors):
            compared.append(find_named_run(name).name)
    errors = list(dict.fromkeys(errors))
    raise_errors(errors[:MAX_ERRORS] + [f"and {len(errors) - MAX_ERRORS} more errors"] * (len(errors) > MAX_ERRORS))

    EnhancementPlanner(plan, config, sources).add_jobs()
    verification.add_jobs()
    publishing = create_code_node("publish", [PACKAGE_DIRECTORY / "pipeline/publish.py"])
    libraries = sorted(item for node in (publishing, *plan.nodes.values()) for item in node.versions.items())
    plan.versions = {x: metadata.version(x) for x in ("onevoice", "snakemake")} | dict(libraries)
    plan.versions["Python"] = platform.python_version()
    templates = [hash_file(path) for path in sorted(PACKAGE_DIRECTORY.glob("report/page/report.*"))]
    inputs = [plan.config, plan.versions, list(plan.nodes), plan.items, plan.trial_header, plan.trial_rows, compared]
    plan.run_id = compute_digest([inputs, publishing.digests, templates])
    plan.parts = plan_parts(plan)
    validate_links(plan)
    return plan, sources.metadata
