"""Enrol a speaker from their clean speech, and write a speaker file.

example:
  onevoice enrol clean/ -o anna.npz

Ten seconds suffice, and a few minutes are better, ideally with the microphones and position of the noisy recordings."""

import argparse
from pathlib import Path

from onevoice.cli import add_channels_option, add_output_options
from onevoice.io.files import validate_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", type=Path, nargs="+", metavar="PATH", help="files or directories of clean speech")
    add_output_options(parser, "SPEAKER.npz")
    parser.add_argument("--name", help="the name that 'identify' reports (default: the output's stem)")
    add_channels_option(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.api.enrolment import enrol
    from onevoice.io.discovery import expand_directories

    files, output = expand_directories(arguments.recordings), arguments.output
    validate_output(output, files, arguments.force)
    speaker = enrol(files, name=arguments.name or output.stem, channels=arguments.channels, progress=True)
    speaker.save(output)
    print(
        f"Wrote {output}, from {speaker.speech_seconds:.1f} s of speech in {len(files)} file{'s' * (len(files) > 1)}."
    )
    return 0
