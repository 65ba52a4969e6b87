"""Selection of the reader for a corpus's layout. Each reader returns a `Corpus`."""

from dataclasses import replace
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.corpus.chime import find_chime_root, read_chime
from onevoice.corpus.kaldi import read_kaldi
from onevoice.corpus.lhotse import read_lhotse
from onevoice.corpus.librimix import read_librimix
from onevoice.corpus.manifest import read_manifest
from onevoice.corpus.model import Corpus
from onevoice.io.excerpt import Recording, list_paths
from onevoice.io.tables import normalize_name


def read_corpus(path: Path, prefers_embedded: bool = False) -> Corpus:
    """Read the corpus directory or manifest at `path`. `prefers_embedded` selects CHiME-2's embedded recordings."""
    if not path.exists():
        raise InputError(f"{path}: no such corpus directory or manifest")
    if path.is_dir():
        corpus = read_kaldi(path) or read_lhotse(path) or read_librimix(path) or read_chime(path, prefers_embedded)
    else:
        corpus = read_lhotse(path) or read_manifest(path)
    spellings: dict[str, str] = {}
    for index, mixture in enumerate(corpus.mixtures):  # conditions that differ only in case take the first spelling
        if (
            condition := spellings.setdefault(normalize_name(mixture.condition), mixture.condition)
        ) != mixture.condition:
            corpus.mixtures[index] = replace(mixture, condition=condition)
    for recordings in (corpus.noise, *corpus.training.values()):  # so that the order of a list changes no result
        recordings[:] = sorted(set(recordings), key=_get_sort_key)
    return corpus


def _get_sort_key(recording: Recording) -> tuple[str, str]:
    """Order by the components of the paths. Control characters sort before any character of a name."""
    return "\0".join([str(path).replace("/", "\1") for path in list_paths(recording)]), str(recording)


def validate_working_directory(corpus: object, working_directory: Path) -> None:
    """Raise `InputError` if `working_directory` is inside the configured `corpus`, which is never written to."""
    if not isinstance(corpus, str) or not working_directory.resolve().is_relative_to(corpus):
        return
    try:
        root = find_chime_root(Path(corpus))
    except InputError:  # reading the corpus reports this
        return
    if working_directory.resolve().is_relative_to(root):
        raise InputError(
            f"{working_directory}: lies in the corpus, which is never written to; choose another --workdir"
        )
