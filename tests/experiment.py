"""A working directory in which tests run the real pipeline, and see which jobs that ran."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

from command import assert_success, run_onevoice

ROOT = Path(__file__).resolve().parents[1]
PAPER = "noisy,beamformer,wiener,stsa,lsa,mdp"


class Experiment:
    def __init__(self, directory, corpus, methods=PAPER):
        self.directory, self.corpus, self.methods = directory, corpus, methods
        self.latest = directory / "results/latest"
        self.env = dict(os.environ)

    def build_arguments(self, *more):
        selected = [
            *(["--corpus", self.corpus] if self.corpus else []),
            *(["--methods", self.methods] if self.methods else []),
        ]
        return ["run", "--workdir", self.directory, "--cores", "2", *selected, *more]

    def try_run(self, *more):
        return run_onevoice(*self.build_arguments(*more), cwd=self.directory.parent, env=self.env)

    def start_run(self, *more):
        """In the background, as a process group of its own."""
        command = [sys.executable, "-m", "onevoice", *map(str, self.build_arguments(*more))]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.directory.parent, env=self.env, start_new_session=True, **quiet)

    def run_pipeline(self, *more):
        """Returns the rule and speaker of each job that ran, like `mdp/s1`."""
        return self._list_jobs_of(self.try_run, *more)

    def try_snakemake(self, *more, snakefile=ROOT / "Snakefile"):
        config = [f"{name}={value}" for name, value in (("corpus", self.corpus), ("methods", self.methods)) if value]
        options = ["-s", snakefile, "-d", self.directory, "--workflow-profile", ROOT / "profiles/default", "-c", "2"]
        command = [sys.executable, "-m", "snakemake", *map(str, [*more, *options]), "--config", *config]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def run_snakemake(self, *more, **options):
        """Like `run_pipeline`, through Snakemake's own command."""
        return self._list_jobs_of(self.try_snakemake, *more, **options)

    def _list_jobs_of(self, run, *more, **options):
        before = self.list_manifests()
        self.printed = assert_success(run(*more, **options)).stdout
        return {
            f"{path.parts[-4]}/{path.parts[-3]}"
            for path, time in self.list_manifests().items()
            if before.get(path) != time
        }

    def list_manifests(self):
        return {path: path.stat().st_mtime_ns for path in self.directory.glob("work/*/*/[!.]*/.onevoice-contents.json")}

    def read_rows(self, name="scores.csv"):
        return list(csv.DictReader((self.latest / name).read_text(encoding="utf-8").splitlines()))

    def read_tables(self):
        return [(self.latest / name).read_text() for name in ("scores.csv", "summary.csv", "differences.csv")]

    def copy_to(self, directory, corpus=None):
        shutil.copytree(self.directory, directory, symlinks=True)
        return Experiment(directory, corpus or self.corpus, self.methods)


def list_jobs(rules, speakers="s1 s2"):
    return {f"{rule}/{speaker}" for rule in rules.split() for speaker in speakers.split()}
