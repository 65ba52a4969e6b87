"""The plan of a run: a graph of everything that its results depend on, frozen at launch.

A node's key is a hash of its own content and of its inputs' keys. So it changes whenever the result could, and a
directory that is named after it is never stale. Paths are relative to the working directory.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from onevoice.core.settings import Section
from onevoice.enhancement.stage import Scope
from onevoice.io.excerpt import Excerpt, Recording
from onevoice.io.files import write_text
from onevoice.metrics.specs import MetricSpec
from onevoice.report.names import REFERENCE_METHOD

WORK_DIRECTORY = Path("work")
FROZEN_PLAN = WORK_DIRECTORY / "plan.json"
ALL_RUNS = Path("results/runs")
MANIFEST_NAME, PART_MANIFESTS = ".onevoice-contents.json", ".manifests"
OWN_ENROLMENT_PREFIX = "%enrolment-"  # starts the label of one mixture's own enrolment, and of its models
MAX_WILDCARD_LENGTH = 19  # Snakemake rejects a value with 20 repeats of one character


class NodeKind(StrEnum):
    """A source, or the module in `jobs` that computes the node."""

    CODE, FILES, LIST = "code", "files", "list"
    UTTERANCE, MODEL, DEMO, SYSTEM = "utterance", "model", "demo", "system"
    SCORE, METRIC, VERIFIER, TRIALS = "score", "metric", "verifier", "trials"


# Used by the written rules, by directories under `work/`, and by the inputs that every job has.
RESERVED_NAMES = frozenset(
    {"all", "demo", "system", "score", "contexts", "verifier", "trials", "logs", "checkpoints"}
    | {"run_record", "audio", "intermediates", "tables", "figures", "report"}
    | {"latest", "link_latest", "latest_file", "latest_directory"}
    | {"code", "mixtures", "references", REFERENCE_METHOD}
)


class FileRecord(NamedTuple):
    path: str
    stat_signature: str  # empty for a file that a job has yet to write
    seconds: float = 0
    megabytes: float = 0  # decoded
    excerpt: list[Any] | None = None  # from `Excerpt.to_list`, and then `path` only describes it

    @property
    def recording(self) -> Recording:
        return Excerpt.from_list(self.excerpt) if self.excerpt else Path(self.path)


@dataclass(frozen=True)
class Node:
    kind: NodeKind
    name: str  # for a job, its rule
    inputs: dict[str, str] = field(default_factory=dict)  # keys, by role
    scope: Scope = "corpus"
    speaker: str | None = None
    split: str | None = None
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by section and field
    digests: dict[str, str] = field(default_factory=dict)  # of files, by label
    versions: dict[str, str] = field(default_factory=dict)  # of libraries
    rows: list[list[str]] = field(default_factory=list)  # a list's rows, or a model label or a transcript by mixture
    estimates: list[str] = field(default_factory=list)  # the keys that a job measures, the unprocessed mixture first
    files: dict[str, FileRecord] = field(default_factory=dict)  # by label; not hashed, so that a corpus may move

    def get_path(self, label: str) -> Recording:
        """Return the recording `label`."""
        return self.files[label].recording

    def load_settings(self, cls: type[Section]) -> Section:
        """Return the node's section of type `cls`."""
        return cls(**self.settings[cls.section])


class Item(NamedTuple):
    """One mixture. `label` names its files in every job's directory."""

    split: str
    speaker: str
    condition: str
    utterance: str
    label: str


class Estimate(NamedTuple):
    """One method's output for one speaker's mixtures: the key of its node, and those of the jobs that measure it."""

    method: str
    variant: str
    split: str
    speaker: str
    key: str
    measurements: list[str]


class StageOutput(NamedTuple):
    """A stage directory that the results link to."""

    variant: str
    split: str
    speaker: str
    key: str


class Part(NamedTuple):
    """A part of the run's directory."""

    rule: str
    inputs: list[str]  # the keys of jobs and of other parts
    directory: str = ""  # of a method's audio


class VariantSpec(NamedTuple):
    overrides: dict[str, Any]  # by dotted name
    is_swept: bool
    keeps_audio: bool


@dataclass
class Plan:
    config: dict[str, Any]  # resolved
    name: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    directories: dict[str, str] = field(default_factory=dict)  # of the jobs; other nodes are computed in memory
    items: list[Item] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    variants: dict[str, VariantSpec] = field(default_factory=dict)
    stage_outputs: list[StageOutput] = field(default_factory=list)
    metrics: dict[str, MetricSpec] = field(default_factory=dict)  # those beyond `METRICS`
    trial_jobs: dict[str, str] = field(default_factory=dict)  # the key for each verification system
    trial_header: list[str] = field(default_factory=list)
    trial_rows: list[tuple[Sequence[str], str, bool | None]] = field(default_factory=list)  # cells, condition, label
    trial_speakers: list[str] = field(default_factory=list)
    # For a pending measurement job, the cached file that already holds each of some estimates' scores.
    cached_scores: dict[str, dict[str, str]] = field(default_factory=dict)
    run_id: str = ""  # the directory under `results/runs/`
    parts: dict[str, Part] = field(default_factory=dict)

    @property
    def run_directory(self) -> Path:
        return ALL_RUNS / self.run_id

    def get_rule(self, key: str) -> str:
        """Return the rule of the job or part `key`."""
        return self.parts[key].rule if key in self.parts else self.nodes[key].name

    def get_manifest_path(self, key: str) -> Path:
        """Return the manifest of the job or part `key`."""
        if key in self.parts:
            return self.run_directory / PART_MANIFESTS / f"{key}.json"
        return Path(self.directories[key], MANIFEST_NAME)

    def list_upstream(self, key: str) -> list[str]:
        """Return the jobs and parts whose outputs the node or part `key` reads."""
        if key in self.parts:
            return self.parts[key].inputs
        return [upstream for upstream in self.iterate_dependencies(key) if upstream in self.directories]

    def add_node(self, node: Node, is_job: bool = False) -> str:
        """Add `node`, with an output directory if it `is_job`, and return its key."""
        key = compute_digest([value for name, value in vars(node).items() if name != "files"])
        self.nodes[key] = node
        if is_job:
            speaker = re.sub(r"[^\w-]", "_", (node.speaker or "all")[:MAX_WILDCARD_LENGTH], flags=re.ASCII)
            self.directories[key] = f"{WORK_DIRECTORY}/{node.name}/{speaker}/{key}"
        return key

    def iterate_dependencies(self, key: str) -> Iterator[str]:
        """Yield the nodes that the job `key` reads or computes in memory, up to and including upstream jobs."""
        visited, pending = set(), [key]
        while pending:
            node = self.nodes[pending.pop()]
            for upstream in (*node.inputs.values(), *node.estimates):
                if upstream not in visited:
                    visited.add(upstream)
                    pending += [] if upstream in self.directories else [upstream]
                    yield upstream

    def get_scores_name(self, job: str, estimate: str) -> str:
        """Return the name of the file for the scores of `estimate`, which is equal in every `job` that measures it."""
        node = self.nodes[job]
        return f"{compute_digest([node.inputs, node.settings, node.digests, estimate])}.json"

    def save(self, path: Path) -> None:
        """Write the plan to `path`, as JSON."""
        write_text(path, json.dumps(self, default=vars))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a plan that this release wrote to `path`."""
        plan: Any = cls(**json.loads(path.read_bytes()))
        for key, values in plan.nodes.items():
            files = {label: FileRecord(*record) for label, record in values["files"].items()}
            plan.nodes[key] = Node(**values | {"kind": NodeKind(values["kind"]), "files": files})
        plan.items, plan.estimates = [Item(*x) for x in plan.items], [Estimate(*x) for x in plan.estimates]
        plan.stage_outputs = [StageOutput(*values) for values in plan.stage_outputs]
        plan.variants = {name: VariantSpec(*values) for name, values in plan.variants.items()}
        plan.parts = {key: Part(*values) for key, values in plan.parts.items()}
        plan.metrics = {name: MetricSpec(*values) for name, values in plan.metrics.items()}
        return plan


def compute_digest(value: Any) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of `value` as JSON."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def get_log_path(directory: str | Path) -> Path:
    """Return the log file of the job whose output is `directory`."""
    work, rule, speaker, key = Path(directory).parts[-4:]
    return Path(work, "logs", rule, f"{speaker}-{key}.log")
