"""The inputs and resources that the rules in `workflow/rules/` declare for the jobs of a plan."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from snakemake.io import ancient

from onevoice.core.errors import InputError
from onevoice.enhancement.registry import BUILT_IN_STAGES, find_stage
from onevoice.enhancement.stage import SOURCE_SCOPES
from onevoice.pipeline.parts import find_target_parts
from onevoice.pipeline.plan import WORK_DIRECTORY, Node, Plan
from onevoice.pipeline.runs import is_latest_run
from onevoice.pipeline.staleness import CacheState

InputFunction = Callable[[Any], list[Any]]
Result = TypeVar("Result")
RESULT_MARKERS = WORK_DIRECTORY / "latest"


class RuleInputs:
    """Creates input and resource functions, and tells Snakemake which jobs must run although their outputs exist.

    Args:
        workflow: Snakemake's workflow.
        plan: The run's plan.
        state: The state of the cache, or None in a cluster job, which runs whatever it was started for.
    """

    def __init__(self, workflow: Any, plan: Plan, state: CacheState | None) -> None:
        self._workflow, self._plan, self._state = workflow, plan, state
        self._list_upstream, self._measure_once = cache(plan.list_upstream), cache(self._measure_audio)

    def from_rule(self, *rules: str) -> InputFunction:
        """Return the input function for the outputs of `rules` that a job reads. With no rules, it gives all."""

        def list_inputs(wildcards: Any) -> list[Any]:
            return self._declare_inputs(wildcards.key, rules)

        vars(list_inputs)["rules"] = rules
        return _store_signature(list_inputs)

    def for_part(self, key: str, *rules: str) -> InputFunction:
        """Like `from_rule`, for the result part `key`, which may name wildcards in braces."""
        return lambda wildcards: self._declare_inputs(key.format(**wildcards), rules)

    def list_cached_scores(self, wildcards: Any) -> list[Any]:
        """Return the files in which earlier jobs have measured some of a job's estimates."""
        if self._state and wildcards.key in self._state.pending and not self._is_forced():
            self._plan.cached_scores[wildcards.key] = self._state.find_cached_scores(wildcards.key)
        return [ancient(path) for path in self._plan.cached_scores.get(wildcards.key, {}).values()]

    def list_target_parts(self, wildcards: Any) -> list[str]:
        """Return the manifests of the parts that `results/latest/{path}` needs."""
        marker = RESULT_MARKERS / f"{wildcards.path}.linked"
        if not (marker.exists() and is_latest_run(self._plan)):
            self._workflow.dag.forcefiles.add(str(marker))
        return [self._get_output(key) for key in ("run_record", *find_target_parts(self._plan, wildcards.path))]

    def list_all_outputs(self) -> list[str]:
        """Return the output of every job and part."""
        return [self._get_output(key) for key in (*self._plan.directories, *self._plan.parts)]

    def request_memory(self, base_mb: int, copies: float = 0) -> Callable[..., int]:
        """Return a resource of `base_mb` plus `copies` of a job's largest decoded recording, times the attempt."""
        return _store_signature(
            lambda wildcards, attempt: attempt * math.ceil(base_mb + copies * self._measure_once(wildcards.key)[0])
        )

    def request_minutes(self, base: int, real_time_factor: float = 0) -> Callable[..., int]:
        """Return a resource of `base` plus `real_time_factor` times the audio that a job processes, likewise."""
        return _store_signature(
            lambda wildcards, attempt: (
                attempt * math.ceil(base + real_time_factor * self._measure_once(wildcards.key)[1])
            )
        )

    def validate_rules(self) -> None:
        """Raise `InputError` unless each stage's rule names exactly the stages that its function takes."""
        rules = {rule.name: rule for rule in self._workflow.rules}
        for name in BUILT_IN_STAGES if self._state else ():
            declared = {x for function in rules[name].input for x in getattr(function, "rules", ())} - {"demo"}
            if declared != (expected := set(find_stage(name).inputs.values()) - SOURCE_SCOPES.keys()):
                raise InputError(f"the rule {name} reads {sorted(declared)}, but its stage takes {sorted(expected)}")

    def _declare_inputs(self, key: str, rules: Sequence[str]) -> list[Any]:
        """Manifests decide what is stale, so modification times count only for a job that follows a forced one."""
        is_pending = bool(self._state and key in self._state.pending)
        if is_pending:
            self._workflow.dag.forcefiles.add(self._get_output(key))
        upstream = (x for x in self._list_upstream(key) if not rules or self._plan.get_rule(x) in rules)
        return [path if is_pending or self._is_forced() else ancient(path) for path in map(self._get_output, upstream)]

    def _is_forced(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forcerun or settings.forceall or settings.forcetargets)

    def _get_output(self, key: str) -> str:
        return self._plan.directories.get(key) or str(self._plan.get_manifest_path(key))

    def _measure_audio(self, key: str) -> tuple[float, float]:
        """Return the megabytes that the job `key` holds at once, and its minutes of audio, for all of its estimates."""
        job: Node = self._plan.nodes[key]
        nodes = (self._plan.nodes[x] for x in self._plan.iterate_dependencies(key))
        files = [file for node in nodes if node.name != "references" for file in node.files.values()]
        megabytes = max((file.megabytes for file in files), default=0)
        if job.scope == "speaker":  # it holds its enrolment, of which a minute takes up to 7.7 MB
            limit = 7.7 * job.settings.get("enrolment", {}).get("max_minutes", 0)
            megabytes = min(sum(file.megabytes for file in files), limit)
        return megabytes, sum(file.seconds for file in files) / 60 * max(len(job.estimates), 1)


def _store_signature(function: Callable[..., Result]) -> Callable[..., Result]:
    """Snakemake inspects the signature of `function` several times for every job, which this makes a lookup."""
    vars(function)["__signature__"] = inspect.signature(function)
    return function
