"""A run's input files, as the source nodes of its plan."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError
from onevoice.corpus.demo import DEMO_VOICES, plan_demo
from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.metadata import AudioMetadata, AudioMetadataCache
from onevoice.corpus.model import Corpus, Mixture, get_natural_key
from onevoice.corpus.systems import find_system_outputs
from onevoice.corpus.validation import select_subset, validate_corpus
from onevoice.enhancement.registry import resolve_stages
from onevoice.io.excerpt import CHANNEL_SEPARATOR, Excerpt, Recording
from onevoice.io.files import escape_file_name, hash_file
from onevoice.pipeline.code import JOBS_DIRECTORY, create_code_node
from onevoice.pipeline.config import Config
from onevoice.pipeline.plan import FileRecord, Node, NodeKind, Plan

Labelled = TypeVar("Labelled", bound=Recording)


class SourcePlanner:
    """Reads and validates the corpus, with the hashes in `metadata`, and adds groups of its files to `plan`."""

    def __init__(self, plan: Plan, metadata: AudioMetadataCache) -> None:
        self.corpus, self.metadata, self._plan = Corpus(), metadata, plan
        self.system_outputs: dict[str, dict[Mixture, Path]] = {}
        self._demo_key: str | None = None

    def read_corpus(self, config: Config) -> list[str]:
        """Read the subset of the corpus that `config` requests, and return its error messages."""
        options = config.options
        try:
            corpus = (
                read_corpus(Path(options.corpus), bool(options.context_seconds)) if options.corpus else self._add_demo()
            )
        except InputError as error:
            return list(error.args)
        has_corpus_stage = any(stage.scope == "corpus" for stage in resolve_stages(config.default.methods).values())
        self.corpus = select_subset(
            corpus, [split.lower() for split in options.splits], options.speakers, has_corpus_stage
        )
        errors = [x for x, _ in self.corpus.errors] if self._demo_key else validate_corpus(self.corpus, self.metadata)
        for name, path in (options.systems or {}).items():
            self.system_outputs[name], system_errors = find_system_outputs(
                Path(path), self.corpus.mixtures, self.metadata
            )
            errors += system_errors
        return errors

    def group_batches(self) -> dict[tuple[str, str], dict[str, Mixture]]:
        """Return the mixtures of each split and speaker, by label. One job processes one batch."""
        batches: dict[tuple[str, str], dict[str, Mixture]] = {}
        for mixture in self.corpus.mixtures:
            label = f"{escape_file_name(mixture.condition)}/{mixture.utterance}"
            batches.setdefault((mixture.split, mixture.speaker), {})[label] = mixture
        keys = sorted(batches, key=lambda key: (key[0], get_natural_key(key[1])))
        return {key: dict(sorted(batches[key].items())) for key in keys}

    def add_files(
        self,
        name: str,
        paths: Mapping[str, Recording],
        speaker: str | None = None,
        split: str | None = None,
        rows: Iterable[list[str]] = (),
    ) -> str:
        """Add the node `name` for `paths`, which are by label, and return its key."""
        node = Node(NodeKind.FILES, name, speaker=speaker, split=split, rows=list(rows))
        is_generated = self._demo_key is not None and name != "files"  # the demo's key then determines their content
        node.inputs.update({"demo": str(self._demo_key)} if is_generated else {})
        for label, path in paths.items():
            entry = AudioMetadata("", "", SAMPLE_RATE, 0, 0, False) if is_generated else self.metadata.entries[path]
            megabytes = 4e-6 * entry.channel_count * entry.seconds * max(entry.rate, SAMPLE_RATE)
            node.digests[label] = entry.digest
            node.files[label] = FileRecord(
                str(path),
                entry.stat_signature,
                entry.seconds,
                round(megabytes, 1),
                path.to_list() if isinstance(path, Excerpt) else None,
            )
        return self._plan.add_node(node)

    def _add_demo(self) -> Corpus:
        voices = {f"{path.parent.name}/{path.name}": hash_file(path) for path in sorted(DEMO_VOICES.glob("*/*.opus"))}
        nodes = create_code_node("demo", [JOBS_DIRECTORY / "demo.py"]), Node(NodeKind.FILES, "voices", digests=voices)
        inputs = dict(zip(("code", "voices"), map(self._plan.add_node, nodes), strict=True))
        self._demo_key = self._plan.add_node(Node(NodeKind.DEMO, "demo", inputs), is_job=True)
        return plan_demo(Path(self._plan.directories[self._demo_key]))


def label_by_relative_path(paths: Sequence[Labelled]) -> dict[str, Labelled]:
    """Label `paths` relative to their common directory, so that the labels survive a move of that directory."""
    names = [str(path) for path in paths]
    prefix = os.path.commonprefix(names).partition(CHANNEL_SEPARATOR)[0].rpartition("/")[0] + "/"  # noqa: RUF071
    return {
        name.removeprefix(prefix).replace(CHANNEL_SEPARATOR + prefix, CHANNEL_SEPARATOR): path
        for name, path in zip(names, paths, strict=True)
    }
