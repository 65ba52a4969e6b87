"""The `onevoice` command.

Each subcommand is a module here with a docstring (its summary, then an example), `add_arguments(parser)` and
`run_command(arguments) -> exit status`. Only `run_command` imports numerical libraries, so that `--help` is fast.
"""

import argparse
import atexit
import gc
import importlib
import logging
import os
import pkgutil
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from onevoice.core.errors import EXIT_ERROR, InputError, logger, report_error
from onevoice.core.kernels import enable_interpreter

EXAMPLE = """\
example:
  onevoice enrol clean/ -o anna.npz
  onevoice enhance party.wav --speaker anna.npz -o anna-at-the-party.wav"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_ERROR, f"{self.prog}: {message} (see '{self.prog} --help')\n")


def add_channels_option(parser: argparse.ArgumentParser) -> None:
    """Add `--channels` to `parser`."""
    help_text = "the channels to use, counted from 1 (default: those that hold the speaker)"
    parser.add_argument("--channels", type=lambda text: list(map(int, text.split(","))), metavar="1,2", help=help_text)


def add_output_options(parser: argparse.ArgumentParser, metavar: str) -> None:
    """Add a required `--output` file and `--force` to `parser`."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace an existing output")


def select_options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options `names` that are set in `arguments`."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def build_parser() -> Parser:
    """Return the parser of all subcommands."""
    layout = argparse.RawDescriptionHelpFormatter
    description = "Extract one enrolled speaker from noisy recordings, and tell who is speaking."
    parser = Parser(prog="onevoice", description=description, epilog=EXAMPLE, formatter_class=layout)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for _, name, _ in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"onevoice.cli.{name}")
        summary, _, example = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(name, help=summary, description=summary, epilog=example, formatter_class=layout)
        module.add_arguments(command)
        command.set_defaults(run_command=module.run_command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, and return its exit status."""
    # Before Python 3.14, argparse takes a list such as -6,0,6 for an option. With a leading space it is a value.
    words = [re.sub(r"^(-\.?\d[\d.,+-]*)$", r" \1", word) if "," in word else word for word in argv or sys.argv[1:]]
    arguments = build_parser().parse_args(words)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    # Imports allocate many objects and no garbage. Collecting then and at exit is a fifth of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    enable_interpreter()
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
    try:
        return arguments.run_command(arguments)
    except (InputError, OSError, KeyboardInterrupt) as error:
        return report_error(error)
    except Exception:  # a bug must not exit with 1, which means a rejected claim
        traceback.print_exc()
        return EXIT_ERROR
