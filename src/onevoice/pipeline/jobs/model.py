"""The job that runs a corpus stage, or a speaker stage on each of a speaker's enrolments."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from onevoice.core.arrays import Array
from onevoice.core.cleanup import remove_path
from onevoice.core.lazy import LazyList, LazyMap
from onevoice.enhancement.enrolment import EnrolmentSettings, collect_speech, read_enrolment_blocks
from onevoice.enhancement.executor import Executor
from onevoice.enhancement.stage import TrainingData
from onevoice.io.audio import read_audio
from onevoice.io.excerpt import Recording
from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.products import (
    MODEL_LABEL,
    SPEECH_SECONDS_NAME,
    create_stage_call,
    load_model,
    store_product,
)
from onevoice.pipeline.plan import OWN_ENROLMENT_PREFIX, WORK_DIRECTORY, Node


def run_job(job: Job) -> None:
    checkpoint_directory = WORK_DIRECTORY / "checkpoints" / job.key  # Snakemake deletes a failed job's own directory
    enrolments = group_enrolments(job.get_input("enrolment")) if job.node.scope == "speaker" else {MODEL_LABEL: []}
    get_call = cache(partial(create_stage_call, job.plan))

    def load_value(label: str, key: str) -> object:
        if key == job.node.inputs.get("enrolment"):
            speech, seconds = _read_speech(job, enrolments[label])
            if label == MODEL_LABEL:
                job.add_output(SPEECH_SECONDS_NAME).write_text(str(seconds))
            return speech
        if key == job.node.inputs.get("training"):
            return _load_training_data(job, checkpoint_directory)
        return None if key == job.key else load_model(job.plan, key, label)

    for label in enrolments:
        store_product(job, label, Executor(get_call, partial(load_value, label)).get_value(job.key))
    remove_path(checkpoint_directory)


def group_enrolments(files: Node) -> dict[str, list[Recording]]:
    """Return the recordings of each enrolment in `files`, by the label of its model."""
    groups: dict[str, list[Recording]] = {}
    for label in files.files:
        groups.setdefault(label if label.startswith(OWN_ENROLMENT_PREFIX) else MODEL_LABEL, []).append(
            files.get_path(label)
        )
    return groups


def _read_speech(job: Job, recordings: Sequence[Recording]) -> tuple[list[Array], float]:
    settings = job.node.load_settings(EnrolmentSettings)
    job.set_subject(f"the enrolment that starts with {recordings[0]}")
    # If the VAD finds no speech, all of the audio is used, so that one speaker does not stop the others' run.
    speech, seconds = collect_speech(read_enrolment_blocks(recordings), settings)
    return (
        (speech, seconds) if speech else collect_speech(read_enrolment_blocks(recordings), settings, keep_pauses=True)
    )


def _load_training_data(job: Job, checkpoint_directory: Path) -> TrainingData:
    checkpoint_directory.mkdir(parents=True, exist_ok=True)
    *enrolments, noise = (job.plan.nodes[key] for key in job.get_input("training").inputs.values())
    recordings = {str(files.speaker): group_enrolments(files)[MODEL_LABEL] for files in enrolments}
    noises = LazyList(lambda label: read_audio(noise.get_path(label))[:2], list(noise.files))
    return TrainingData(LazyMap(lambda each: _read_speech(job, each)[0], recordings), noises, checkpoint_directory)
