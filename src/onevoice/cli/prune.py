"""List and delete the cache that neither the latest run nor a named run uses.

example:
  onevoice prune --dry-run"""

import argparse
import contextlib
from collections import Counter
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workdir", metavar="DIR", type=Path, default=Path(), help="the working directory (default: here)")
    add("-n", "--dry-run", action="store_true", help="only list")
    add("--runs", action="store_true", help="also delete the results of earlier runs without a name")


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.pipeline import prune
    from onevoice.pipeline.lock import acquire_lock

    with contextlib.chdir(arguments.workdir):
        prune.require_working_directory()
        with acquire_lock():
            unused = prune.find_unused(arguments.runs)
            freed_bytes, linked_bytes = prune.measure_sizes(unused)
            for kind, count in Counter(each.kind for each in unused).items():
                print(f"{kind:<14}{count:>5} in the cache{freed_bytes[kind] / 1e6:>10.1f} MB")
            if not arguments.dry_run:
                prune.delete_unused(unused)
    print(f"{'Would free' if arguments.dry_run else 'Freed'} {freed_bytes.total() / 1e6:.1f} MB.")
    if linked_bytes and not arguments.runs:
        print(f"Earlier runs in results/runs/ still hold {linked_bytes / 1e6:.1f} MB of it; --runs deletes them too.")
    return 0
