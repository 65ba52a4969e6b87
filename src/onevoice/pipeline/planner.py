"""Planning of the jobs that enhance and measure a corpus."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from onevoice.corpus.model import Mixture
from onevoice.enhancement.pretrained.method import get_network_path
from onevoice.enhancement.registry import BUILT_IN_STAGES, find_stage, resolve_stages
from onevoice.enhancement.stage import SOURCE_SCOPES, Stage
from onevoice.io.excerpt import Excerpt, Recording, cut_recording
from onevoice.io.files import hash_path
from onevoice.metrics.registry import BUILT_IN_METRICS, Metric, list_metrics
from onevoice.pipeline.code import JOBS_DIRECTORY, create_code_node
from onevoice.pipeline.config import Config, Variant, list_sections
from onevoice.pipeline.config_sources import flatten_config
from onevoice.pipeline.plan import OWN_ENROLMENT_PREFIX, Estimate, Item, Node, NodeKind, Plan, StageOutput
from onevoice.pipeline.plugins import get_source_file
from onevoice.pipeline.sources import SourcePlanner, label_by_relative_path
from onevoice.report.names import DEFAULT_VARIANT, REFERENCE_METHOD


class EnhancementPlanner:
    """Adds the jobs that `config` requests for the corpus in `sources` to `plan`."""

    def __init__(self, plan: Plan, config: Config, sources: SourcePlanner) -> None:
        self._plan, self._config, self._sources = plan, config, sources
        self._variants = {variant.name: variant for variant in config.variants}
        self._mixtures: dict[tuple[str | None, str | None], dict[str, str]] = {}  # the input nodes, by role
        self._own_enrolments: dict[str, dict[str, Recording]] = {}  # by speaker and label
        for mixture in sources.corpus.mixtures:
            if mixture.enrolment:
                self._own_enrolments.setdefault(mixture.speaker, {})[self._label_enrolment(mixture.enrolment)] = (
                    mixture.enrolment
                )
        for name in ("_add_stage", "_describe_settings", "_add_code", "_add_enrolment", "_add_training"):
            setattr(self, name, cache(getattr(self, name)))

    def add_jobs(self) -> None:
        """Add the jobs of every split and speaker."""
        self._plan.variants = {variant.name: variant.spec for variant in self._config.variants}
        self._plan.metrics = {name: list_metrics()[name].spec for name in self._config.metrics}
        for (split, speaker), batch in self._sources.group_batches().items():
            self._plan.items += [Item(split, speaker, x.condition, x.utterance, label) for label, x in batch.items()]
            self._add_batch(split, speaker, batch)

    def _add_batch(self, split: str, speaker: str, batch: Mapping[str, Mixture]) -> None:
        add_files = partial(self._sources.add_files, speaker=speaker, split=split)
        models = ([label, self._label_enrolment(x.enrolment)] for label, x in batch.items() if x.enrolment)
        mixtures = self._mixtures[split, speaker] = {
            "mixtures": add_files("mixtures", {label: x.path for label, x in batch.items()}, rows=models)
        }
        if contexts := self._extend_segments(batch):
            mixtures["contexts"] = add_files("contexts", contexts)
        clean = {label: mixture.reference for label, mixture in batch.items() if mixture.reference}
        references = add_files("references", clean)

        def add_job(kind: NodeKind, estimates: Sequence[str] = (), metric: Metric | None = None, **inputs: str) -> str:
            inputs |= {"code": self._add_code(kind, metric), **mixtures, "references": references}
            settings = (
                {cls.section: asdict(self._config.default.settings[cls.section]) for cls in metric.sections.values()}
                if metric
                else {}
            )
            node = Node(
                kind,
                metric.name if metric else kind,
                inputs,
                "utterance",
                speaker,
                split,
                settings,
                _hash_named_paths(settings),
                estimates=[*estimates],
            )
            return self._plan.add_node(node, is_job=True)

        estimates: dict[tuple[str, str], str] = {}
        for variant in self._config.variants:
            self._add_stage_outputs(variant, split, speaker)
            estimates |= {(x, variant.name): self._add_stage(x, variant.name, speaker, split) for x in variant.methods}
        for name, outputs in self._sources.system_outputs.items():
            files = add_files("files", {label: outputs[mixture] for label, mixture in batch.items()})
            estimates[name, DEFAULT_VARIANT] = add_job(NodeKind.SYSTEM, files=files)

        baseline = self._add_stage("noisy", DEFAULT_VARIANT, speaker, split, in_memory=True)
        measured = list(dict.fromkeys([baseline, *estimates.values()]))
        jobs = [add_job(NodeKind.SCORE, measured)] if clean else []
        reference_jobs = []  # of the metrics that need no reference, which measure the clean speech too
        for metric in (list_metrics()[name] for name in self._config.metrics):
            rows = [
                [label, x.transcript] for label, x in batch.items() if x.transcript and "transcript" in metric.inputs
            ]
            has_reference_row = bool(clean) and metric.name in BUILT_IN_METRICS and "reference" not in metric.inputs
            transcripts = add_files("transcripts", {}, rows=rows)
            jobs.append(
                add_job(NodeKind.METRIC, measured + [references] * has_reference_row, metric, transcripts=transcripts)
            )
            reference_jobs += jobs[-1:] * has_reference_row
        if reference_jobs:
            self._plan.estimates.append(
                Estimate(REFERENCE_METHOD, DEFAULT_VARIANT, split, speaker, references, reference_jobs)
            )
        self._plan.estimates += [Estimate(*names, split, speaker, key, jobs) for names, key in estimates.items()]

    def _label_enrolment(self, enrolment: Recording) -> str:
        return OWN_ENROLMENT_PREFIX + self._sources.metadata.entries[enrolment].digest[:16]

    def _extend_segments(self, batch: Mapping[str, Mixture]) -> dict[str, Recording]:
        """Return each mixture of `batch` that is a segment, with the configured context on both sides."""
        margin, metadata, contexts = self._config.options.context_seconds, self._sources.metadata, {}
        for label, mixture in batch.items() if margin else ():
            if isinstance(segment := mixture.path, Excerpt) and (segment.start or segment.end):
                end = min((segment.end or math.inf) + margin, metadata.entries[segment.paths[0]].seconds)
                contexts[label] = cut_recording(segment, max(segment.start - margin, 0), end)
        metadata.scan_files(contexts.values())
        return contexts

    def _add_stage_outputs(self, variant: Variant, split: str, speaker: str) -> None:
        needs_all_models = (
            variant.name == DEFAULT_VARIANT
            and not self._config.options.methods
            and speaker in self._sources.corpus.training
        )
        models = [name for name in BUILT_IN_STAGES if find_stage(name).scope == "speaker"] if needs_all_models else []
        for name in resolve_stages([*variant.methods, *models]) if variant.spec.keeps_audio else ():
            key = self._add_stage(name, variant.name, speaker, split)
            self._plan.stage_outputs.append(StageOutput(variant.name, split, speaker, key))

    def _add_stage(
        self, name: str, variant: str, speaker: str | None, split: str | None, in_memory: bool = False
    ) -> str:
        """Add the node of a stage and those of its inputs, and return its key."""
        stage = find_stage(name)
        speaker, split = {"utterance": (speaker, split), "speaker": (speaker, None), "corpus": (None, None)}[
            stage.scope
        ]
        kind = NodeKind.UTTERANCE if stage.scope == "utterance" else NodeKind.MODEL
        inputs = {"code": self._add_code(kind, stage)}
        if stage.scope == "utterance":
            inputs |= self._mixtures[split, speaker]
        elif stage.scope == "speaker":
            inputs["enrolment"] = self._add_enrolment(speaker, includes_own=True)
        for source in stage.inputs.values():
            if source == "training":
                inputs[source] = self._add_training()
            elif source not in SOURCE_SCOPES:
                inputs[source] = self._add_stage(source, variant, speaker, split)
        node = Node(kind, name, inputs, stage.scope, speaker, split, *self._describe_settings(stage, variant))
        return self._plan.add_node(
            node, kind == NodeKind.MODEL or (self._variants[variant].spec.keeps_audio and not in_memory)
        )

    def _describe_settings(self, stage: Stage, variant: str) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the stage's settings, and the digests of the files and directories that they name."""
        settings = {name: asdict(self._variants[variant].settings[name]) for name in list_sections(stage)}
        digests = {} if stage.name in BUILT_IN_STAGES else _hash_named_paths(settings)
        if "pretrained" in settings:
            digests["network"] = hash_path(get_network_path(settings["pretrained"]["network"]))
        return settings, digests

    def _add_code(self, kind: NodeKind, stage: Stage | Metric | None = None) -> str:
        roots = [get_source_file(stage.function)] if stage else []
        return self._plan.add_node(
            create_code_node(stage.name if stage else kind, [JOBS_DIRECTORY / f"{kind}.py", *roots])
        )

    def _add_enrolment(self, speaker: Any, includes_own: bool = False) -> str:
        recordings = label_by_relative_path(self._sources.corpus.training.get(speaker, []))
        own = sorted(self._own_enrolments.get(speaker, {}).items()) if includes_own else []
        return self._sources.add_files("enrolment", recordings | dict(own), speaker)

    def _add_training(self) -> str:
        corpus = self._sources.corpus
        inputs = {f"enrolment/{speaker}": self._add_enrolment(speaker) for speaker in sorted(corpus.training)}
        inputs["noise"] = self._sources.add_files("noise", label_by_relative_path(corpus.noise))
        return self._plan.add_node(Node(NodeKind.FILES, "training", inputs))


def _hash_named_paths(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the digest of each file or directory that a value of `settings` names, such as a plug-in's weights."""
    values = chain.from_iterable(x if isinstance(x, list | tuple) else [x] for x in flatten_config(settings).values())
    return {str(x): hash_path(Path(x)) for x in values if isinstance(x, str | Path) and os.path.exists(x)}  # noqa: PTH110
