"""Fit the thresholds of `fusion`, and print the acceptance rates of held-out folds at the default threshold.

python tools/calibrate_verifier.py TUNING_CORPUS TEST_CORPUS

Both hold enrol.csv and trials.csv, with two phrases for each speaker. A fold is one phrase of TEST_CORPUS. Its
calibration is fitted on TUNING_CORPUS, without that phrase and without the people who say it.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
from sklearn.linear_model import LogisticRegression

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.parallel import map_in_processes
from onevoice.verification.lists import ListRow, ModelId, read_enrolment, read_trials
from onevoice.verification.parameters import Calibration
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.utterances import read_utterance
from onevoice.verification.verifier import train_on_list

MAX_HALF_PHRASE_RATES = (0.02, 0.01)  # in the wide and the telephone band, with a margin for new phrases
MAX_IMPOSTOR_RATE = 0.01  # by the speaker's score alone; the phrase check rejects about half of those
IMPOSTOR_TRIALS = 24  # per model
TELEPHONE_FRACTION = 0.2
TELEPHONE_BAND = scipy.signal.butter(6, [300, 3400], "band", fs=SAMPLE_RATE, output="sos")
read_once = cache(read_utterance)


def list_enrolments(models: Sequence[ModelId]) -> list[tuple[str, Sequence[ModelId]]]:
    """Return sets of three of `models`, and one with a phrase of every speaker."""
    by_phrase = [[x for x in models if x.phrase == phrase] for phrase in sorted({x.phrase for x in models})]
    mixed = ([each[index] for each in by_phrase[first : first + 3]] for index in (0, 2, 4) for first in (0, 3))
    return [
        ("20 speakers", list({x.speaker: x for x in models}.values())),
        *(("3 speakers, one phrase", each[first : first + 3]) for each in by_phrase for first in (0, 3)),
        *(("3 speakers, a phrase each", each) for each in mixed if len({x.speaker for x in each}) == 3),
    ]


def generate_attempts(
    claim: ModelId, trials: Sequence[ListRow], rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    """Yield the kind and the audio of each attempt at `claim`."""
    own = [x for x in trials if x.is_target and x.model_id.speaker == claim.speaker]
    paths = ([x.path for x in own if (x.model_id == claim) == is_right] for is_right in (True, False))
    for right, wrong in zip(*(map(read_once, each) for each in paths), strict=True):
        first, second = (right, wrong * right.std() / wrong.std())[:: rng.choice([-1, 1])]
        yield "right phrase", right
        yield "half phrase", np.concatenate([first[: len(first) // 2], second[len(second) // 2 :]])
        yield from [("other phrase", wrong)] * (rng.random() < 0.5)
    impostors = [x.path for x in trials if x.model_id == claim and not x.is_target]
    yield from (("impostor", read_once(impostors[i])) for i in rng.permutation(len(impostors))[:IMPOSTOR_TRIALS])


def collect_evidence(corpus: Path) -> pd.DataFrame:
    """Return a row for each attempt at each model of each enrolment from `corpus`."""
    enrolment, trials = read_enrolment(corpus / "enrol.csv"), read_trials(corpus / "trials.csv").rows
    enrolments = list_enrolments(sorted({row.model_id for row in enrolment}))

    def score_enrolment(number: int) -> list[tuple[object, ...]]:
        (name, models), rng, rows = enrolments[number], np.random.default_rng(number), []
        verifier = train_on_list([row for row in enrolment if row.model_id in models], VerifierSettings())
        for index, claim in enumerate(verifier.claims):
            for kind, audio in generate_attempts(claim, trials, rng):
                is_narrow = rng.random() < TELEPHONE_FRACTION
                audio = scipy.signal.sosfilt(TELEPHONE_BAND, audio).astype(np.float32) if is_narrow else audio
                (evidence,) = verifier.scorer.compute_evidence(audio, [index])
                rows.append(("telephone band" if is_narrow else name, *claim, kind, evidence))
        return rows

    rows = [row for each in map_in_processes(score_enrolment, range(len(enrolments))) for row in each]
    return pd.DataFrame(rows, columns=["enrolment", "speaker", "phrase", "kind", "evidence"])


def fit_calibration(rows: pd.DataFrame) -> Calibration:
    """Fit the phrase check, and find the lowest thresholds that keep to the maximum rates on held-out phrases."""
    speaker_scores, margins, features = map(np.array, zip(*rows.evidence, strict=True))
    is_right, is_half = ((rows.kind == kind).to_numpy() for kind in ("right phrase", "half phrase"))
    mean, std = features[is_right | is_half].mean(axis=0), features[is_right | is_half].std(axis=0)

    def fit_weights(is_used: Array | bool) -> Array:
        selected, regression = is_used & (is_right | is_half), LogisticRegression(solver="newton-cholesky")
        return regression.fit((features[selected] - mean) / std, is_right[selected]).coef_[0] / std

    weights, logits = fit_weights(True), np.empty(len(rows))
    for is_fold in ((rows.phrase == phrase).to_numpy() for phrase in rows.phrase.unique()):
        logits[is_fold] = (features[is_fold] - mean) @ fit_weights(~is_fold) + mean @ weights
    threshold = np.quantile(speaker_scores[rows.kind == "impostor"], 1 - MAX_IMPOSTOR_RATE)
    logits[(speaker_scores < threshold) | (margins < 0)] = -100
    # Half phrases are harder to detect in a narrow band. The last feature measures that, and gives each its own bias.
    groups = [is_half & ((rows.enrolment == "telephone band") == is_narrow) for is_narrow in (False, True)]
    limits = [np.quantile(logits[x], 1 - rate) for x, rate in zip(groups, MAX_HALF_PHRASE_RATES, strict=True)]
    slope, intercept = np.polyfit([features[group, -1].mean() for group in groups], limits, 1)
    weights[-1] -= slope
    return Calibration(*np.round([threshold, -intercept], 2).tolist(), tuple(weights.round(2).tolist()))


def main() -> None:
    tuning, test = collect_evidence(Path(sys.argv[1])), collect_evidence(Path(sys.argv[2]))
    tuning = tuning[tuning.enrolment != "20 speakers"]  # small cohorts are the harder case
    print(fit_calibration(tuning))
    for phrase, fold in test.groupby("phrase"):
        calibration = fit_calibration(tuning[(tuning.phrase != phrase) & ~tuning.speaker.isin(fold.speaker)])
        test.loc[fold.index, "accepted"] = [100.0 * (x.compute_score(calibration) >= 0) for x in fold.evidence]
    groups = test.groupby(["enrolment", "kind"]).accepted
    print(groups.mean().unstack().round(1), groups.size().unstack(), sep="\n")


if __name__ == "__main__":
    main()
