"""The stored description of a run, which `--compare` and `prune` read. Unlike the plan, it is a stable format."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

from onevoice.core.errors import InputError
from onevoice.io.files import write_text
from onevoice.pipeline.config_sources import format_yaml
from onevoice.pipeline.plan import Estimate, FileRecord, Item, Node, NodeKind, Plan, VariantSpec
from onevoice.pipeline.result_paths import iterate_estimates
from onevoice.pipeline.runs import PLAN_NAME

RECORD_NAME = "run.json"
RECORD_FORMAT_VERSION = 2


class RunRecord(NamedTuple):
    config: dict[str, Any]
    versions: dict[str, str]
    variants: dict[str, VariantSpec]
    code_digests: dict[str, str]  # by module
    cache_directories: list[str]
    rows: list[tuple[Any, ...]]  # IDENTITY_COLUMNS, then the audio, the mixture and the reference, as paths or excerpts

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        """Describe the run of `plan`."""
        files = {(x.name, x.split, x.speaker): x.files for x in plan.nodes.values() if x.kind == NodeKind.FILES}
        rows = []
        for estimate, (split, speaker, condition, utterance, label), audio in iterate_estimates(plan):
            records = (files[name, split, speaker].get(label) for name in ("mixtures", "references"))
            paths = (record and (record.excerpt or record.path) for record in records)
            rows.append((split, speaker, utterance, condition, estimate.method, estimate.variant, audio, *paths))
        code = {
            label: x for node in plan.nodes.values() if node.kind == NodeKind.CODE for label, x in node.digests.items()
        }
        return cls(plan.config, plan.versions, plan.variants, code, list(plan.directories.values()), rows)

    def render_config(self) -> str:
        """Return the resolved configuration and the versions, as YAML."""
        return format_yaml({**self.config, "versions": self.versions})

    def save(self, directory: Path) -> None:
        """Write the record into the run's `directory`."""
        stored = {"format_version": RECORD_FORMAT_VERSION} | {
            name: getattr(self, x) for x, name in STORED_NAMES.items()
        }
        write_text(directory / RECORD_NAME, json.dumps(stored))

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the record of the run in `directory`, of any released format."""
        try:
            if not (directory / RECORD_NAME).exists():
                return cls.from_plan(_migrate_format_1(json.loads((directory / PLAN_NAME).read_bytes())))
            stored = json.loads((directory / RECORD_NAME).read_bytes())
            record = cls(**{attribute: stored[name] for attribute, name in STORED_NAMES.items()})
            return record._replace(variants={name: VariantSpec(*values) for name, values in record.variants.items()})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(f"{directory}: its {RECORD_NAME} is damaged; repeat that run, or delete it") from error


STORED_NAMES = {
    **{"config": "config", "versions": "versions", "variants": "variants"},
    **{"code_digests": "code", "cache_directories": "cache", "rows": "rows"},
}


def _migrate_format_1(stored: dict[str, Any]) -> Plan:
    """Return the parts of a format 1 `plan.json` that `RunRecord.from_plan` reads."""
    plan = Plan(stored["config"], versions=stored["versions"], directories=stored["folders"])
    plan.items, plan.estimates = [Item(*x) for x in stored["items"]], [Estimate(*x) for x in stored["estimates"]]
    with_audio = {variant for variant, *_ in stored["stages"]}
    plan.variants = {name: VariantSpec(x, "=" in name, name in with_audio) for name, x in stored["variants"].items()}
    for key, node in stored["nodes"].items():
        values = {
            "speaker": node["speaker"],
            "split": node["split"],
            "files": {label: FileRecord(*x) for label, x in node["places"].items()},
        }
        digests = {label: digest for label, digest in node["facts"].items() if label.endswith(".py")}
        plan.nodes[key] = Node(
            NodeKind(node["kind"].replace("keywords", "metric")), node["name"], digests=digests, **values
        )
    return plan
