"""LibriMix. Each mixture is extracted once for each of its speakers.

dev/mix_both/A_B.wav    a mixture of the LibriSpeech utterances A and B; likewise mix_clean/, mix_single/ and test/
dev/s1/A_B.wav          the reference of A, and s2/ that of B
dev/map_mixture2enrollment    SpeakerBeam's list, with lines like `A_B A s1/C_D`; optional
"""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.corpus.model import Corpus, Mixture
from onevoice.io.discovery import find_audio_files
from onevoice.io.tables import read_text

SPLIT_DIRECTORIES = {"dev": "devel", "test": "test"}
LIST_NAMES = ("map_mixture2enrollment", "mixture2enrollment")


def read_librimix(path: Path) -> Corpus | None:
    """Read the LibriMix version that is `path` or lies up to three levels below it. Without one, return None."""
    for depth in range(4):
        roots = sorted({x.parents[1] for split in SPLIT_DIRECTORIES for x in path.glob(f"{'*/' * depth}{split}/s1/")})
        if len(roots) > 1:
            raise InputError(
                f"{path}: holds several corpora ({', '.join(str(x.relative_to(path)) for x in roots)}); name one"
            )
        if roots:
            corpus = Corpus(is_chime_format=False)
            for name, split in SPLIT_DIRECTORIES.items():
                _add_split(corpus, roots[0] / name, split)
            return corpus
    return None


def _add_split(corpus: Corpus, directory: Path, split: str) -> None:
    mixtures = [path for condition in sorted(directory.glob("mix_*/")) for path in find_audio_files(condition)]
    lists = [directory / name for name in LIST_NAMES if (directory / name).is_file()]
    enrolments = _read_list(lists[0]) if lists else _assign_enrolments({path.stem for path in mixtures})
    for path in mixtures:
        utterances = path.stem.split("_")[: 1 if path.parent.name == "mix_single" else None]
        for number, utterance in enumerate(utterances, 1):
            enrolment = enrolments.get((path.stem, utterance))
            files = (
                path,
                directory / f"s{number}" / path.name,
                directory / f"{enrolment}{path.suffix}" if enrolment else None,
            )
            corpus.mixtures.append(
                mixture := Mixture(split, utterance.partition("-")[0], path.parent.name, path.stem, *files)
            )
            if lists and not enrolment:
                corpus.errors.append((f"{lists[0]}: has no line for {utterance} in {path.stem}", mixture))


def _read_list(path: Path) -> dict[tuple[str, str], str]:
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if any(len(row) != 3 for row in rows):
        raise InputError(f"{path}: each line must hold a mixture, a target utterance and an enrolment like s1/MIXTURE")
    return {(mixture, utterance): enrolment for mixture, utterance, enrolment in rows}


def _assign_enrolments(mixtures: Iterable[str]) -> dict[tuple[str, str], str]:
    """Enrol each target from the source of its speaker's next utterance, in name order."""
    sources: dict[str, dict[str, str]] = {}
    targets = [(x, utterance, i) for x in sorted(mixtures) for i, utterance in enumerate(x.split("_"), 1)]
    for mixture, utterance, number in sorted(targets, key=lambda target: target[1]):
        sources.setdefault(utterance.partition("-")[0], {}).setdefault(utterance, f"s{number}/{mixture}")
    following = {a: x[b] for x in sources.values() if len(x) > 1 for a, b in pairwise([*x, next(iter(x))])}
    return {(mixture, utterance): following[utterance] for mixture, utterance, _ in targets if utterance in following}
