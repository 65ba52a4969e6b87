"""Selection of the requested subset of a corpus, and validation of its files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import describe_unknown_name
from onevoice.corpus.metadata import AudioMetadata, AudioMetadataCache
from onevoice.corpus.model import Corpus, Mixture, get_natural_key
from onevoice.io.excerpt import Excerpt, Recording, cut_recording
from onevoice.io.tables import normalize_name


def select_subset(corpus: Corpus, splits: Sequence[str], speakers: Sequence[str], keep_all_training: bool) -> Corpus:
    """Select mixtures, and the training data that they need.

    Args:
        corpus: The whole corpus.
        splits: Defaults to devel if there is one.
        speakers: Defaults to all.
        keep_all_training: Keep the noise and all speakers' training speech, for a corpus stage.

    Returns:
        The subset, with an error for each split or speaker that does not exist.
    """
    available = sorted({mixture.split for mixture in corpus.mixtures})
    errors = [f"splits: the corpus has no '{split}' mixtures" for split in splits if split not in available]
    errors = errors if available else ["corpus: holds no mixtures"]
    mixtures = [mixture for mixture in corpus.mixtures if mixture.split in (splits or available[:1])]
    if speakers and mixtures:
        names = sorted({mixture.speaker for mixture in mixtures}, key=get_natural_key)
        matches = {requested: _match_speaker(requested, names) for requested in speakers}
        errors += [f"speakers: {describe_unknown_name('speaker', x, names)}" for x, name in matches.items() if not name]
        mixtures = [mixture for mixture in mixtures if mixture.speaker in matches.values()]
    needed = corpus.training if keep_all_training else {x.speaker for x in mixtures if not x.enrolment}
    training, selected = {name: x for name, x in corpus.training.items() if x and name in needed}, {None, *mixtures}
    all_errors = [(error, None) for error in errors] + [error for error in corpus.errors if error[1] in selected]
    return Corpus(training, corpus.noise if keep_all_training else [], mixtures, all_errors, corpus.is_chime_format)


def _match_speaker(requested: str, names: Sequence[str]) -> str | None:
    """CHiME spells one speaker as 1, s1 and id1."""
    number = re.fullmatch(r"(?:s|id)?(\d+)", requested.lower())
    by_spelling = {normalize_name(name): name for name in names}
    return by_spelling.get(normalize_name(requested)) or (by_spelling.get(f"s{int(number[1])}") if number else None)


def validate_corpus(corpus: Corpus, metadata: AudioMetadataCache) -> list[str]:
    """Return a message for every error in `corpus`. Afterwards `metadata` has an entry for each readable file."""
    pairs = [
        path for mixture in corpus.mixtures for path in (mixture.path, mixture.reference, mixture.enrolment) if path
    ]
    paths = dict.fromkeys(chain(pairs, corpus.noise, *corpus.training.values()))
    errors, entries = [message for message, _ in corpus.errors] + metadata.scan_files(paths), metadata.entries
    for path, entry in ((path, entries[path]) for path in paths if corpus.is_chime_format and path in entries):
        if entry.rate != SAMPLE_RATE:
            errors.append(f"{path}: its sample rate is {entry.rate} Hz, and CHiME's layout needs 16000; resample it")
        if entry.channel_count != 2:
            errors.append(f"{path}: its channel count is {entry.channel_count}, and CHiME's layout needs 2")
    corpus.mixtures = [_cut_reference(mixture, entries) for mixture in corpus.mixtures]
    errors += metadata.scan_files(x.reference for x in corpus.mixtures if isinstance(x.reference, Excerpt))
    errors += _validate_mixtures(corpus.mixtures, entries)
    for speaker, example in {x.speaker: x.path for x in corpus.mixtures if not x.enrolment}.items():
        if all(path in entries and entries[path].is_silent for path in corpus.training.get(speaker, [])):
            where = (
                f"train/reverberated/id{speaker[1:]}/"
                if corpus.is_chime_format
                else "rows with the role 'train', or name an enrolment"
            )
            errors.append(f"{example}: speaker {speaker} has no training audio, or only silence; add some in {where}")
    return errors


def _cut_reference(mixture: Mixture, entries: Mapping[Recording, AudioMetadata]) -> Mixture:
    """A segment's reference is either the segment's alone, or the whole recording's, which is cut likewise."""
    if not isinstance(segment := mixture.path, Excerpt) or segment not in entries or not mixture.reference:
        return mixture
    if mixture.reference not in entries or not entries[mixture.reference].has_same_duration(entries[segment.paths[0]]):
        return mixture
    return replace(mixture, reference=cut_recording(mixture.reference, segment.start, segment.end))


def _validate_mixtures(mixtures: Sequence[Mixture], entries: Mapping[Recording, AudioMetadata]) -> Iterator[str]:
    seen: dict[tuple[str, ...], Mixture] = {}
    for mixture in mixtures:
        first = seen.setdefault((mixture.split, mixture.speaker, mixture.condition, mixture.utterance.lower()), mixture)
        if first is not mixture:
            yield f"{mixture.path}: has the speaker, condition and name of {first.path}; rename or remove one"
        noisy, clean = entries.get(mixture.path), entries.get(mixture.reference) if mixture.reference else None
        if mixture.enrolment and mixture.enrolment in entries and entries[mixture.enrolment].is_silent:
            yield f"{mixture.enrolment}: is silent, and is the enrolment of {mixture.path}"
        if noisy and not noisy.sample_count:
            yield f"{mixture.path}: holds no samples"
        elif noisy and clean and not noisy.has_same_duration(clean):
            yield f"{mixture.path}: its length is {noisy.length}, but {mixture.reference} has {clean.length}"
