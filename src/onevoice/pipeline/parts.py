"""The parts of a run's directory. Each is written by one job of the main process, so that it can be a target."""

from onevoice.core.errors import InputError, describe_unknown_name
from onevoice.pipeline.plan import Part, Plan, compute_digest
from onevoice.pipeline.result_paths import get_audio_directory

TARGET_PARTS = {
    **dict.fromkeys(("scores.csv", "summary.csv", "overall.csv", "speakers.csv", "differences.csv"), "tables"),
    **{"tables": "tables", "verification": "tables", "figures": "figures", "report.html": "report"},
    **{"speakers": "intermediates", "stages": "intermediates", "network.npz": "intermediates"},
    "config.yaml": "run_record",
}


def plan_parts(plan: Plan) -> dict[str, Part]:
    """Return the parts of the results of `plan` by key, in topological order."""
    audio: dict[str, list[str]] = {}
    for estimate in plan.estimates:
        if directory := get_audio_directory(plan, estimate):
            audio.setdefault(directory, []).append(estimate.key)
    audio_parts = {f"audio-{compute_digest(path)}": Part("audio", keys, path) for path, keys in audio.items()}
    verifiers = [plan.nodes[key].inputs["verifier"] for key in plan.trial_jobs.values()]
    measurements = [key for estimate in plan.estimates for key in estimate.measurements]
    inputs = {
        "run_record": [],
        "intermediates": [output.key for output in plan.stage_outputs],
        "tables": [*measurements, *verifiers, *plan.trial_jobs.values()],
        "figures": ["tables", *audio_parts],
        "report": ["tables", "figures", *audio_parts],
    }
    return audio_parts | {rule: Part(rule, list(dict.fromkeys(keys))) for rule, keys in inputs.items()}


def find_target_parts(plan: Plan, path: str) -> list[str]:
    """Return the keys of the parts that write the file or directory `path`, relative to the run's directory."""
    if rule := TARGET_PARTS.get(path.partition("/")[0]):
        return [rule]
    directories = {key: part.directory for key, part in plan.parts.items() if part.directory}
    if not (keys := [key for key, directory in directories.items() if f"{directory}/".startswith(f"{path}/")]):
        raise InputError(describe_unknown_name("result", path, [*directories.values(), *TARGET_PARTS]))
    return keys
