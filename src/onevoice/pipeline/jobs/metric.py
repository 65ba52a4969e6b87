"""The job that computes one of the metrics that are on request, for all estimates of one speaker's mixtures."""

import math
from typing import Any

from onevoice.metrics.registry import Ratio, list_metrics
from onevoice.metrics.specs import WEIGHT_SUFFIX
from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.measurement import Scores, measure_estimates
from onevoice.pipeline.jobs.utterance import Utterance


def run_job(job: Job) -> None:
    metric, transcripts = (
        list_metrics()[job.node.name],
        {row[0]: row[1] for row in job.get_input("transcripts").rows},
    )
    sections = {parameter: job.node.load_settings(cls) for parameter, cls in metric.sections.items()}

    def measure_estimate(utterance: Utterance, key: str) -> Scores:
        recording, rate = utterance.native_recording
        values: dict[str, Any] = {"mixture": recording[0], "rate": rate, "reference": utterance.reference}
        values |= {"transcript": transcripts.get(utterance.label), "utterance": utterance.label.rpartition("/")[2]}
        values["estimate"] = (
            utterance.reference if key == job.node.inputs["references"] else utterance.get_native_audio(key)
        )
        if any(values[name] is None for name in metric.inputs):
            return {}
        if not isinstance(
            result := metric.function(**{name: values[name] for name in metric.inputs}, **sections), Ratio
        ):
            return {metric.name: float(result)}
        value = result.numerator / result.denominator if result.denominator else math.nan
        return {metric.name: float(value), metric.name + WEIGHT_SUFFIX: float(result.denominator)}

    measure_estimates(job, lambda utterance, keys: [measure_estimate(utterance, key) for key in keys])
