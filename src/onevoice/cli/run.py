"""Run the cached pipeline on a corpus, or on the synthetic demo.

examples:
  onevoice run --corpus PCCdata16kHz --name baseline
  onevoice run --corpus PCCdata16kHz --set mdp.gain_floor_db=-15 --compare baseline
  onevoice run --corpus PCCdata16kHz --set gmm.components=64 --dry-run

Arguments after -- are passed to Snakemake."""

import argparse
from pathlib import Path

from onevoice.cli import select_options
from onevoice.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="PATH", help="a CHiME directory or a CSV manifest (default: the demo)")
    add("--workdir", metavar="DIR", type=Path, default=Path(), help="where work/ and results/ go (default: here)")
    add("--cores", metavar="N", help="cores to use (default: all)")
    add("--methods", metavar="a,b", help="default: every method that needs no extra")
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="change a setting; may be repeated")
    add("--config", metavar="FILE", type=Path, help="default: config.yaml in the working directory, or else here")
    add("--splits", metavar="a,b", help="devel, test or both (default: devel)")
    add("--speakers", metavar="a,b", help="default: all")
    add("--profile", metavar="P", help="slurm, generic or a Snakemake profile of your own")
    add("--name", metavar="N", help="keep this run under a name")
    add("--compare", metavar="N", action="append", help="show a named run beside this one; may be repeated")
    add("-n", "--dry-run", action="store_true", help="list what would run and why")
    add("snakemake", metavar="SNAKEMAKE_ARGS", nargs="*", help=argparse.SUPPRESS)


def run_command(arguments: argparse.Namespace) -> int:
    from onevoice.core.progress import ignore_broken_pipe
    from onevoice.pipeline import config_sources as sources
    from onevoice.pipeline.start import explain_run, run_snakemake

    if (cores := arguments.cores) not in (None, "all") and not (cores.isdecimal() and int(cores)):
        raise InputError(f"--cores must be an integer >= 1 or 'all', got {cores}")
    arguments.compare = arguments.compare and ",".join(arguments.compare)
    options = select_options(arguments, "corpus", "methods", "splits", "speakers", "name", "compare")
    overrides = [
        sources.resolve_relative_paths(x, Path.cwd()) for x in (*map(sources.parse_assignment, arguments.set), options)
    ]
    base = (
        sources.read_config(arguments.config)
        if arguments.config
        else sources.read_default_config(arguments.workdir, Path())
    )
    config = sources.merge_configs(base, *overrides)
    if arguments.dry_run and not (arguments.snakemake or arguments.profile):
        with ignore_broken_pipe():
            print(explain_run(config, arguments.workdir), flush=True)
        return 0
    extra_arguments = arguments.snakemake + ["--dry-run"] * arguments.dry_run
    return run_snakemake(config, arguments.workdir, cores, arguments.profile, extra_arguments)
