"""Verification that a recording is a claimed speaker's pass-phrase."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onevoice.api.sources import Audio, open_source
from onevoice.core.arrays import Array
from onevoice.core.errors import InputError
from onevoice.core.parallel import limit_blas_threads
from onevoice.io.files import PathLike
from onevoice.verification.lists import ModelId, read_enrolment, read_trials
from onevoice.verification.settings import System, VerifierSettings
from onevoice.verification.utterances import prepare_utterance, read_utterance, validate_enrolment_utterance
from onevoice.verification.verifier import MIN_SCORE, Verifier, score_list, train_on_list, train_on_utterances

UtteranceList = PathLike | Iterable[tuple[str, str, Audio]]  # a CSV list, or its rows: speaker, phrase and recording


@dataclass(frozen=True)
class Verdict:
    """The decision on one claim. Its truth value is `accepted`."""

    accepted: bool
    score: float
    threshold: float

    def __bool__(self) -> bool:
        return self.accepted


@limit_blas_threads()
def train_verifier(
    enrolment: UtteranceList, system: System | VerifierSettings = "fusion", rate: int | None = None
) -> Verifier:
    """Train a model for each speaker and phrase.

    Args:
        enrolment: A CSV list of clean utterances, or its rows.
        system: The name of a system, or its settings.
        rate: The sample rate of any arrays, in Hz.

    Returns:
        The verifier.
    """
    settings = system if isinstance(system, VerifierSettings) else VerifierSettings(system=system)
    if isinstance(enrolment, str | os.PathLike):
        return train_on_list(read_enrolment(Path(enrolment)), settings)
    utterances = []
    for number, (speaker, phrase, audio) in enumerate(enrolment, 1):
        label = f"utterance {number} ({speaker}, {phrase})"
        utterances.append((ModelId(speaker, phrase), validate_enrolment_utterance(_load_utterance(audio, rate), label)))
    return train_on_utterances(utterances, settings)


@limit_blas_threads()
def score_trials(verifier: Verifier | PathLike, trials: UtteranceList, rate: int | None = None) -> Array:
    """Score trials.

    Args:
        verifier: A `Verifier` or its file.
        trials: A CSV list, or its rows.
        rate: The sample rate of any arrays, in Hz.

    Returns:
        Shape (trials,). A higher score makes the claim more likely.
    """
    verifier = _load_verifier(verifier)
    if isinstance(trials, str | os.PathLike):
        return score_list(verifier, read_trials(Path(trials), verifier.claims).rows)
    return np.array([verifier.score(_load_utterance(audio, rate), [ModelId(*names)])[0] for *names, audio in trials])


@limit_blas_threads()
def verify(
    recording: Audio,
    verifier: Verifier | PathLike,
    speaker: str,
    phrase: str | None = None,
    rate: int | None = None,
    threshold: float | None = None,
) -> Verdict:
    """Accept or reject one claim. A replayed or cloned voice is not detected.

    Args:
        recording: A file, or an array of shape (samples,) or (samples, channels).
        verifier: A `Verifier` or its file.
        speaker: The claimed speaker. One who is not enrolled raises `InputError`.
        phrase: The claimed phrase. It is optional for a speaker who has only one.
        rate: The sample rate of an array, in Hz.
        threshold: The lowest score to accept. Defaults to the verifier's.

    Returns:
        The decision.
    """
    verifier = _load_verifier(verifier)
    model_id = verifier.find_only_model(speaker) if phrase is None else ModelId(speaker, phrase)
    if (threshold := verifier.threshold if threshold is None else threshold) is None:
        cause = f"a {verifier.settings.system} verifier has no default threshold, as its scores shift with the noise"
        raise InputError(f"{cause}; give a threshold, or train with the system fusion")
    if not math.isfinite(threshold):
        raise InputError(f"threshold must be finite, got {threshold}")
    score = float(verifier.score(_load_utterance(recording, rate), [model_id])[0])
    return Verdict(score >= threshold and score > MIN_SCORE, score, threshold)


def _load_verifier(verifier: Verifier | PathLike) -> Verifier:
    return verifier if isinstance(verifier, Verifier) else Verifier.load(verifier)


def _load_utterance(recording: Audio, rate: int | None) -> Array:
    if isinstance(recording, str | os.PathLike):
        return read_utterance(Path(recording))
    source = open_source(recording, rate)
    return prepare_utterance(source.read_all(), source.rate, source.name)
