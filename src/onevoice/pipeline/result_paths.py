"""The paths of the audio files in a run's directory."""

from collections import Counter
from collections.abc import Iterator, Sequence

from onevoice.io.files import escape_file_name
from onevoice.pipeline.plan import Estimate, Item, Plan
from onevoice.report.names import DEFAULT_VARIANT


def get_subdirectory(plan: Plan, variant: str, split: str) -> str:
    """Return the prefix for `variant` and `split`, with its slash. It is "" for the default variant's first split."""
    prefix = "" if variant == DEFAULT_VARIANT else f"variants/{escape_file_name(variant)}/"
    return prefix + ("" if split == plan.items[0].split else f"{split}/")


def get_audio_directory(plan: Plan, estimate: Estimate) -> str | None:
    """Return the relative directory of the audio of `estimate`, or None if that is not kept."""
    if not (plan.variants[estimate.variant].keeps_audio and estimate.key in plan.directories):
        return None
    return f"{get_subdirectory(plan, estimate.variant, estimate.split)}audio/{escape_file_name(estimate.method)}"


def iterate_estimates(
    plan: Plan, estimates: Sequence[Estimate] | None = None
) -> Iterator[tuple[Estimate, Item, str | None]]:
    """Yield each of `estimates`, or of all in `plan`, for each of its mixtures, with its audio's relative path."""
    batches: dict[tuple[str, str], list[tuple[Item, str]]] = {}
    for item, name in zip(plan.items, _assign_file_names(plan.items), strict=True):
        batches.setdefault((item.split, item.speaker), []).append((item, name))
    for estimate in plan.estimates if estimates is None else estimates:
        directory = get_audio_directory(plan, estimate)
        for item, name in batches[estimate.split, estimate.speaker]:
            yield estimate, item, directory and f"{directory}/{name}.wav"


def _assign_file_names(items: list[Item]) -> list[str]:
    """Return `<condition>/<utterance>` for each item. Colliding stems get the speaker as a prefix."""
    names = [item.label for item in items]
    while True:
        counts = Counter((item.split, name.casefold()) for item, name in zip(items, names, strict=True))
        if not (colliding := [i for i, item in enumerate(items) if counts[item.split, names[i].casefold()] > 1]):
            return names
        for index in colliding:
            names[index] = names[index].replace("/", f"/{escape_file_name(items[index].speaker)}_")
