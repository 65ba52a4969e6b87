"""Enhancement of files and directories."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from onevoice.api.enhancement import Enhancer
from onevoice.api.sources import open_source, to_list
from onevoice.core.errors import InputError, collect_errors, get_error_messages, logger
from onevoice.core.parallel import map_in_processes
from onevoice.core.progress import ProgressBar
from onevoice.enhancement.speaker import Speaker
from onevoice.io.audio import AUDIO_SUFFIXES
from onevoice.io.discovery import find_recordings
from onevoice.io.export import export_audio, get_writable_path
from onevoice.io.files import PathLike, validate_output

MIN_ENERGY_FRACTION = 0.05  # a channel that gave less of the output is not reported


@dataclass(frozen=True)
class Outcome:
    """The result for one file.

    Attributes:
        source: The recording.
        output: Its output file.
        speaker: The name of the extracted speaker.
        fault: The error message if nothing was written, and otherwise "".
        channels: The numbers, from 1, of the channels that were used, if the recording has several.
    """

    source: Path
    output: Path
    speaker: str = ""
    fault: str = ""
    channels: tuple[int, ...] = ()


def enhance_files(
    recordings: PathLike | Sequence[PathLike],
    speaker: Speaker | PathLike,
    output: PathLike,
    *,
    method: str | None = None,
    network: PathLike | None = None,
    stereo: bool = False,
    channels: Sequence[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    cores: int | None = None,
    progress: bool = False,
) -> list[Outcome]:
    """Enhance files in bounded memory. The arguments that are not listed are those of `enhance`.

    Args:
        recordings: Files or directories.
        output: A file, or a directory in which the files keep their names, formats and subdirectories.
        force: Replace existing outputs.
        cores: The maximum number of cores to use. Defaults to all.
        progress: Show a progress bar.

    Returns:
        An outcome for each file. An error in one file does not stop the others.
    """
    enhancer = Enhancer(speaker, method, network, stereo, settings, channels is None)
    outcomes, excluded = _plan_outputs([Path(path) for path in to_list(recordings)], output)
    outcomes = _validate_outputs(outcomes, [*enhancer.files, *excluded], force)
    tasks = [outcome for outcome in outcomes if not outcome.fault]
    is_single = len(tasks) == 1
    results = map_in_processes(partial(_enhance_file, enhancer, channels, cores, progress and is_single), tasks, cores)
    bar = ProgressBar("Enhancing", len(tasks), unit="file", disable=is_single or not progress)
    done = iter(list(bar.iterate_items(results)))
    return [outcome if outcome.fault else next(done) for outcome in outcomes]


def _plan_outputs(inputs: Sequence[Path], output: PathLike) -> tuple[list[Outcome], list[Path]]:
    """Return each recording's output path, and the files that are excluded because they are in the output directory."""
    target = Path(output)
    is_directory = target.is_dir() or not target.suffix or os.fspath(output).endswith(os.sep)
    if len(inputs) == 1 and not inputs[0].is_dir() and not is_directory:
        return [Outcome(inputs[0], target)], []
    if target.is_file() or (not is_directory and target.suffix.lower() in AUDIO_SUFFIXES):
        raise InputError(f"{target}: names a file, and a directory or several recordings need an output directory")
    outcomes, excluded = [], set[Path]()
    for path in inputs:
        if not path.is_dir():
            outcomes.append(Outcome(path, get_writable_path(target / path.name)))
            continue
        files = find_recordings(path)
        if path.resolve() in target.resolve().parents:
            excluded |= {file for file in files if target.resolve() in file.resolve().parents}
        root = target / path.resolve().name if len(inputs) > 1 else target
        planned = [
            Outcome(file, get_writable_path(root / file.relative_to(path))) for file in files if file not in excluded
        ]
        outcomes += planned or [Outcome(path, root, fault=f"{path}: no audio files in this directory")]
    if excluded:
        logger.warning("%s: is the output directory, so the files in it are not enhanced", target)
    return list(dict.fromkeys(outcomes)), list(excluded)


def _validate_outputs(outcomes: Sequence[Outcome], other_inputs: Sequence[Path], force: bool) -> list[Outcome]:
    """Set the error of each outcome that would overwrite an input, an existing file or another outcome's output."""
    inputs = {_get_inode(path): path for path in (*other_inputs, *(x.source for x in outcomes)) if path.exists()}
    by_output, validated = dict[str, Outcome](), []
    for each in outcomes:
        errors = [each.fault] if each.fault else []
        if (first := by_output.setdefault(str(each.output.resolve()).casefold(), each)) is not each:
            errors.append(f"{each.source}: would share the output {each.output} with {first.source}; rename one")
        with collect_errors(errors):
            same = inputs.get(_get_inode(each.output)) if each.output.exists() else None
            validate_output(each.output, [same] if same else [], force)
        validated.append(replace(each, fault=errors[0]) if errors else each)
    return validated


def _get_inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _enhance_file(
    enhancer: Enhancer, channels: Sequence[int] | None, thread_count: int | None, progress: bool, task: Outcome
) -> Outcome:
    try:
        source = open_source(task.source, channels=channels)
        speaker, seconds = enhancer.select_speaker(source), source.seconds * 1.000001
        energies = Counter[int]()
        layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s [{elapsed}<{remaining}]"
        with ProgressBar("Enhancing", seconds, bar_format=layout, disable=not progress) as bar:
            blocks = enhancer.stream_target(source, speaker, bar.update, thread_count, energies)
            export_audio(task.output, blocks, source.rate, task.source)
    except (InputError, OSError) as error:
        return replace(task, fault="; ".join(get_error_messages(error)))
    used = (source.channels[x] + 1 for x in energies if energies[x] >= MIN_ENERGY_FRACTION * max(energies.values()))
    return replace(task, speaker=speaker.name, channels=tuple(used) if len(source.channels) > 1 else ())
