"""A run's verification results: each system's verifier file and scored trials."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from onevoice.core.arrays import Array
from onevoice.io.files import escape_file_name, write_atomically
from onevoice.pipeline.jobs.trials import TRIAL_SCORES_NAME
from onevoice.pipeline.jobs.verifier import VERIFIER_NAME
from onevoice.pipeline.plan import Plan
from onevoice.verification.lists import ListRow, ModelId, TrialList


def publish_verification(plan: Plan, directory: Path) -> Iterator[Path]:
    """Write the verification results of `plan` to `directory`, and yield their paths."""
    trials = create_trial_list(plan)
    for system, key in plan.trial_jobs.items():
        trials.write_scores(
            scores := directory / f"{escape_file_name(system)}-scores.csv", read_trial_scores(plan, key)
        )
        with write_atomically(verifier := directory / f"{escape_file_name(system)}.npz") as temporary_path:
            shutil.copy(Path(plan.directories[plan.nodes[key].inputs["verifier"]], VERIFIER_NAME), temporary_path)
        yield from (scores, verifier)


def create_trial_list(plan: Plan) -> TrialList:
    """Return the cells, conditions and labels of the trials of `plan`."""
    return TrialList(plan.trial_header, [ListRow(ModelId("", ""), Path(), "", *row) for row in plan.trial_rows])


def read_trial_scores(plan: Plan, key: str) -> Array:
    """Return the scores that the job `key` of `plan` wrote, shape (trials,)."""
    return np.load(Path(plan.directories[key], TRIAL_SCORES_NAME), allow_pickle=False)
