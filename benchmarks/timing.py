"""Every feature through each interface that offers it, at three sizes, beside a peer where there is one.

    python benchmarks/timing.py CORPUS PHRASES [--network FILE] [--only WORD]

CORPUS is in CHiME's layout, and PHRASES holds enrol.csv and trials.csv. Commands are timed with their start-up. A
Python call is timed after one on the tiny input, as a program that is already running pays for it.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import ONEVOICE, Cost, measure_command

from onevoice.io.text_table import Table

HERE = Path(__file__).resolve().parent
SIZES = ("tiny", "usual", "tenfold")
CALL = """
import os, resource, shutil, sys, time
sys.path.insert(0, {here!r})
import onevoice, peers
from peers import read_audio
def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
for directory in ("../tiny", os.getcwd()):
    os.chdir(directory)
    shutil.rmtree("out", ignore_errors=True)
    wall, used = time.perf_counter(), cpu()
    {call}
print(time.perf_counter() - wall, cpu() - used)
"""


class Case(NamedTuple):
    feature: str
    interface: str
    code: str  # a command line, or a Python expression
    peer: str = ""  # a function in peers.py, and its files
    removes: str = "out"  # what must be gone before it starts


def list_cases(network: Path | None) -> Iterator[Case]:
    def list_interfaces(feature: str, command: str, call: str, peer: str = "") -> Iterator[Case]:
        yield Case(feature, "command", command, peer)
        yield Case(feature, "Python", f"onevoice.{call}", peer)

    yield from list_interfaces("enrol", "enrol speech -o out/speaker.npz", "enrol('speech')")
    methods = {
        "beamformer": "",
        "wiener": "",
        "stsa": "logmmse",
        "lsa": "logmmse",
        "mdp": "logmmse",
        "spatial, mono": "deepfilternet3",
        "spatial": "deepfilternet3",
    }
    for feature, peer in (methods | ({"neural": "fastmnmf2"} if network else {})).items():
        method, _, layout = feature.partition(", ")
        file, recording = str(network) if method == "neural" else None, f"{layout or 'noisy'}.wav"
        command = f"enhance {recording} --speaker ../speaker.npz --method {method} -o out/voice.wav"
        command += f" --network {shlex.quote(file)}" if file else ""
        call = f"enhance({recording!r}, '../speaker.npz', method={method!r}, network={file!r})"
        yield from list_interfaces(feature, command, call, peer and f"{peer} {recording}")
    yield from list_interfaces(
        "score",
        "score estimate.wav --reference clean.wav --mixture noisy.wav",
        "score('estimate.wav', 'clean.wav', 'noisy.wav')",
        "mir_eval clean.wav noisy.wav estimate.wav",
    )
    yield from list_interfaces(
        "mix", "mix --speech speech --noise noisy.wav -o out", "mix('speech', 'noisy.wav', 'out')"
    )
    yield from list_interfaces(
        "identify", "identify noisy.wav --speakers speakers", "identify('noisy.wav', 'speakers')"
    )
    yield from list_interfaces(
        "verifier train", "verifier train enrol.csv -o out/verifier.npz", "train_verifier('enrol.csv')"
    )
    yield from list_interfaces(
        "verifier score",
        "verifier score ../verifier.npz trials.csv -o out/scores.csv",
        "score_trials('../verifier.npz', 'trials.csv')",
    )
    for interface, start, change in [
        ("command", "run --corpus corpus.csv --workdir run --cores 2", "--set mdp.gain_floor_db=-15"),
        ("Snakemake", "--directory run --cores 2 --config corpus=../corpus.csv", "'mdp={gain_floor_db: -15}'"),
    ]:
        yield Case("pipeline, cold", interface, start, removes="run")
        yield Case("pipeline, no-op", interface, start)
        yield Case("pipeline, the report", interface, start, removes="run/results")
        yield Case("pipeline, one setting", interface, f"{start} {change}")


def measure_case(interface: str, code: str, directory: Path) -> Cost:
    if interface != "Python":
        snakemake = (sys.executable, "-m", "snakemake", "--snakefile", HERE.parent / "Snakefile")
        start = {"command": ONEVOICE, "Snakemake": snakemake, "peer": (sys.executable, HERE / "peers.py")}[interface]
        statuses = (0, 1) if code.startswith("identify") else (0,)  # 1 is "none of them"
        return measure_command([*start, *shlex.split(code)], directory, statuses)
    cost = measure_command([sys.executable, "-c", CALL.format(here=str(HERE), call=code)], directory)
    return Cost(*map(float, cost.printed.split()[-2:]), cost.megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("phrases", type=Path)
    parser.add_argument("--network", type=Path, help="adds neural")
    parser.add_argument("--only", default="", help="only the features with this in their name")
    arguments = parser.parse_args()
    rows, of_peers = [], {}
    with tempfile.TemporaryDirectory() as temporary_path:
        # A child's peak memory starts from its parent's, so this process never holds audio.
        measure_command(
            [sys.executable, HERE / "timing_inputs.py", arguments.corpus, arguments.phrases, temporary_path]
        )
        for case in (
            case
            for case in list_cases(arguments.network and arguments.network.resolve())
            if arguments.only in case.feature
        ):
            cells, ratios = [], []
            for directory in (Path(temporary_path, size) for size in SIZES):
                shutil.rmtree(directory / case.removes, ignore_errors=True)
                cost = measure_case(case.interface, case.code, directory)
                cells.append(str(cost))
                if case.peer and (key := (case.peer, case.interface, directory)) not in of_peers:
                    name, *files = case.peer.split()
                    call = ("Python", f"peers.run_{name}(*map(read_audio, {files}))")
                    of_peers[key] = measure_case(
                        *(call if case.interface == "Python" else ("peer", case.peer)), directory
                    )
                ratios += [f"{of_peers[key].wall / cost.wall:.1f}"] if case.peer else []
            rows.append([case.feature, case.interface, case.peer.partition(" ")[0], *cells, " / ".join(ratios)])
            print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    for (peer, interface, directory), cost in of_peers.items():
        print(f"{peer.split()[0]}, {interface}, {directory.name}: {cost}")
    print("\nCells are wall seconds / CPU seconds / peak MB.\n")
    print(
        Table(
            "", ["Feature", "Interface", "Peer", *SIZES, "Peer's wall time over ours"], rows, label_columns=3
        ).to_markdown()
    )


if __name__ == "__main__":
    main()
