"""Each stage against its equations, written out plainly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import exp1, iv
from speech import compute_sdr, load_utterance, make_noise

from onevoice.dsp.tdoa import remove_delay
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.executor import create_executor, run_method
from onevoice.enhancement.postfilter.align import AlignSettings, align_channels
from onevoice.enhancement.postfilter.lsa import LsaSettings, compute_lsa_factor
from onevoice.enhancement.postfilter.mdp import MdpSettings
from onevoice.enhancement.postfilter.mmse import compute_mmse_gain
from onevoice.enhancement.postfilter.noise import NoiseSettings, track_stationary_noise
from onevoice.enhancement.postfilter.stsa import compute_stsa_factor
from onevoice.enhancement.speaker import train_speaker
from onevoice.enhancement.stage import Product

STFT = Stft()


@pytest.fixture(scope="module")
def models():
    return train_speaker(
        "john", [load_utterance("john", index) for index in range(1, 20)], stages=["seat", "gmm"]
    ).models


@pytest.fixture(scope="module")
def products(models):
    target = load_utterance("john", 0)
    values = {"target": target, "mixture": target + make_noise(target.shape[1]), **models}
    for name in ("align", "beamformer", "wiener", "noise", "lsa", "stsa"):
        values[name] = create_executor(values, {}).run_stage(name)
    return values


@pytest.mark.parametrize("delay", [-30.5, -2.25, 0, 7.75])
def test_alignment_finds_a_fractional_delay(delay):
    left = load_utterance("john", 0)[0] + make_noise(1)[0]
    mixture = np.stack([left, remove_delay(left, -delay)])
    aligned = align_channels(mixture, Product(), AlignSettings(search="unrestricted"))
    assert aligned["delay"] == pytest.approx(delay, abs=0.07)
    np.testing.assert_allclose(aligned.audio[1, 500:-500], left[500:-500], atol=0.01)


def test_enrolled_search_ignores_louder_noise_elsewhere(models):
    target = load_utterance("john", 0)
    mixture = target + 3 * make_noise(target.shape[1])
    held, free = (
        align_channels(mixture, models["seat"], AlignSettings(search))["delay"]
        for search in ("enrolled", "unrestricted")
    )
    assert abs(held) <= 1
    assert abs(free) > 5


def test_wiener_postfilter(products):
    left, right = STFT.analyse(products["align"].audio).astype(complex)
    phi, expected = np.zeros((3, 257), complex), []
    for a, b in zip(left, right, strict=True):
        phi = 0.9 * phi + 0.1 * np.array([a * b.conj(), abs(a) ** 2, abs(b) ** 2])
        expected.append(np.clip(2 * phi[0].real / (phi[1] + phi[2]).real, 0, 1) * (a + b) / 2)
    np.testing.assert_allclose(products["wiener"]["spectra"], expected, atol=1e-5)


@pytest.mark.parametrize("source", ["periodogram", "smoothed"])
def test_noise_tracker(products, source):
    spectra = STFT.analyse(products["mixture"][0])  # the Wiener output has exact zeros, whose ratios are undefined
    observed = np.abs(spectra).astype(float) ** 2
    smoothed = minimum = estimate = observed[2:7].mean(axis=0)
    delta, presence, expected = np.where(np.arange(257) * 16_000 / 512 <= 3000, 2, 5), 0, []
    for frame in observed:
        previous, smoothed = smoothed, 0.7 * smoothed + 0.3 * frame
        minimum = np.where(minimum < smoothed, 0.998 * minimum + 0.002 / 0.2 * (smoothed - 0.8 * previous), smoothed)
        presence = 0.2 * presence + 0.8 * (smoothed > delta * minimum)
        keep = 0.95 + 0.05 * presence
        estimate = keep * estimate + (1 - keep) * (frame if source == "periodogram" else smoothed)
        expected.append(np.sqrt(estimate))
    ours = track_stationary_noise(Product(spectra=spectra), NoiseSettings(update_from=source))["amplitude"]
    assert np.isclose(ours, expected, rtol=1e-3).mean() > 0.999  # rounding may tip a rare bin over the threshold


def compute_lsa_gain(xi, gamma, nu):
    return xi / (1 + xi) * np.exp(0.5 * exp1(nu))


def compute_stsa_gain(xi, gamma, nu):
    return np.sqrt(np.pi * nu) / (2 * gamma) * np.exp(-nu / 2) * ((1 + nu) * iv(0, nu / 2) + nu * iv(1, nu / 2))


@pytest.mark.parametrize(("name", "gain_of"), [("lsa", compute_lsa_gain), ("stsa", compute_stsa_gain)])
def test_mmse_estimators(products, name, gain_of):
    spectra, noise_power = products["wiener"]["spectra"], products["noise"]["amplitude"].astype(float) ** 2
    previous, expected = noise_power[0], []
    for frame, power in zip(spectra, noise_power, strict=True):
        gamma = np.clip(np.abs(frame) ** 2 / (power + 1e-30), 1e-20, 40)
        xi = np.maximum(0.98 * previous / (power + 1e-30) + 0.02 * np.maximum(gamma - 1, 0), 10**-2.5)
        expected.append(np.minimum(gain_of(xi, gamma, gamma * xi / (1 + xi)), 1) * frame)
        previous = np.abs(expected[-1]) ** 2
    audio = STFT.synthesise(np.array(expected), len(products[name].audio))
    np.testing.assert_allclose(products[name].audio, audio, atol=2e-5)


@pytest.mark.parametrize("form", ["time", "spectral"])
def test_model_driven_postfilter(products, form):
    spectra, stationary, gmm = products["wiener"]["spectra"], products["noise"]["amplitude"], products["gmm"]
    length, floor, phase = products["target"].shape[1], 10 ** (-25 / 20), np.exp(1j * np.angle(spectra))
    enhanced = products["lsa"]["gain"] * np.abs(spectra)
    active = stationary < enhanced
    costs = ((enhanced[:, None] - gmm["means"]) ** 2 / (2 * gmm["variances"]) + 0.5 * np.log(gmm["variances"])).sum(
        axis=2
    )
    speech = gmm["means"][(costs - np.log(gmm["weights"])).argmin(axis=1)] * np.where(active, 1, floor)
    if form == "time":
        y, x, d = (
            STFT.synthesise(part * phase * (spectra != 0), length) for part in (np.abs(spectra), speech, stationary)
        )
        rest = np.abs(STFT.analyse(y - x - d))
    else:
        rest = np.maximum(1 - (speech**2 + stationary**2) / (np.abs(spectra) ** 2 + 1e-30), 0) * np.abs(spectra)
    gain = np.where(active & (speech > stationary), speech / np.hypot(speech, np.maximum(stationary, rest)), floor)
    settings = MdpSettings(nonstationary_noise=form, match_level=False, variance_floor=0)
    ours = create_executor(products, {"mdp": settings}).run_stage("mdp")
    np.testing.assert_allclose(ours.audio, STFT.synthesise(gain * spectra, length), atol=2e-5)
    np.testing.assert_allclose(ours["nonstationary_noise"], rest, rtol=2e-3, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.integers(0, 999),
    st.floats(-60, 60),
    st.floats(0.1, 1),
    st.sampled_from([compute_lsa_factor, compute_stsa_factor]),
)
def test_mmse_gains_stay_within_bounds(seed, snr_db, max_gain, factor):
    amplitude, noise_amplitude = np.random.default_rng(seed).exponential(size=(2, 20, 33)).astype(np.float32) ** 4
    gain = compute_mmse_gain(amplitude * 10 ** (snr_db / 20), noise_amplitude, factor, LsaSettings(max_gain=max_gain))
    assert ((gain > 0) & (gain <= np.float32(max_gain))).all()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(-50, 40), st.sampled_from(["beamformer", "wiener", "stsa", "lsa", "mdp"]))
def test_output_is_level_invariant(products, models, level_db, method):
    mixture, target = products["mixture"], products["target"][0]
    plain, scaled = (run_method(method, mixture * gain, models, {}) for gain in (1, 10 ** (level_db / 20)))
    assert compute_sdr(target, scaled) == pytest.approx(compute_sdr(target, plain), abs=0.05)


def test_little_speech_gives_a_small_model(models):
    few = train_speaker("john", [load_utterance("john", 1)[:, :8000]], stages=["gmm"]).models["gmm"]
    assert 1 == len(few["weights"]) < len(models["gmm"]["weights"]) < 512
