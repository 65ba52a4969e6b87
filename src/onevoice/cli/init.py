"""Write config.yaml here, with every setting, its default and a comment.

example:
  onevoice init && onevoice run"""

import argparse
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.io.files import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an existing config.yaml")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.pipeline.config_text import render_default_config

    if (path := Path("config.yaml")).exists() and not arguments.force:
        raise InputError(f"{path}: already exists; edit it, or replace it with --force")
    write_text(path, render_default_config())
    print(f"Wrote {path}. Set 'corpus' in it, then: onevoice run")
    return 0
