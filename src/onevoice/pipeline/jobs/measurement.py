"""Measurement of all estimates of one speaker's mixtures in one job, so that they share the reference's analysis."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.utterance import Utterance, iterate_utterances
from onevoice.pipeline.plan import Plan

Scores = dict[str, float]


def measure_estimates(job: Job, score_utterance: Callable[[Utterance, Sequence[str]], Sequence[Scores]]) -> None:
    """Write a file for each estimate of `job`: a copy of its cached scores, or else those of `score_utterance`."""
    cached = job.plan.cached_scores.get(job.key, {})
    tables: dict[str, dict[str, Scores]] = {key: {} for key in job.node.estimates if key not in cached}
    for utterance in iterate_utterances(job) if tables else ():
        for keys in [[key] for key in tables] if utterance.is_long else [list(tables)]:  # to bound the memory
            for key, scores in zip(keys, score_utterance(utterance, keys), strict=True):
                tables[key][utterance.label] = scores
    for key in job.node.estimates:
        text = Path(cached[key]).read_text() if key in cached else json.dumps(tables[key])
        job.add_output(job.plan.get_scores_name(job.key, key)).write_text(text)


def read_measurements(plan: Plan, job: str, estimate: str) -> dict[str, Scores]:
    """Return the scores that the `job` of `plan` wrote for `estimate`, by mixture label."""
    return json.loads(Path(plan.directories[job], plan.get_scores_name(job, estimate)).read_bytes())
