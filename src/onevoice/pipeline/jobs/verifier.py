"""The job that trains one verification system."""

from pathlib import Path

from onevoice.pipeline.job import Job
from onevoice.verification.lists import ListRow, ModelId
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.verifier import train_on_list

VERIFIER_NAME = "verifier.npz"


def run_job(job: Job) -> None:
    train_on_list(load_list_rows(job), job.node.load_settings(VerifierSettings)).save(job.add_output(VERIFIER_NAME))


def load_list_rows(job: Job) -> list[ListRow]:
    """Return the rows of the list that is the input of `job`."""
    rows, files = job.get_input("list").rows, job.plan.nodes[job.get_input("list").inputs["files"]]
    return [ListRow(ModelId(speaker, phrase), Path(files.files[label].path), label) for speaker, phrase, label in rows]
