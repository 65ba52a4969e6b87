import mir_eval
import numpy as np
import pystoi
import pytest
import scipy.signal
from speech import load_utterance, make_noise

from onevoice import score
from onevoice.metrics.bss_eval import BssEval
from onevoice.metrics.lag import find_lag
from onevoice.metrics.scores import score_estimates
from onevoice.metrics.signals import CHUNK_SAMPLES
from onevoice.metrics.snr import compute_segmental_snr, compute_si_sdr
from onevoice.metrics.stoi import compute_stoi

pytestmark = pytest.mark.filterwarnings("ignore:mir_eval.separation")


@pytest.fixture(scope="module")
def example():
    target = load_utterance("john", 0)[0]
    noise = make_noise(len(target))[0]
    filtered = scipy.signal.lfilter([0.6, 0.3, -0.2], 1, target + 0.2 * noise)
    estimates = [np.clip(target + noise, -0.04, 0.04), np.round(filtered * 200) / 200, np.tanh(40 * noise + target)]
    return target, noise, np.array(estimates, np.float32)


def test_bss_eval_agrees_with_mir_eval(example):
    target, noise, estimates = example
    for estimate, ours in zip(estimates, BssEval(target, noise).score(estimates), strict=True):
        theirs = mir_eval.separation.bss_eval_sources(np.stack([target, noise]), np.stack([estimate, noise]), False)
        np.testing.assert_allclose(ours, [ratios[0] for ratios in theirs[:3]], atol=0.001)


def test_bss_eval_survives_singular_references(example):
    tone = np.sin(np.arange(16_000) * 0.3)
    noisy = tone + 0.1 * np.random.default_rng(0).standard_normal(16_000)
    assert BssEval(tone, 0.5 * tone).score(noisy)[0] == pytest.approx(17, abs=0.5)


def test_stoi_agrees_with_pystoi(example):
    target, _, estimates = example
    for estimate in estimates:
        stoi, estoi = compute_stoi(target, [estimate])[0]
        assert stoi == pytest.approx(pystoi.stoi(target, estimate, 16_000), abs=2e-3)
        assert estoi == pytest.approx(pystoi.stoi(target, estimate, 16_000, extended=True), abs=1e-3)


def test_metrics_of_a_signal_of_several_chunks(example):
    target = np.resize(example[0], CHUNK_SAMPLES + 400_000).astype(np.float64)
    estimate = target + np.random.default_rng(0).standard_normal(len(target)) * np.linspace(
        0, target.std(), len(target)
    )
    target, estimate = target - target.mean(), estimate - estimate.mean()
    (scores,) = score_estimates(target, [estimate], None)
    assert scores["estoi"] == pytest.approx(pystoi.stoi(target, estimate, 16_000, extended=True), abs=1e-3)
    assert scores["sdr"] == pytest.approx(mir_eval.separation.bss_eval_sources(target, estimate)[0][0], abs=1e-6)
    projection = target * (target @ estimate) / (target @ target)
    assert scores["si_sdr"] == pytest.approx(20 * np.log10(projection.std() / (estimate - projection).std()))


@pytest.mark.parametrize("offsets", [(-0.085, 0, 0), (0, 0.1, 0), (0, 0, -0.085)])
def test_dc_offset_changes_no_score(example, offsets):
    target, mixture = example[0], example[0] + example[1]
    signals = (target + 0.3 * (mixture - target), target, mixture)
    shifted = score(*(signal + offset for signal, offset in zip(signals, offsets, strict=True)), rate=16_000)
    expected = score(*signals, rate=16_000)
    assert [shifted[x] for x in expected if "sar" not in x] == pytest.approx(
        [expected[x] for x in expected if "sar" not in x], abs=1e-3
    )


@pytest.mark.parametrize("level", [0, 0.1])
def test_silent_estimate_has_no_score(example, level):
    target, mixture = example[0], example[0] + example[1]
    assert np.isnan(list(score(np.full_like(target, level), target, mixture, 16_000).values())).all()


def test_segmental_snr_agrees_with_its_definition(example):
    target, _, (estimate, *_) = example
    window, ratios = np.hanning(482)[1:-1], []
    for start in range(0, len(target) - 479, 120):
        clean, observed = (window * signal[start : start + 480] for signal in (target, estimate))
        ratios.append(np.clip(10 * np.log10((clean**2).sum() / ((clean - observed) ** 2).sum() + 1e-30), -10, 35))
    assert compute_segmental_snr(target, estimate) == pytest.approx(np.mean(ratios), abs=1e-3)


def test_si_sdr_ignores_scale_and_measures_orthogonal_noise(example):
    target, noise, _ = example
    noise = noise - target * (noise @ target) / (target @ target)
    expected = 10 * np.log10((target @ target) / (noise @ noise))
    assert compute_si_sdr(target, -7 * (target + noise)) == pytest.approx(expected, abs=1e-3)


def test_silence_has_no_scores(example):
    target, noise, _ = example
    (of_silence,) = score_estimates(0 * target, [noise], noise)
    assert np.isnan(list(of_silence.values())).all()
    assert np.isnan(score_estimates(target, [0 * target], target + noise)[0]["sdr"])


@pytest.mark.parametrize("lag", [-4000, -3, 0, 1, 160])
def test_lag_is_found_even_in_loud_noise(example, lag):
    target, noise, _ = example
    assert find_lag(target, np.roll(target, lag) + noise) == lag


def test_unrelated_audio_has_no_lag(example):
    assert find_lag(*example[:2]) == 0
