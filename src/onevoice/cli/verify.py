"""Accept or reject the claim that a recording is a speaker's pass-phrase.

example:
  onevoice verify verifier.npz door.wav --speaker anna --phrase "open sesame"

The exit status is 0 to accept, 1 to reject and 2 for an error. A replayed or cloned voice is not detected.
"""

import argparse
from pathlib import Path

from onevoice.cli import select_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("verifier", type=Path, metavar="VERIFIER.npz", help="from 'onevoice verifier train'")
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="one utterance of the phrase")
    parser.add_argument("--speaker", required=True, metavar="NAME", help="the claimed speaker")
    parser.add_argument("--phrase", help="needed if the speaker has enrolled several")
    parser.add_argument("--threshold", type=float, help="the lowest score to accept (default: 0, for fusion only)")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.verification import verify

    verdict = verify(**select_options(arguments, "recording", "verifier", "speaker", "phrase", "threshold"))
    print(f"{'accept' if verdict else 'reject'}: score {verdict.score:.2f}, threshold {verdict.threshold:g}")
    return 0 if verdict else 1
