"""Extract an enrolled speaker from noisy recordings.

examples:
  onevoice enhance party.wav --speaker anna.npz -o anna-at-the-party.wav
  onevoice enhance recordings/ --speaker speakers/ -o enhanced/

The output has the recording's sample rate and length. Its suffix sets its format."""

import argparse
from pathlib import Path

from onevoice.cli import add_channels_option, select_options
from onevoice.core.errors import raise_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", type=Path, nargs="+", metavar="PATH", help="noisy recordings, or directories of them")
    add("--speaker", type=Path, required=True, metavar="SPEAKER.npz", help="or a directory, to identify the speaker")
    add("-o", "--output", required=True, metavar="PATH", help="the output file or directory")
    add("--method", metavar="M", help="spatial (default), pretrained, neural, mdp, lsa, stsa, wiener or beamformer")
    add("--network", type=Path, metavar="FILE", help="a network from 'onevoice train' or a pipeline run")
    add("--stereo", action="store_true", help="keep both channels, and the speaker's direction")
    add_channels_option(parser)
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="change one of the method's settings")
    add("--cores", type=int, metavar="N", help="the maximum number of cores (default: all)")
    add("--force", action="store_true", help="replace existing outputs")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.batch import enhance_files

    options = select_options(
        arguments, "speaker", "output", "method", "network", "stereo", "channels", "force", "cores"
    )
    settings = {name.strip(): value for name, _, value in (text.partition("=") for text in arguments.set)}
    outcomes = enhance_files(arguments.recordings, settings=settings, progress=True, **options)
    written = [outcome for outcome in outcomes if not outcome.fault]
    for outcome in written if arguments.speaker.is_dir() else ():
        print(f"{outcome.source}: chose {outcome.speaker}")
    for outcome in (each for each in written if each.channels and not arguments.channels):
        print(
            f"{outcome.source}: used channel{'s' * (len(outcome.channels) > 1)} {','.join(map(str, outcome.channels))}"
        )
    if written:
        summary = f"{len(written)} of {len(outcomes)} files to {arguments.output}"
        print(f"Wrote {summary if len(outcomes) > 1 else written[0].output}")
    raise_errors(outcome.fault for outcome in outcomes)
    return 0
