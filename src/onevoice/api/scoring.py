"""Scoring of estimates against clean references."""

import operator
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path

from onevoice.api.sources import Audio, AudioSource, open_source
from onevoice.core.errors import InputError, get_error_messages
from onevoice.core.parallel import limit_blas_threads, map_in_processes
from onevoice.core.progress import ProgressBar
from onevoice.io.discovery import expand_directories, group_by_stem, list_parent_names
from onevoice.io.files import PathLike
from onevoice.metrics.lag import describe_lag, find_lag
from onevoice.metrics.scores import score_estimates
from onevoice.metrics.signals import Signal, spool_signal
from onevoice.metrics.specs import compute_gains

MIXTURE_METRICS = ("sir", "sar")  # undefined without the mixture
MIN_FILES_FOR_PROCESSES = 16
MAX_SCORED_MINUTES = 600
MAX_SPOOLED_BYTES = 2**24  # a longer signal goes to a temporary file


@dataclass(frozen=True)
class Scored:
    """The `scores` of one file, or the error message in `fault`."""

    estimate: Path
    reference: Path | None = None
    mixture: Path | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    fault: str = ""


@limit_blas_threads()
def score(estimate: Audio, reference: Audio, mixture: Audio | None = None, rate: int | None = None) -> dict[str, float]:
    """Score the first channel, at its own sample rate. A delay, or another length or rate, raises `InputError`.

    Args:
        estimate: A file, or an array of shape (samples,) or (samples, channels).
        reference: The clean speech.
        mixture: The unprocessed recording. SIR, SAR and each metric's `_gain` need it.
        rate: The sample rate of any arrays, in Hz.

    Returns:
        The metrics by name. One that silence leaves undefined is NaN.
    """
    source, inputs = open_source(reference, rate, [1]), {"estimate": estimate, "mixture": mixture}
    with ExitStack() as files:
        clean = _spool_source(source, files)
        sources = {role: open_source(audio, rate, [1]) for role, audio in inputs.items() if audio is not None}
        signals = [_spool_source(each, files) for each in sources.values()]
        for (role, each), signal in zip(sources.items(), signals, strict=True):
            _validate_alignment(role, each, signal, source, clean)
        scores, *baselines = score_estimates(clean, signals, None if mixture is None else signals[1], source.rate)
    if not baselines:
        return {name: value for name, value in scores.items() if name not in MIXTURE_METRICS}
    return scores | compute_gains(scores, baselines[0])


def score_files(
    estimates: PathLike, references: PathLike, mixtures: PathLike | None = None, *, progress: bool = False
) -> list[Scored]:
    """Call `score` on files.

    Args:
        estimates: A file or a directory.
        references: One file for all estimates, or a directory in which files are matched by stem.
        mixtures: Likewise.
        progress: Show a progress bar.

    Returns:
        A result for each estimate. An error in one file does not stop the others.
    """
    root, tasks = Path(estimates), []
    matchers = [_FileMatcher(Path(path)) for path in (references, mixtures) if path is not None]
    for path in expand_directories([root]):
        depth = len(path.relative_to(root).parts) if root.is_dir() else 1
        try:
            tasks.append(Scored(path, *(each.find_match(path, depth) for each in matchers)))  # type: ignore[arg-type]
        except InputError as error:
            tasks.append(Scored(path, fault=str(error)))
    results = map_in_processes(_score_task, tasks, None if len(tasks) >= MIN_FILES_FOR_PROCESSES else 1)
    return list(ProgressBar("Scoring", len(tasks), unit="file", disable=not progress).iterate_items(results))


def _spool_source(source: AudioSource, files: ExitStack) -> Signal:
    file = files.enter_context(tempfile.SpooledTemporaryFile(MAX_SPOOLED_BYTES))  # noqa: SIM115
    signal = spool_signal((block[0] for block in islice(source.read_blocks(60), MAX_SCORED_MINUTES + 1)), file)
    if len(signal) > 60 * MAX_SCORED_MINUTES * source.rate:
        raise InputError(f"{source.name}: is longer than {MAX_SCORED_MINUTES} minutes; score it in parts")
    return signal


def _validate_alignment(role: str, source: AudioSource, samples: Signal, reference: AudioSource, clean: Signal) -> None:
    name = source.name if isinstance(source.content, Path) else f"the {role}"
    other = reference.name if isinstance(reference.content, Path) else "the reference"
    if source.rate != reference.rate:
        raise InputError(
            f"{name}: its sample rate is {source.rate} Hz, but {other} has {reference.rate} Hz; resample one"
        )
    errors = [describe_lag(lag, source.rate)] if (lag := find_lag(clean, samples)) else []
    if len(samples) != len(clean):
        errors.append(f"its length is {len(samples)} samples, but {other} has {len(clean)}; make them equal")
    if errors:
        raise InputError(f"{name}: {'; and '.join(errors)}")


def _score_task(task: Scored) -> Scored:
    try:
        return replace(task, scores=score(task.estimate, task.reference, task.mixture)) if task.reference else task
    except (InputError, OSError) as error:
        return replace(task, fault="; ".join(get_error_messages(error)))


class _FileMatcher:
    """Finds an estimate's counterpart in `root`, which is one file for all estimates, or a directory."""

    def __init__(self, root: Path) -> None:
        if not root.exists():
            raise InputError(f"{root}: no such file or directory")
        self._root, self._by_stem = root, group_by_stem(expand_directories([root]))

    def find_match(self, estimate: Path, depth: int) -> Path:
        """Return the file that shares the most parent names with `estimate`, which is `depth` levels below its root."""
        if not self._root.is_dir():
            return self._root
        shared_counts = {}
        for path in self._by_stem.get(estimate.stem.casefold(), []):
            names = (list_parent_names(each.absolute()) for each in (path, estimate))
            count = sum(takewhile(bool, map(operator.eq, *names)))
            if count >= min(depth, len(path.relative_to(self._root).parts)) - 1:
                shared_counts[path] = count
        best = [path for path, count in shared_counts.items() if count == max(shared_counts.values())]
        if len(best) != 1:
            cause = f"matches both {best[0]} and {best[1]}" if best else f"has no file of its name in {self._root}"
            raise InputError(f"{estimate}: {cause}")
        return best[0]
