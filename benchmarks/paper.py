"""The paper's system against the usual tools, on one thread: BSS Eval, the speaker model, and the whole chain.

python benchmarks/paper.py CORPUS [--estimate LARGER_CORPUS]
"""

import argparse
import warnings
from pathlib import Path

from measure import measure_cpu_time, use_one_thread

use_one_thread()

import numpy as np
import peers
from sklearn.mixture import GaussianMixture

from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.model import Corpus
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.postfilter.gmm import GmmSettings, compute_amplitudes, fit_amplitude_gmm
from onevoice.enhancement.speaker import train_speaker
from onevoice.io.audio import read_audio
from onevoice.io.text_table import Table
from onevoice.metrics.bss_eval import BssEval

METHODS = ("noisy", "beamformer", "wiener", "stsa", "lsa", "mdp")
MIXTURES = 20

Row = tuple[str, float, float, str]  # the job, our CPU seconds, the peer's, and how the results compare


def time_speaker_model(corpus: Corpus) -> Row:
    """One speaker's model from all their training audio, judged on their clean devel speech."""
    speaker = corpus.mixtures[0].speaker
    references = sorted({each.reference for each in corpus.mixtures if each.speaker == speaker})
    seen, unseen = (
        compute_amplitudes(list(map(read_audio, paths)), Stft()) for paths in (corpus.training[speaker], references)
    )
    fit_amplitude_gmm(seen[:1000], GmmSettings())
    ours, our_cost = measure_cpu_time(fit_amplitude_gmm, seen, GmmSettings())
    peer = GaussianMixture(len(ours.weights), covariance_type="diag", max_iter=10, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        _, their_cost = measure_cpu_time(peer.fit, seen.astype(float))
    likelihoods = (
        f"held-out log-likelihood {ours.compute_log_likelihood(unseen).mean():.1f} against {peer.score(unseen):.1f}"
    )
    return f"GMM of {len(seen)} frames, against scikit-learn", our_cost, their_cost, likelihoods


def time_chain_and_scores(corpus: Corpus) -> list[Row]:
    speaker = corpus.mixtures[0].speaker
    models = train_speaker(speaker, list(map(read_audio, corpus.training[speaker])), stages=["seat", "gmm"]).models
    own = [each for each in corpus.mixtures if each.speaker == speaker]
    costs, largest = [], 0.0
    for each in own[:: max(len(own) // MIXTURES, 1)][: MIXTURES + 1]:
        mixture, clean = read_audio(each.path), read_audio(each.reference)
        estimates = np.stack([np.atleast_2d(run_method(name, mixture, models, {}))[0] for name in METHODS])
        ours, our_cost = measure_cpu_time(
            lambda x, y, z: BssEval(x[0], y[0] - x[0]).score(z), clean, mixture, estimates
        )
        theirs, their_costs = zip(
            *(measure_cpu_time(peers.run_mir_eval, clean, mixture, x[None]) for x in estimates), strict=True
        )
        difference = np.abs(ours - theirs)
        difference[0, 2] = 0  # the mixture's SAR is infinite, and each tool's figure is its own rounding
        largest = max(largest, difference.max())
        chain, lsa_alone = (
            measure_cpu_time(run_method, "mdp", mixture, models, {})[1],
            measure_cpu_time(peers.run_logmmse, mixture)[1],
        )
        costs.append([our_cost, sum(their_costs), chain, lsa_alone])
    means = np.mean(costs[1:], axis=0)  # the first loaded imports and compiled code
    return [
        ("BSS Eval of a mixture's six methods, against mir_eval", *means[:2], f"at most {largest:.0e} dB apart"),
        ("A mixture from align to MDP, against logmmse (LSA alone)", *means[2:], ""),
    ]


def count_samples(paths: list[Path]) -> int:
    return sum(read_audio(path).shape[1] for path in paths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--estimate", type=Path, help="scale the peers' times to all of this corpus, by its duration")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    scoring, chain = time_chain_and_scores(corpus)
    training = time_speaker_model(corpus)
    rows = [[job, note, f"{a:.4g}", f"{b:.4g}", f"{b / a:.1f}"] for job, a, b, note in (scoring, chain, training)]
    print(Table("", ["Job", "Results", "Our CPU s", "Peer's CPU s", "Ratio"], rows, label_columns=2).to_markdown())
    if arguments.estimate:
        other, speaker = read_corpus(arguments.estimate), corpus.mixtures[0].speaker
        own = [each.path for each in corpus.mixtures if each.speaker == speaker]
        models = sum(map(count_samples, other.training.values())) / count_samples(corpus.training[speaker])
        mixtures = count_samples([each.path for each in other.mixtures]) / count_samples(own) * len(own)
        whole = models * training[2] + mixtures * scoring[2]
        print(f"scikit-learn and mir_eval would need {whole:.0f} CPU seconds for {arguments.estimate}.")


if __name__ == "__main__":
    main()
