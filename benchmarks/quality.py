"""Quality and CPU time of our methods, the peers and the oracle mask, on the same mixtures and one thread.

python benchmarks/quality.py CORPUS [--network FILE] [--methods a,b] [--peers a,b] [--step N]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from measure import measure_cpu_time, use_one_thread

use_one_thread()

import numpy as np
import peers
from tqdm import tqdm

from onevoice import enrol
from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.core.settings import parse_list
from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.model import parse_snr
from onevoice.dsp.stft import compute_istft, compute_power, compute_stft
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.network_file import load_network
from onevoice.io.audio import read_audio
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.scores import score_estimates

PEERS = {
    "DeepFilterNet3": peers.run_deepfilternet3,
    "noisereduce": peers.run_noisereduce,
    "AuxIVA": peers.run_auxiva,
    "FastMNMF2": peers.run_fastmnmf2,
}


def apply_oracle_mask(reference: Array, mixture: Array) -> Array:
    """The Wiener mask that knows the speech and the noise at the left channel."""
    speech, observed = compute_stft(reference, 512, 128), compute_stft(mixture[0], 512, 128)
    return compute_istft(
        observed * compute_power(speech) / (compute_power(speech) + compute_power(observed - speech) + TINY),
        512,
        128,
        len(reference),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--network", type=Path, help="trained on this corpus's train/; adds neural")
    parser.add_argument("--methods", type=parse_list, default=["mdp", "pretrained", "spatial"])
    parser.add_argument("--peers", type=parse_list, default=list(PEERS), help="the last two need two channels")
    parser.add_argument("--step", type=int, default=1, help="use every N-th mixture")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    shared = {"network": load_network(arguments.network)} if arguments.network else {}
    models_of = cache(lambda speaker: {**enrol(corpus.training[speaker]).models, **shared})

    def run_ours(method: str, speaker: str, mixture: Array) -> Array:
        return np.atleast_2d(run_method(method, mixture, models_of(speaker), {}))[0]

    scores, cpu, seconds = defaultdict(list), defaultdict(float), 0.0
    mixtures = [each for each in corpus.mixtures if each.reference][:: arguments.step]
    for each in tqdm(mixtures, mininterval=10):
        mixture, reference = read_audio(each.path), read_audio(each.reference)[0]
        models_of(each.speaker)
        systems: dict[str, Callable[[Array], Array]] = {"noisy": lambda observed: observed[0]}
        systems |= {name: PEERS[name] for name in arguments.peers}
        systems |= {
            name: partial(run_ours, name, each.speaker) for name in (*arguments.methods, *["neural"] * len(shared))
        }
        systems["oracle mask"] = partial(apply_oracle_mask, reference)
        outputs = {}
        for name, system in systems.items():
            if not seconds:
                system(mixture)  # imports and compiled code are loaded once, untimed
            output, cost = measure_cpu_time(system, mixture)
            outputs[name] = np.atleast_2d(output).astype(np.float32)
            cpu[name] += cost
        result = iter(score_estimates(reference, np.concatenate(list(outputs.values())), mixture[0]))
        for name, output in outputs.items():
            scores[name].append(max((next(result) for _ in output), key=lambda metrics: metrics["sdr"]))
        seconds += mixture.shape[1] / SAMPLE_RATE

    conditions = np.array([each.condition for each in mixtures])
    names = sorted(set(conditions), key=lambda name: (parse_snr(name) or 0, name))
    for metric, digits in (("stoi", 3), ("si_sdr", 2), ("sdr", 2)):
        rows = []
        for name, result in scores.items():
            values = np.array([metrics[metric] for metrics in result])
            means = [np.nanmean(values[conditions == each]) for each in names] + [np.nanmean(values)]
            rows.append([name, *(format_number(mean, digits) for mean in means), format_number(cpu[name] / seconds, 4)])
        print(Table("", [metric.upper(), *names, "Mean", "CPU s per s"], rows).to_markdown())


if __name__ == "__main__":
    main()
