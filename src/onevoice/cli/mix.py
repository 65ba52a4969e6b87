"""Build a corpus for 'onevoice run' from your own speech and noise.

example:
  onevoice mix --speech anna/ ben/ --noise kitchen/ --snrs -6,0,6 -o corpus
  onevoice run --corpus corpus

Mono audio is convolved with room impulse responses (RIRs). Stereo audio is used as the two microphone signals."""

import argparse
from functools import partial
from pathlib import Path

from onevoice.cli import select_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_paths = partial(add, type=Path, nargs="+", action="extend", metavar="PATH")
    add_paths("--speech", required=True, help="clean speech: a directory for each speaker, or their parent")
    add_paths("--noise", required=True, help="files or directories")
    add_paths("--rooms", help="two-channel RIRs, each from another position (default: a simulated room)")
    add("--seat", type=Path, metavar="FILE", help="the speaker's RIR (default: the one nearest to broadside)")
    add("--snrs", type=parse_numbers, nargs="+", metavar="DB", help="default: -6,-3,0,3,6,9")
    add("--held-out", type=float, metavar="FRACTION", help="the speech to mix; the rest is for training (default: 0.1)")
    add("--seed", type=int, help="default: 0")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new directory")


def parse_numbers(text: str) -> list[float]:
    """Return the comma-separated numbers in `text`."""
    return [float(number) for number in text.split(",") if number]


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.mixing import mix

    arguments.snrs_db = arguments.snrs and [snr for group in arguments.snrs for snr in group]
    directory = mix(
        **select_options(arguments, "speech", "noise", "output", "rooms", "seat", "snrs_db", "held_out", "seed")
    )
    print(f"Wrote {directory}. Next: onevoice run --corpus {directory}")
    return 0
