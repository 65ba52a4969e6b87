"""The job that scores estimates against their references, at the corpus's sample rate."""

from collections.abc import Sequence
from functools import partial

from onevoice.core.errors import InputError
from onevoice.enhancement.registry import BUILT_IN_STAGES
from onevoice.metrics.lag import describe_lag, find_lag
from onevoice.metrics.scores import score_estimates
from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.measurement import Scores, measure_estimates
from onevoice.pipeline.jobs.utterance import Utterance
from onevoice.pipeline.plan import NodeKind, Plan


def run_job(job: Job) -> None:
    measure_estimates(job, partial(_score_utterance, job.plan))


def _score_utterance(plan: Plan, utterance: Utterance, keys: Sequence[str]) -> list[Scores]:
    if (reference := utterance.reference) is None:
        return [{} for _ in keys]
    (recording, rate), estimates = utterance.native_recording, [utterance.get_native_audio(key) for key in keys]
    for node, estimate in zip((plan.nodes[key] for key in keys), estimates, strict=True):
        is_plugin = node.kind == NodeKind.UTTERANCE and node.name not in BUILT_IN_STAGES
        if is_plugin and (lag := find_lag(reference, estimate)) and find_lag(recording[0], estimate):
            raise InputError(f"the output of {node.name} {describe_lag(lag, rate)}")
    return score_estimates(reference, estimates, recording[0], rate)
