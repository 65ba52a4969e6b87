"""The explanation of a dry run, from the differences between its plan and the last successful run's."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from onevoice.pipeline.config_sources import flatten_config
from onevoice.pipeline.plan import Node, NodeKind, Plan

MAX_REASONS = 6


def explain_plan(plan: Plan, pending: Sequence[str], stale: Collection[str], last: Plan | None) -> str:
    """Return the rules of the `pending` jobs, each with the changes since `last`. Those not `stale` are forced."""
    if not pending:
        return "Everything is cached, so only publishing would run."
    predecessors: dict[tuple[object, ...], list[Node]] = {}
    for node in last.nodes.values() if last else ():
        predecessors.setdefault(_get_identity(node), []).append(node)
    reasons, scheduled = dict[str, dict[str, None]](), set(pending)
    for key in pending:
        node = plan.nodes[key]
        upstream = [f"it follows {plan.nodes[x].name}" for x in plan.list_upstream(key) if x in scheduled]
        if key not in stale:
            changes = upstream or ["it is forced"]
        elif Path(plan.directories[key]).exists() or (last and key in last.directories):
            changes = upstream or ["its cached files are missing or damaged, or an input was rebuilt"]
        elif last and (candidates := predecessors.get(_get_identity(node))):
            changes = min((list(_list_changes(plan, node, last, old)) for old in candidates), key=len)
        else:
            changes = [_describe_new_node(node, last)]
        reasons.setdefault(node.name, {}).update(dict.fromkeys(changes or ["its files are now kept"]))
    counts = Counter(plan.nodes[key].name for key in pending)
    lines = [f"{len(pending)} of {len(plan.directories)} jobs would run:"]
    for name, texts in reasons.items():
        lines += [
            f"  {name} ({counts[name]} job{'s' * (counts[name] > 1)})",
            *(f"    {x}" for x in islice(texts, MAX_REASONS)),
        ]
        lines += [f"    and {len(texts) - MAX_REASONS} more changes"] if len(texts) > MAX_REASONS else []
    return "\n".join(lines)


def _get_identity(node: Node) -> tuple[object, ...]:
    return node.kind, node.name, node.speaker, node.split


def _describe_new_node(node: Node, last: Plan | None) -> str:
    if last is None:
        return "no run of this release has finished here"
    if all(old.name != node.name for old in last.nodes.values()):
        return "the last run did not need it"
    return f"speaker {node.speaker}'s {node.split or 'training'} audio is new"


def _list_changes(plan: Plan, node: Node, last: Plan, old: Node) -> Iterator[str]:
    for name, before, after in _compare_mappings(*(flatten_config(x.settings) | x.versions for x in (old, node))):
        yield f"{name} has changed from {before} to {after}"
    for label, before, after in _compare_mappings(old.digests, node.digests):
        file = (old.files | node.files).get(label)
        subject = f"the code in {label}" if node.kind == NodeKind.CODE else file.path if file else label
        yield f"{subject} {'was removed' if after is None else 'was added' if before is None else 'has changed'}"
    if node.rows != old.rows:
        yield "its list has changed"
    for name, before, after in _compare_mappings(old.inputs, node.inputs):
        if before is None or after is None:
            yield f"{name} was {'added' if after else 'removed'}"
        elif after in plan.directories:
            yield f"it follows {plan.nodes[after].name}"
        else:
            yield from _list_changes(plan, plan.nodes[after], last, last.nodes[before])
    yield from (f"it follows {plan.nodes[key].name}" for key in node.estimates if key not in old.estimates)
    if len(node.estimates) < len(old.estimates):
        yield "it measures fewer estimates"


def _compare_mappings(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((name, old.get(name), new.get(name)) for name in {**new, **old} if old.get(name) != new.get(name))
