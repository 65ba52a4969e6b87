"""Tell which enrolled speaker is in a recording, if any, whatever is said in it.

example:
  onevoice identify party.wav --speakers speakers/

The scores sum to one. The exit status is 0 if the first speaker is in it, 1 if it is none of them, and 2 for an error.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, metavar="RECORDING", help="an audio file")
    add("--speakers", type=Path, nargs="+", required=True, metavar="PATH", help="speaker files, or directories of them")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.identification import identify

    matches = identify(arguments.recording, arguments.speakers)
    width = max(len(match.name) for match in matches)
    for rank, match in enumerate(matches, 1):
        print(f"{rank:{len(str(len(matches)))}}  {match.name:{width}}  {match.score:.3f}  {match.path}")
    if not matches[0].accepted:
        print(f"{arguments.recording}: is none of them")
    return int(not matches[0].accepted)
