"""The layouts of CHiME-1 and of CHiME-2's first track.

train/reverberated/id1/bbaf2n.wav       a speaker's clean speech
train/background/*.wav                  noise, optional
devel/isolated/m6dB/s1_bgaa9a.wav       mixtures; likewise test/
devel/isolated/clean/s1_bgaa9a.wav      CHiME-1's references
devel/reverberated/1_bgaa9a.wav         CHiME-2's references
devel/embedded/RECORDING.wav            CHiME-2's continuous recordings, in place of isolated/
annotationFiles/devel/m6dB_embeddedAnnotations16000.lst     each line: utterance, recording, start sample, length, ...
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import InputError
from onevoice.corpus.model import SPLITS, Corpus, Mixture
from onevoice.io.discovery import find_audio_files, is_hidden
from onevoice.io.excerpt import Recording, cut_recording
from onevoice.io.tables import read_text

SEARCH_DEPTH = 2  # CHiME-2 unpacks to data/chime2-grid/


def find_chime_root(path: Path) -> Path:
    """Return the corpus's root directory, which is `path` or up to `SEARCH_DEPTH` levels below it."""
    level = [path]
    for _ in range(SEARCH_DEPTH + 1):
        roots = [
            directory
            for directory in level
            if any(_find_child(directory, x, y) for x in SPLITS for y in ("isolated", "embedded"))
        ]
        if len(roots) > 1:
            raise InputError(f"{path}: holds several corpora ({', '.join(root.name for root in roots)}); name one")
        if roots:
            return roots[0]
        level = [child for directory in level for child in _list_directories(directory)]
    raise InputError(
        f"{path}: is no corpus; expected CHiME's devel/isolated/, Kaldi, lhotse, LibriMix or a CSV manifest"
    )


def read_chime(path: Path, prefers_embedded: bool = False) -> Corpus:
    """Read the corpus in or below `path`: its isolated mixtures, unless it has none or `prefers_embedded`."""
    root = find_chime_root(path)
    corpus = Corpus(noise=_list_audio(_find_child(root, "train", "background")))
    for directory in _list_directories(_find_child(root, "train", "reverberated")):
        if match := re.fullmatch(r"id(\d+)", directory.name, re.IGNORECASE):
            corpus.training.setdefault(f"s{int(match[1])}", []).extend(_list_audio(directory))
    for split in SPLITS:
        is_embedded = _find_child(root, split, "embedded") and (
            prefers_embedded or not _find_child(root, split, "isolated")
        )
        _add_split(corpus, root, split, (_list_embedded if is_embedded else _list_isolated)(root, split))
    return corpus


def _list_isolated(root: Path, split: str) -> Iterator[tuple[str, str, Recording]]:
    """Yield the condition, the name and the recording of each mixture."""
    for directory in _list_directories(_find_child(root, split, "isolated")):
        yield from ((directory.name, x.stem, x) for x in _list_audio(directory) if directory.name.lower() != "clean")


def _list_embedded(root: Path, split: str) -> Iterator[tuple[str, str, Recording]]:
    recordings = {path.stem: path for path in _list_audio(_find_child(root, split, "embedded"))}
    directory = _find_child(root, "annotationfiles", split) or _find_child(root.parent, "annotationfiles", split)
    if not (lists := sorted(directory.glob("[!.]*_embeddedAnnotations16000.lst")) if directory else []):
        raise InputError(
            f"{root}: has no annotationFiles/{split}/*_embeddedAnnotations16000.lst for its embedded audio"
        )
    for path in lists:
        for number, line in enumerate(read_text(path).splitlines(), 1):
            if match := re.match(r"\s*([^\s/]+)\s+(\S+)\s+(\d+)\s+([1-9]\d*)", line):
                start, end = int(match[3]) / SAMPLE_RATE, (int(match[3]) + int(match[4])) / SAMPLE_RATE
                file = recordings.get(match[2], root / split / "embedded" / f"{match[2]}.wav")
                yield path.name.partition("_")[0], match[1], cut_recording(file, start, end)
            elif line.strip():
                raise InputError(
                    f"{path}, line {number}: must start with an utterance, a recording, a start and a length"
                )


def _add_split(corpus: Corpus, root: Path, split: str, mixtures: Iterable[tuple[str, str, Recording]]) -> None:
    reference_directory = _find_child(root, split, "reverberated") or _find_child(root, split, "isolated", "clean")
    references = {_parse_stem(path.stem): path for path in _list_audio(reference_directory)}
    for condition, name, recording in mixtures:
        if (identity := _parse_stem(name)) is None:
            corpus.errors.append((f"{recording}: its name has no speaker number; name it like s1_bgaa9a.wav", None))
            continue
        corpus.mixtures.append(
            mixture := Mixture(split, identity[0], condition, name, recording, references.get(identity))
        )
        if references and mixture.reference is None:
            corpus.errors.append((f"{recording}: has no reference in {reference_directory}", mixture))


def _parse_stem(stem: str) -> tuple[str, str] | None:
    """Return the speaker and sentence, which a mixture and its reference have in common."""
    match = re.fullmatch(r"s?(\d+)_(.+)", stem.lower())
    return match and (f"s{int(match[1])}", match[2])


def _find_child(directory: Path, name: str, *descendants: str) -> Path | None:
    child = next((child for child in _list_directories(directory) if child.name.lower() == name), None)
    return _find_child(child, *descendants) if child and descendants else child


def _list_directories(directory: Path | None) -> list[Path]:
    return sorted(child for child in directory.glob("*/") if not is_hidden(child.name)) if directory else []


def _list_audio(directory: Path | None) -> list[Any]:
    return find_audio_files(directory) if directory else []
