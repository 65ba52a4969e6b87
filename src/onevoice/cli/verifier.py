"""Train a pass-phrase verifier on a list of utterances, or score a list of trials.

example:
  onevoice verifier train enrol.csv -o verifier.npz
  onevoice verifier score verifier.npz trials.csv -o scores.csv

Both lists have the columns speaker, phrase and path, with paths relative to the list. Trials may also have a label
(target or nontarget) and a condition, which give a table of error rates and never affect a score.
"""

import argparse
from functools import partial
from pathlib import Path

from onevoice.cli import add_output_options, select_options
from onevoice.core.errors import InputError
from onevoice.io.files import validate_output
from onevoice.io.text_table import Table, format_number
from onevoice.verification.settings import TRAINING_NOISES, VERIFIER_SYSTEMS, VerifierSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add_action = partial(actions.add_parser, epilog=parser.epilog, formatter_class=parser.formatter_class)
    train = add_action("train", help="train a model for each speaker and phrase")
    train.add_argument(
        "enrolment", type=Path, metavar="ENROL.csv", help="three or more clean utterances of each phrase"
    )
    train.add_argument("--system", choices=VERIFIER_SYSTEMS, help=f"default: {VerifierSettings.system}")
    train.add_argument("--training-noise", choices=TRAINING_NOISES, help="for bsln-mul and uc (default: narrow)")
    score = add_action("score", help="score every trial")
    score.add_argument("verifier", type=Path, metavar="VERIFIER.npz", help="from 'onevoice verifier train'")
    score.add_argument("trials", type=Path, metavar="TRIALS.csv", help="the claims and their recordings")
    score.add_argument("--target-prior", type=float, metavar="P", help="of the detection cost (default: 0.01)")
    for action, function, metavar in ((train, _run_training, "VERIFIER.npz"), (score, _run_scoring, "SCORES.csv")):
        add_output_options(action, metavar)
        action.set_defaults(run_action=function)


def run_command(arguments: argparse.Namespace) -> int:
    arguments.run_action(arguments)
    return 0


def _run_training(arguments: argparse.Namespace) -> None:
    from onevoice.verification.lists import read_enrolment
    from onevoice.verification.verifier import train_on_list

    rows = read_enrolment(arguments.enrolment)
    validate_output(arguments.output, [arguments.enrolment, *(row.path for row in rows)], arguments.force)
    verifier = train_on_list(rows, VerifierSettings(**select_options(arguments, "system", "training_noise")))
    verifier.save(arguments.output)
    speaker_count = len({model_id.speaker for model_id in verifier.claims})
    print(f"{arguments.output}: {len(verifier.claims)} {verifier.settings.system} models of {speaker_count} speakers")


def _run_scoring(arguments: argparse.Namespace) -> None:
    from onevoice.metrics.detection import TARGET_PRIOR, compute_error_rates
    from onevoice.verification.lists import read_trials
    from onevoice.verification.verifier import Verifier, score_list

    if not 0 < (prior := TARGET_PRIOR if arguments.target_prior is None else arguments.target_prior) < 1:
        raise InputError(f"--target-prior must be between 0 and 1, got {prior}")
    verifier = Verifier.load(arguments.verifier)
    trials = read_trials(arguments.trials, verifier.claims)
    inputs = {arguments.verifier, arguments.trials, *(row.path for row in trials.rows)}
    validate_output(arguments.output, inputs, arguments.force)
    scores = score_list(verifier, trials.rows)
    trials.write_scores(arguments.output, scores)
    print(f"{arguments.output}: {len(scores)} trials scored")
    if rows := compute_error_rates(
        scores, trials.labels, trials.conditions, trials.speakers, verifier.threshold, prior
    ):
        header = ["condition", "targets", "non-targets", "EER %", "95% interval", "min cost", "actual cost", "Cllr"]
        cells = [
            [
                *map(str, row[:3]),
                f"{100 * row.eer:.2f}",
                " to ".join(filter(None, (format_number(100 * x, 2) for x in (row.eer_low, row.eer_high)))),
            ]
            + [format_number(x, 3) for x in (row.min_cost, row.actual_cost, row.cllr)]
            for row in rows
        ]
        print(Table("", header, cells).to_text())
