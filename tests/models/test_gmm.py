import numpy as np
import pytest
from sklearn.mixture import GaussianMixture
from speech import load_utterance

from onevoice.dsp.stft import compute_stft
from onevoice.enhancement.postfilter.gmm import GmmSettings, fit_amplitude_gmm
from onevoice.models.gmm import Gmm
from onevoice.models.gmm_training import fit_gmm


@pytest.fixture(scope="module")
def frames():
    return np.abs(compute_stft(load_utterance("john", 0, 40)[0], 512, 128))


def test_likelihood_agrees_with_scikit_learn(frames):
    theirs = GaussianMixture(8, covariance_type="diag", random_state=0, tol=1, reg_covar=1e-3).fit(frames.astype(float))
    ours = Gmm(theirs.weights_, theirs.means_, theirs.covariances_)
    np.testing.assert_allclose(ours.compute_log_likelihood(frames), theirs.score_samples(frames), rtol=1e-4, atol=0.05)


def test_known_components_are_recovered():
    rng = np.random.default_rng(0)
    means, deviations = np.array([[-4, 0], [4, 2]]), np.array([[1, 0.5], [0.7, 1.5]])
    which = (rng.random(20_000) < 0.3).astype(int)
    model = fit_gmm(rng.normal(means[which], deviations[which]), 2, variance_floor=1e-4)
    order = model.means[:, 0].argsort()
    np.testing.assert_allclose(model.weights[order], [0.7, 0.3], atol=0.01)
    np.testing.assert_allclose(model.means[order], means, atol=0.05)
    np.testing.assert_allclose(np.sqrt(model.variances[order]), deviations, atol=0.05)


def test_iteration_with_every_component_is_plain_em(frames):
    options = {"variance_floor": 0.01, "shortlist": 12, "rescore_every": 1}
    before, after = (fit_gmm(frames, 12, iterations, **options) for iterations in (2, 3))
    joint = before.compute_log_joint(frames).astype(float)
    responsibilities = np.exp(joint - joint.max(axis=1, keepdims=True))
    responsibilities /= responsibilities.sum(axis=1, keepdims=True)
    means = responsibilities.T @ frames / responsibilities.sum(axis=0)[:, None]
    variances = np.maximum(
        responsibilities.T @ frames**2 / responsibilities.sum(axis=0)[:, None] - means**2, 0.01 * frames.var(axis=0)
    )
    np.testing.assert_allclose(after.means, means, rtol=2e-3)
    np.testing.assert_allclose(after.variances, variances, rtol=1e-2)


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
def test_held_out_likelihood_is_no_worse_than_scikit_learns(frames):
    seen, unseen = np.array_split(frames, 2)
    theirs = GaussianMixture(64, covariance_type="diag", max_iter=10, random_state=0).fit(seen.astype(float))
    assert fit_amplitude_gmm(seen, GmmSettings(components=64)).compute_log_likelihood(unseen).mean() > theirs.score(
        unseen
    )


def test_identical_frames_give_a_usable_model():
    frames = np.ones((50, 4), np.float32)
    assert np.isfinite(fit_gmm(frames, 8).compute_log_likelihood(frames)).all()
