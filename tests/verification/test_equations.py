"""The fast forms against sums over all subsets and searches over all paths."""

import itertools

import numpy as np
import pytest
from formant_synthesis import synthesize_vowels
from scipy.stats import norm

from onevoice.augmentation.noise import add_noise, generate_low_pass_noise
from onevoice.models.hmm import compute_viterbi_scores, decode_viterbi
from onevoice.verification import union
from onevoice.verification.compensation import Baseline, StateGmms, UniversalCompensation
from onevoice.verification.features import compute_subband_features

STREAMS = 5
FLOOR = np.full(2 * STREAMS, 0.5)


def draw_states(rng, *shape):
    size = (*shape, 2 * STREAMS)
    parts = rng.dirichlet(np.ones(shape[-1]), shape[:-1]), rng.normal(0, 0.7, size), rng.uniform(0.5, 2, size)
    return StateGmms(*(part.astype(np.float32) for part in parts))


def sum_over_subsets(states, frame):
    """`U_M` as `(M, states, conditions)`."""
    densities = norm.pdf(frame, states.means, np.sqrt(states.variances))
    streams = densities[..., ::2] * densities[..., 1::2]
    subsets = (itertools.combinations(range(STREAMS), size) for size in range(1, STREAMS + 1))
    unions = np.array([sum(streams[..., subset].prod(axis=-1) for subset in selected) for selected in subsets])
    return (unions * states.weights).sum(axis=-1)


def enumerate_paths(emissions, self_loops):
    frames, states = emissions.shape
    for first, steps in itertools.product((0, 1), itertools.product((0, 1), repeat=frames - 1)):
        path = np.cumsum([first, *steps])
        if states - 2 <= path[-1] < states:
            transitions = np.where(steps, 1 - self_loops[path[:-1]], self_loops[path[:-1]])
            yield np.log(0.5) + np.log(transitions).sum() + emissions[np.arange(frames), path].sum(), path.tolist()


@pytest.mark.parametrize("count", [3, union.LANES + 5])
def test_union_recursion_is_the_sum_over_all_subsets(count):
    rng = np.random.default_rng(count)
    states, frame = draw_states(rng, count, 1, 2), rng.standard_normal(2 * STREAMS)
    scale = 2**union.PEAK_BITS * 2 * np.pi * FLOOR[0]
    result = (
        states.to_union_model(FLOOR).compute_likelihoods(frame[None])[0] / scale ** np.arange(1, STREAMS + 1)[:, None]
    )
    np.testing.assert_allclose(result, sum_over_subsets(states, frame)[..., 0], rtol=1e-4)


@pytest.mark.parametrize(("system", "orders"), [(UniversalCompensation, slice(None)), (Baseline, slice(-1, None))])
def test_frame_scores_are_the_papers_posterior(system, orders):
    rng = np.random.default_rng(0)
    phrases, background = draw_states(rng, 6, 3, 2), draw_states(rng, 2, 3, 4)
    frame = rng.normal(0, 0.7, 2 * STREAMS).astype(np.float32)
    unions = np.concatenate([sum_over_subsets(states, frame) for states in (phrases, background)], axis=1)[orders]
    expected = np.log((unions / unions.sum(axis=(1, 2), keepdims=True)).max(axis=0).sum(axis=1))
    around, second = system(phrases, background, np.full((2, 5), 0.5), FLOOR).score_frames(frame[None], [1])
    np.testing.assert_allclose(np.concatenate([second[0], around[0]]), expected[3:], atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_path_search_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(3, 7, size=3)])
    emissions = rng.normal(0, 2, (rng.integers(4, 10), starts[-1])).astype(np.float32)
    self_loops = rng.uniform(0.1, 0.9, starts[-1]).astype(np.float32)
    together = compute_viterbi_scores(emissions, self_loops, starts)
    for index, (start, stop) in enumerate(itertools.pairwise(starts)):
        chain = np.ascontiguousarray(emissions[:, start:stop]), self_loops[start:stop]
        (score, path), (best_score, best) = decode_viterbi(*chain), max(enumerate_paths(*chain))
        assert path.tolist() == best
        assert [score, together[index]] == pytest.approx([best_score] * 2, abs=1e-4)


def test_band_limited_noise_corrupts_only_its_streams():
    speech = synthesize_vowels("ben", "aiueo", 0)
    time = np.arange(len(speech)) / 16_000
    whistle = (0.05 * np.sin(2 * np.pi * 3000 * time) * np.sin(np.pi * time / time[-1]) ** 4).astype(np.float32)
    change = np.abs(compute_subband_features(speech + whistle) - compute_subband_features(speech)).mean(axis=0)
    by_stream = change.reshape(20, 2).mean(axis=1)
    assert by_stream[6:8].max() > 10 * by_stream[:4].max()
    np.testing.assert_allclose(compute_subband_features(speech * 0.01), compute_subband_features(speech), atol=1e-3)


def test_narrow_band_noise_is_3_db_down_at_its_cutoff_and_added_at_its_snr():
    noise = generate_low_pass_noise(320_000, 800, np.random.default_rng(0))
    by_100_hz = (np.abs(np.fft.rfft(noise))[1000:-1001] ** 2).reshape(-1, 2000).mean(axis=1)
    assert 10 * np.log10(by_100_hz[7] / by_100_hz[0]) == pytest.approx(-3, abs=0.5)
    speech = np.ones_like(noise)
    assert 20 * np.log10((add_noise(speech, noise, 12) - speech).std()) == pytest.approx(-12, abs=0.01)
