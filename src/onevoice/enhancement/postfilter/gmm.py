"""The speaker model: a GMM of spectral amplitudes (sections 3.3.1 and 4.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onevoice.core.arrays import Array, normalize_rms
from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.stage import Product, stage
from onevoice.models.gmm import Gmm
from onevoice.models.gmm_training import fit_gmm

SPEECH_LEVEL_DB = -35.0  # as in CHiME
KMEANS_BANDS = 32


@section("gmm")
class GmmSettings(Settings):
    """Each speaker's Gaussian mixture model of spectral amplitudes (section 4.1)."""

    components: int = setting(512, "M, the model's order.", ge=1, le=8192)
    iterations: int = setting(10, "EM iterations.", ge=1, le=1000)
    frames_per_component: int = setting(40, "With fewer frames per component, there are fewer components.", ge=1)
    variance_floor: float = setting(0.0001, "Minimum variance, as a fraction of each bin's overall one.", gt=0, le=1)
    shortlist: int = setting(16, "Components that EM scores for each frame. Set it to M for plain EM.", ge=1)
    seed: int = setting(0, "Seed of the k-means initialization.", ge=0)


@stage("speaker", name="gmm")
def train_speaker_gmm(enrolment: Sequence[Array], stft: Stft, settings: GmmSettings) -> Product:
    """Fit the model of equation 7.

    Args:
        enrolment: Segments, each of shape (channels, samples).
        stft: The analysis.
        settings: The model order and the EM parameters.

    Returns:
        `weights`, shape (components,), and `means` and `variances`, shape (components, bins), at `level_db`.
    """
    gmm = fit_amplitude_gmm(compute_amplitudes(enrolment, stft), settings)
    return Product(weights=gmm.weights, means=gmm.means, variances=gmm.variances, level_db=np.array(SPEECH_LEVEL_DB))


def compute_amplitudes(segments: Sequence[Array], stft: Stft) -> Array:
    """Return the amplitude spectra, shape (frames, bins), of the channel mean of each of `segments` at -35 dBFS."""
    return np.concatenate([np.abs(stft.analyse(normalize_rms(x.mean(axis=0), SPEECH_LEVEL_DB))) for x in segments])


def fit_amplitude_gmm(amplitudes: Array, settings: GmmSettings) -> Gmm:
    """Fit a GMM to `amplitudes`, shape (frames, bins), of an order that `settings` and the frame count allow."""
    order = int(np.clip(len(amplitudes) // settings.frames_per_component, 1, settings.components))
    options: Any = {"kmeans_features": _pool_bands(amplitudes), "shortlist": settings.shortlist, "seed": settings.seed}
    return fit_gmm(amplitudes, order, settings.iterations, settings.variance_floor, **options)


def _pool_bands(amplitudes: Array) -> Array:
    """Return log band amplitudes, finer at low frequencies. On raw amplitudes, the peaks would dominate k-means."""
    band = (np.sqrt(np.linspace(0, 1, amplitudes.shape[1], endpoint=False)) * KMEANS_BANDS).astype(int)
    members = (band[:, None] == np.unique(band)).astype(np.float32)
    pooled = amplitudes @ (members / members.sum(axis=0))
    return np.log(pooled + 0.3 * pooled.mean(axis=0) + 1e-10)
