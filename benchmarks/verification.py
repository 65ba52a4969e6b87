"""Error rates and CPU time of the verifiers, on the `phrases` corpus.

python benchmarks/verification.py CORPUS [--systems uc fusion] [--training-noise wide]
python benchmarks/verification.py CORPUS --guards NOISE_DIRECTORY
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files
from onevoice.metrics.detection import compute_error_rates
from onevoice.verification.lists import ListRow, ModelId, read_enrolment, read_trials
from onevoice.verification.settings import TRAINING_NOISES, VERIFIER_SYSTEMS, VerifierSettings
from onevoice.verification.utterances import prepare_utterance, read_utterance
from onevoice.verification.verifier import Verifier, score_list, train_on_list

FIRST_PHRASES = ("phrase1", "phrase2", "phrase3")


def print_error_rates(scores: Array, trials: Sequence[ListRow], threshold: float | None) -> None:
    is_target = np.array([trial.is_target for trial in trials])
    rows = compute_error_rates(scores, is_target.tolist(), [trial.condition for trial in trials])
    line = "  ".join(f"{row.condition} {100 * row.eer:.1f}" for row in rows) + f"  min cost {rows[-1].min_cost:.3f}"
    if threshold is not None:
        accepted = scores >= threshold
        line += f"  false accepts {accepted[~is_target].mean():.1%}  false rejects {1 - accepted[is_target].mean():.1%}"
    print(f"  EER %: {line}", flush=True)


def measure_system(enrolment: Sequence[ListRow], trials: Sequence[ListRow], settings: VerifierSettings) -> None:
    start = time.process_time()
    verifier = train_on_list(enrolment, settings)
    training_seconds = time.process_time() - start
    score_list(verifier, trials[:1])  # so that compiling is not timed
    start = time.process_time()
    scores = score_list(verifier, trials)
    scoring_seconds = time.process_time() - start
    audio_seconds = sum(read_audio(path).shape[1] for path in {trial.path for trial in trials}) / SAMPLE_RATE
    print(
        f"{settings.system}{f', {settings.training_noise}' * settings.uses_training_noise}: "
        f"training {training_seconds:.1f} s, scoring {scoring_seconds / audio_seconds:.4f} s per second of audio"
    )
    print_error_rates(scores, trials, verifier.threshold)


def generate_false_claims(
    verifier: Verifier, targets: Sequence[ListRow], noise: Path
) -> Iterator[tuple[str, Array, list[ModelId]]]:
    """Recordings that no claim should pass, each with its kind and the claims to try."""
    utterances = {(trial.model_id, trial.condition): read_utterance(trial.path) for trial in targets}
    for (claim, _), utterance in utterances.items():
        half = len(utterance) // 2
        for other in verifier.claims:
            if other.speaker == claim.speaker and other != claim:
                yield "the speaker's other phrase", utterance, [other]
        yield "its first half alone", utterance[:half], [claim]
        yield "its halves swapped", np.roll(utterance, half), [claim]
    for path in find_audio_files(noise):
        yield (
            "noise alone",
            prepare_utterance(read_audio(path)[:, : 2 * SAMPLE_RATE], SAMPLE_RATE, str(path)),
            list(verifier.claims),
        )


def select_rows(entries: Iterable[ListRow], claims: Sequence[ModelId]) -> list[ListRow]:
    return [entry for entry in entries if entry.model_id in claims]


def measure_false_accepts(enrolment: Sequence[ListRow], trials: Sequence[ListRow], noise: Path) -> None:
    verifier = train_on_list(enrolment, VerifierSettings())
    accepted = defaultdict(list)
    targets = [trial for trial in trials if trial.is_target and trial.path.stem.endswith("05")]
    for kind, utterance, claims in generate_false_claims(verifier, targets, noise):
        accepted[kind] += list(verifier.score(utterance, claims) >= 0)
    for is_first in (True, False):
        half = [claim for claim in verifier.claims if (claim.phrase in FIRST_PHRASES) == is_first]
        smaller = train_on_list(select_rows(enrolment, half), VerifierSettings())
        for trial in (trial for trial in targets if trial.model_id not in half):
            if claims := [claim for claim in half if claim.speaker == trial.model_id.speaker]:
                accepted["a phrase that nobody enrolled"] += list(
                    smaller.score(read_utterance(trial.path), claims) >= 0
                )
    for kind, outcomes in accepted.items():
        print(f"{kind}: {sum(outcomes)} of {len(outcomes)} accepted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--systems", nargs="+", choices=VERIFIER_SYSTEMS, default=VERIFIER_SYSTEMS)
    parser.add_argument("--training-noise", choices=TRAINING_NOISES, default="narrow")
    parser.add_argument("--guards", type=Path, metavar="NOISE_DIRECTORY", help="try wrong phrases and noise")
    arguments = parser.parse_args()
    enrolment = read_enrolment(arguments.corpus / "enrol.csv")
    trials = read_trials(arguments.corpus / "trials.csv").rows
    if arguments.guards:
        measure_false_accepts(enrolment, trials, arguments.guards)
        return
    for system in arguments.systems:
        measure_system(enrolment, trials, VerifierSettings(system=system, training_noise=arguments.training_noise))


if __name__ == "__main__":
    main()
