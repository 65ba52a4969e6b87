"""A whole corpus through the pipeline, from cold: time, memory, disk, overhead, and what a second core gives.

python benchmarks/timing_pipeline.py CORPUS
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from measure import ONEVOICE, Cost, measure_command

from onevoice.io.text_table import Table

PAPER = ("--methods", "noisy,beamformer,wiener,stsa,lsa,mdp")
TOOK = re.compile(r"^Took ([\d.]+) CPU seconds.* (\d+) MB", re.MULTILINE)


def summarize_logs(logs: Path) -> list[str]:
    costs = TOOK.findall("".join(log.read_text() for log in logs.glob("*.log")))
    return [logs.name, *(max(column, key=float) for column in zip(*costs, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.resolve()
    rows, read_tables = [], []
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path, "run")

        def run_pipeline(title: str, cores: int, *options: str) -> Cost:
            earlier = set(directory.glob("work/logs/*/*.log"))
            cost = measure_command(
                [*ONEVOICE, "run", "--corpus", corpus, "--workdir", directory, "--cores", cores, *options]
            )
            logs = "".join(log.read_text() for log in set(directory.glob("work/logs/*/*.log")) - earlier)
            in_jobs = sum(float(seconds) for seconds, _ in TOOK.findall(logs))
            disk = int(measure_command(["du", "-sk", directory]).printed.split()[0]) * 1024 / 1e9
            figures = f"{cost.wall:.1f} {cost.cpu:.1f} {1 - in_jobs / cost.cpu:.0%} {cost.megabytes:.0f} {disk:.1f}"
            rows.append([title, *figures.split()])
            print(*rows[-1], flush=True)
            return cost

        available = sorted(os.sched_getaffinity(0))
        for cores in (1, 2):
            os.sched_setaffinity(0, available[:cores])  # or planning and Snakemake itself would borrow another
            shutil.rmtree(directory, ignore_errors=True)
            run_pipeline(f"The paper's six methods, cold, {cores} core{'s' * (cores > 1)}", cores, *PAPER)
            read_tables.append((directory / "results/latest/scores.csv").read_bytes())
        run_pipeline("Again, with nothing to do", 2, *PAPER)
        run_pipeline("Then the default run, which adds spatial", 2)
        rules = [row for row in map(summarize_logs, sorted(directory.glob("work/logs/*"))) if row[1:]]
        run_pipeline("Then another mdp.gain_floor_db", 2, "--set", "mdp.gain_floor_db=-15")
        page = (directory / "results/latest/report.html").stat().st_size / 1e6
    header = ["Run", "Wall s", "CPU s", "CPU outside jobs", "Largest process, MB", "Disk so far, GB"]
    print("\n" + Table("", header, rows).to_markdown())
    print(Table("", ["Rule", "Longest job, CPU s", "Its process, MB at most"], rules).to_markdown())
    print(f"One core and two give {'the same' if read_tables[0] == read_tables[1] else 'DIFFERENT'} scores.")
    print(f"The report has {page:.1f} MB.")


if __name__ == "__main__":
    main()
