"""Training a verifier, storing it, and scoring trials with it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError, collect_errors, raise_errors
from onevoice.core.parallel import map_in_threads
from onevoice.io.archive import load_archive, report_damage, save_archive
from onevoice.io.files import PathLike
from onevoice.io.tables import normalize_name
from onevoice.verification.compensation import Baseline, UniversalCompensation
from onevoice.verification.fusion import Fusion
from onevoice.verification.lists import ListRow, ModelId, find_unknown_models, validate_model_counts
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.storage import deserialize_scorer, migrate_scorer, serialize_scorer
from onevoice.verification.utterances import is_long_enough, read_utterance, validate_enrolment_utterance

VERIFIER_FORMAT_VERSION = 2
MIN_SCORE = -100.0  # of silence, and of utterances that are too short for a phrase
MAX_ENROLMENT_MINUTES = 20
SCORERS: dict[str, Any] = {"bsln-cln": Baseline, "bsln-mul": Baseline, "uc": UniversalCompensation, "fusion": Fusion}


@dataclass(frozen=True)
class Verifier:
    """A model for each enrolled speaker and phrase.

    Attributes:
        settings: What it was trained with.
        claims: The speaker and phrase of each model.
    """

    settings: VerifierSettings
    claims: Sequence[ModelId]
    scorer: Baseline | Fusion = field(repr=False)

    @property
    def threshold(self) -> float | None:
        """The default threshold, if the system has one."""
        return self.settings.threshold

    @cached_property
    def _model_indices(self) -> dict[ModelId, int]:
        return {model_id.normalize_names(): index for index, model_id in enumerate(self.claims)}

    def find_only_model(self, speaker: str) -> ModelId:
        """Return the model of `speaker`, who must be enrolled with exactly one phrase."""
        matches = [each for each in self.claims if normalize_name(each.speaker) == normalize_name(speaker)]
        if not matches:
            raise InputError(f"speaker '{speaker}' is not enrolled; check the name against the enrolment list")
        if len(matches) > 1:
            raise InputError(f"speaker '{speaker}' is enrolled with {len(matches)} phrases; name the claimed one")
        return matches[0]

    def score(self, utterance: Array, model_ids: Sequence[ModelId]) -> Array:
        """Return the score of `utterance`, from `prepare_utterance`, for each of `model_ids`. Higher is more likely."""
        raise_errors(each.describe_missing() for each in model_ids if each.normalize_names() not in self._model_indices)
        if not is_long_enough(utterance):
            return np.full(len(model_ids), MIN_SCORE)
        indices = [self._model_indices[model_id.normalize_names()] for model_id in model_ids]
        return np.maximum(self.scorer.score(utterance, indices), MIN_SCORE)

    def save(self, path: PathLike) -> None:
        """Write a verifier file to `path`, atomically."""
        header = {"settings": asdict(self.settings), "claims": self.claims}
        save_archive(Path(path), "verifier", VERIFIER_FORMAT_VERSION, header, serialize_scorer(self.scorer))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the verifier file at `path`."""
        header, arrays = load_archive(Path(path), "verifier", VERIFIER_FORMAT_VERSION)
        with report_damage(Path(path), "verifier"):
            settings = VerifierSettings(**header["settings"])
            migrate_scorer(arrays)
            scorer = deserialize_scorer(SCORERS[settings.system], arrays)
            return cls(settings, [ModelId(*names) for names in header["claims"]], scorer)


def train_on_list(rows: Sequence[ListRow], settings: VerifierSettings) -> Verifier:
    """Train on the `rows` of an enrolment list. The errors of all recordings are raised together."""
    utterances, errors, sample_count = [], list[str](), 0
    for row in rows:
        with collect_errors(errors, f"{row.location}: "):
            utterances.append((row.model_id, validate_enrolment_utterance(read_utterance(row.path), str(row.path))))
            sample_count += len(utterances[-1][1])
        _validate_duration(sample_count, row.location)
    raise_errors(errors)
    return train_on_utterances(utterances, settings)


def train_on_utterances(utterances: Sequence[tuple[ModelId, Array]], settings: VerifierSettings) -> Verifier:
    """Train on `utterances`, each a model identifier and the output of `validate_enrolment_utterance`."""
    validate_model_counts([model_id for model_id, _ in utterances], "the enrolment")
    _validate_duration(sum(len(audio) for _, audio in utterances), "the enrolment")
    spellings = {model_id.normalize_names(): model_id for model_id, _ in reversed(utterances)}
    keys = sorted(spellings)
    models = [[audio for model_id, audio in utterances if model_id.normalize_names() == key] for key in keys]
    speakers, phrases = (np.unique(names, return_inverse=True)[1] for names in zip(*keys, strict=True))
    arguments = (speakers, phrases, settings.seed) if settings.system == "fusion" else (settings,)
    return Verifier(settings, [spellings[key] for key in keys], SCORERS[settings.system].train(models, *arguments))


def score_list(verifier: Verifier, trials: Sequence[ListRow]) -> Array:
    """Return the score of each of `trials`. A recording is read and analysed once for all trials that name it."""
    raise_errors(errors := find_unknown_models(trials, verifier.claims))
    indices_by_path = defaultdict(list)
    for index, trial in enumerate(trials):
        indices_by_path[trial.path].append(index)

    def read_utterances() -> Iterator[tuple[Array, list[ModelId]]]:
        for path, indices in indices_by_path.items():
            with collect_errors(errors, f"{trials[indices[0]].location}: "):
                utterance = read_utterance(path)
            if not errors:  # after an error, the remaining files are only read, to report their errors quickly
                yield utterance, [trials[index].model_id for index in indices]

    scores, results = np.empty(len(trials)), map_in_threads(lambda item: verifier.score(*item), read_utterances())
    for result, indices in zip(results, indices_by_path.values(), strict=False):
        scores[indices] = result
    raise_errors(errors)
    return scores


def _validate_duration(sample_count: int, location: str) -> None:
    if sample_count > MAX_ENROLMENT_MINUTES * 60 * SAMPLE_RATE:
        raise InputError(f"{location}: the utterances exceed {MAX_ENROLMENT_MINUTES} minutes; make several verifiers")
