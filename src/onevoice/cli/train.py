"""Train a network on your own clean speech and noise.

examples:
  onevoice train anna/ ben/ --noise kitchen/ -o network.npz
  onevoice train --method pretrained --network shipped speakers/* --noise kitchen/ --minutes 60 -o tuned.npz
  onevoice enhance party.wav --speaker anna.npz --network network.npz -o clean.wav

'neural' takes up to half an hour on two cores. After an interruption, the same command resumes.
"""

import argparse
from functools import partial
from pathlib import Path

from onevoice.cli import add_output_options, select_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_paths = partial(add, type=Path, nargs="+", metavar="PATH")
    add_paths("speech", help="clean speech: a directory for each speaker; all files named here are one more speaker")
    add_paths("--noise", action="extend", default=[], help="recordings without these speakers (default: generated)")
    add_output_options(parser, "NETWORK.npz")
    add("--method", default="neural", help="neural (the default) or pretrained")
    add("--one-speaker-per-file", action="store_true", help="every file, also in directories, is its own speaker")
    add("--network", metavar="FILE", help="pretrained: fine-tune this network file, or 'shipped'")
    add("--minutes", type=float, help="pretrained: finish after this much training time")
    add("--batch-size", type=int, help="pretrained: examples per batch (default: 64 on a GPU, 16 on a CPU)")
    add("--steps", type=int, help="training batches; fewer are faster and separate less well")
    add("--seed", type=int, help="seeds the initial weights and every training example (default: 0)")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.training import train
    from onevoice.io.discovery import expand_directories, group_by_speaker

    options = select_options(
        arguments, "output", "noise", "method", "steps", "seed", "minutes", "batch_size", "network"
    )
    if arguments.one_speaker_per_file:
        speech = {str(path): [path] for path in expand_directories(arguments.speech)}
    else:
        speech = group_by_speaker(arguments.speech)
    print(f"Wrote {train(speech, force=arguments.force, **options)}")
    return 0
