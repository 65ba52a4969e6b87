"""Collection of a run's measurements from the cache, and of named runs' from their directories, for the report."""

import json
from functools import cache, partial
from pathlib import Path

import pandas as pd

from onevoice.io.excerpt import Excerpt
from onevoice.io.tables import unescape_cell
from onevoice.metrics.detection import compute_error_rates
from onevoice.metrics.specs import METRICS, compute_gains
from onevoice.pipeline.config_sources import flatten_config
from onevoice.pipeline.jobs.measurement import read_measurements
from onevoice.pipeline.plan import Plan
from onevoice.pipeline.result_paths import iterate_estimates
from onevoice.pipeline.run_record import RunRecord
from onevoice.pipeline.runs import SCORES_NAME, find_named_run
from onevoice.report.names import CURRENT_RUN
from onevoice.report.results import IDENTITY_COLUMNS, Results, VariantValues, VerificationResults
from onevoice.report.settings import ReportSettings
from onevoice.verification.settings import VerifierSettings

MAX_NAMED_FILES = 8
DEMO_TITLE = (
    "the synthetic demo (text-to-speech voices in a simulated room), whose scores say nothing of real recordings"
)


def collect_results(plan: Plan, record: RunRecord, directory: Path) -> Results:
    """Return the results of `plan`, whose `record` and audio are in `directory`, and of the runs that it compares."""
    tables, records = (
        [_tabulate_files(record, directory).join(_read_scores(plan)).assign(run=CURRENT_RUN)],
        {CURRENT_RUN: record},
    )
    for name in plan.config["compare"]:
        path = find_named_run(name)
        records[name] = RunRecord.load(path)
        scores = pd.read_csv(path / SCORES_NAME, converters=dict.fromkeys(IDENTITY_COLUMNS, unescape_cell))
        scores = scores[[x for x in scores if x != "snr_db" and "." not in x]]  # dotted columns are settings
        tables.append(_tabulate_files(records[name], path).merge(scores, on=IDENTITY_COLUMNS).assign(run=name))
    varied = dict.fromkeys(
        name for x in records.values() for variant in x.variants.values() for name in variant.overrides
    )
    variants = {
        (run, name): VariantValues(
            {x: (flatten_config(each.config) | overrides).get(x) for x in varied}, list(overrides) * is_swept
        )
        for run, each in records.items()
        for name, (overrides, is_swept, _) in each.variants.items()
    }
    corpus = plan.config["corpus"] or (DEMO_TITLE if plan.items else plan.config["verification"]["trials"])
    verification = _collect_verification(plan) if plan.trial_jobs else None
    changes = {name: _list_changes(records[name], record) for name in plan.config["compare"]}
    presentation = (METRICS | plan.metrics, ReportSettings(**plan.config["report"]), changes)
    return Results(
        pd.concat(tables, ignore_index=True), variants, verification, corpus, record.render_config(), *presentation
    )


def _list_changes(old: RunRecord, new: RunRecord) -> list[str]:
    """Describe the settings, library versions and source files that both runs have, and in which they differ."""
    before, after = (flatten_config(json.loads(json.dumps(x.config))) | x.versions for x in (old, new))
    changes = [
        f"{x} was {before[x]} and is {after[x]}"
        for x in after
        if x != "compare" and before.get(x, after[x]) != after[x]
    ]
    files = [
        name.removeprefix("onevoice/") for name, x in new.code_digests.items() if old.code_digests.get(name, x) != x
    ]
    more = f" and {len(files) - MAX_NAMED_FILES} more files" * (len(files) > MAX_NAMED_FILES)
    return changes + [f"the code differs in {', '.join(files[:MAX_NAMED_FILES])}{more}"] * bool(files)


def _collect_verification(plan: Plan) -> VerificationResults:
    from onevoice.pipeline.publish_verification import create_trial_list, read_trial_scores  # imports the verifiers

    trials, scores = create_trial_list(plan), {name: read_trial_scores(plan, x) for name, x in plan.trial_jobs.items()}
    prior, rates = plan.config["verification"]["target_prior"], {}
    for name, key in plan.trial_jobs.items():
        threshold = VerifierSettings(**plan.nodes[plan.nodes[key].inputs["verifier"]].settings["verifier"]).threshold
        rates[name] = compute_error_rates(
            scores[name], trials.labels, trials.conditions, plan.trial_speakers, threshold, prior
        )
    return VerificationResults(scores, trials.labels, trials.conditions, rates)


def _tabulate_files(record: RunRecord, directory: Path) -> pd.DataFrame:
    rows = [
        (
            *row[:-3],
            row[-3] and f"{directory}/{row[-3]}",
            *(Excerpt.from_list(x) if isinstance(x, list) else x for x in row[-2:]),
        )
        for row in record.rows
    ]
    return pd.DataFrame(rows, columns=[*IDENTITY_COLUMNS, "audio", "mixture", "reference"])


def _read_scores(plan: Plan) -> pd.DataFrame:
    read, rows = cache(partial(read_measurements, plan)), []
    for estimate, item, _ in iterate_estimates(plan):
        row: dict[str, float] = {}
        for job in estimate.measurements:
            scores, baseline = (read(job, key)[item.label] for key in (estimate.key, plan.nodes[job].estimates[0]))
            row |= scores | compute_gains(scores, baseline)
        rows.append(row)
    return pd.DataFrame(rows)
