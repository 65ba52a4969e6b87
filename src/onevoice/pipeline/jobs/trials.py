"""The job that scores every trial with one verification system."""

from pathlib import Path

import numpy as np

from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.verifier import VERIFIER_NAME, load_list_rows
from onevoice.verification.verifier import Verifier, score_list

TRIAL_SCORES_NAME = "scores.npy"


def run_job(job: Job) -> None:
    verifier = Verifier.load(Path(job.plan.directories[job.node.inputs["verifier"]], VERIFIER_NAME))
    np.save(job.add_output(TRIAL_SCORES_NAME), score_list(verifier, load_list_rows(job)))
