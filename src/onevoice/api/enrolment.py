"""Enrolment of a speaker from clean speech."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

from onevoice.api.sources import AudioSource, Recordings, open_sources
from onevoice.core.arrays import Array
from onevoice.core.errors import InputError, logger
from onevoice.core.parallel import limit_blas_threads
from onevoice.core.progress import ProgressBar
from onevoice.dsp.chunking import split_segments
from onevoice.enhancement.embedding.screening import MAX_CHUNK_SAMPLES, find_other_speakers
from onevoice.enhancement.enrolment import EnrolmentSettings, collect_speech, measure_seconds, select_speech
from onevoice.enhancement.speaker import Speaker, train_speaker
from onevoice.enhancement.speech_detector import is_speech

MIN_SPEECH_SECONDS = 4

MAX_OTHER_FRACTION = 0.45  # with more of other people's speech, it is unclear who the speaker is


@limit_blas_threads()
def enrol(
    recordings: Recordings,
    rate: int | None = None,
    *,
    name: str = "speaker",
    channels: Sequence[int] | None = None,
    progress: bool = False,
) -> Speaker:
    """Train every method's speaker model. Pauses are removed, and the model sizes follow the amount of speech.

    A recording that holds no speech, and speech that is clearly another person's, is left out with a logged warning.

    Args:
        recordings: Files, directories or arrays of one person's clean speech.
        rate: The sample rate of any arrays, in Hz.
        name: What `identify` reports.
        channels: One or two channel numbers, from 1.
        progress: Show a progress bar.

    Returns:
        The speaker.
    """
    if not (sources := open_sources(recordings, rate, channels)):
        raise InputError("there is no speech to enrol; name at least one recording")
    label = sources[0].name + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    names: list[str] = []  # of each block's recording

    def read_blocks() -> Iterator[Array]:
        bar = ProgressBar("Reading", len(sources), disable=not progress)
        for number, source in enumerate(bar.iterate_items(sources), 1):
            for block in source.read_resampled_blocks():
                names.append(source.name if isinstance(source.content, Path) else f"recording {number}")
                yield block

    segments, seconds = select_speech(read_blocks(), EnrolmentSettings())
    _validate_duration(seconds, label)
    speech = _screen_speech([(names[index], segment) for index, segment in segments.items()], label)
    _validate_duration(seconds := seconds * measure_seconds(speech) / measure_seconds(segments.values()), label)
    return replace(train_speaker(name, speech), speech_seconds=seconds)


def read_speech(sources: Iterable[AudioSource], label: str) -> tuple[list[Array], float]:
    """Return `collect_speech` of one speaker's `sources`. Too little raises an `InputError` that names `label`."""
    speech, seconds = collect_speech(
        chain.from_iterable(x.read_resampled_blocks() for x in sources), EnrolmentSettings()
    )
    _validate_duration(seconds, label)
    return speech, seconds


def _screen_speech(segments: Sequence[tuple[str, Array]], label: str) -> list[Array]:
    """Return those parts of `segments`, each with its recording's name, that are one person's speech."""
    recordings = {name: [x for _, x in group] for name, group in groupby(segments, lambda item: item[0])}
    speechless = {
        name for name, x in recordings.items() if measure_seconds(x) >= MIN_SPEECH_SECONDS and not is_speech(x)
    }
    kept = [(name, segment) for name, segment in segments if name not in speechless]
    if not kept or not is_speech([segment for _, segment in kept]):
        raise InputError(f"{label}: holds music or noise, and no speech; enrol from a recording of the speaker alone")
    for name in sorted(speechless):
        logger.warning("%s: holds no speech, and is left out", name)
    chunks = [(index, chunk) for index, (_, x) in enumerate(kept) for chunk in split_segments([x], MAX_CHUNK_SAMPLES)]
    if not (others := find_other_speakers([chunk for _, chunk in chunks])):
        return [segment for _, segment in kept]
    other_seconds: dict[str, float] = defaultdict(float)
    for index, chunk in (chunks[each] for each in sorted(others)):
        other_seconds[kept[index][0]] += measure_seconds([chunk])
    foreign = {name for name, seconds in other_seconds.items() if seconds > measure_seconds(recordings[name]) / 2}
    speech = [x for i, (index, x) in enumerate(chunks) if i not in others and kept[index][0] not in foreign]
    if measure_seconds(speech) < (1 - MAX_OTHER_FRACTION) * measure_seconds(x for _, x in kept):
        raise InputError(
            f"{label}: holds two people in similar amounts (one is in {next(iter(other_seconds))}); enrol one"
        )
    for name, seconds in other_seconds.items():
        part = "is another person, and is" if name in foreign else f"{seconds:.0f} s of it are another person, and are"
        logger.warning("%s: %s left out", name, part)
    return speech


def _validate_duration(seconds: float, label: str) -> None:
    if seconds < MIN_SPEECH_SECONDS:
        remedy = f"a speaker needs {MIN_SPEECH_SECONDS} s without the pauses; record 10 s or more in a quiet room"
        raise InputError(f"{label}: found {int(10 * seconds) / 10} s of speech, and {remedy}")
