"""The model-driven postfilter (MDP, section 3.3): the paper's proposed system.

Each frame of the LSA output selects the most probable component of the speaker's GMM, whose mean is the speech
estimate. The residual after speech and stationary noise is non-stationary noise, and a soft mask suppresses both.
"""

from typing import Literal

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.stage import Product, stage
from onevoice.models.gmm import Gmm

LSA_ATTENUATION = 1.2  # the mean ratio of the clean speech's level to that of the LSA output


@section("mdp")
class MdpSettings(Settings):
    """The model-driven postfilter (equations 6 to 11)."""

    gain_floor_db: float = setting(-25.0, "G_min, the gain of bins without the speaker.", ge=-120, le=0)
    nonstationary_noise: Literal["time", "spectral"] = setting(
        "time", "The paper defines D_nst twice: as a residual in time (equation 9), and per bin (under equation 10)."
    )
    variance_floor: float = setting(
        0.1,
        "Minimum variance in equation 8, as a fraction of the speech's mean over bins. Without it, noise in the "
        "low-energy upper bins selects the component.",
        ge=0,
        le=100,
    )
    mask_inactive: bool = setting(True, "Apply G_min to the bins that equation 6 marks as inactive.")
    match_level: bool = setting(True, "Scale the model to each recording. Otherwise speech must be at -35 dBFS.")


@stage("utterance", name="mdp", is_method=True)
def apply_model_driven_postfilter(
    wiener: Product, noise: Product, lsa: Product, gmm: Product, stft: Stft, settings: MdpSettings
) -> Product:
    """Apply equations 6 to 11.

    Args:
        wiener: The spectra `Y`.
        noise: The stationary noise amplitude `D_st`.
        lsa: The LSA gain.
        gmm: The speaker model.
        stft: The analysis.
        settings: The gain floor and the choices that the paper leaves open.

    Returns:
        Audio, shape (samples,); `nonstationary_noise`, which is `D_nst` in float16, shape (frames, bins); and each
        frame's `component`, shape (frames,).
    """
    spectra, length, stationary = wiener["spectra"], int(wiener["length"]), noise["amplitude"]
    amplitude = np.abs(spectra)
    enhanced = lsa["gain"] * amplitude  # (5)
    floor = np.float32(10 ** (settings.gain_floor_db / 20))
    model = gmm.derive_once(_build_floored_gmm, settings.variance_floor)
    scale = _estimate_level_ratio(enhanced, model) if settings.match_level else 1.0

    is_active = (stationary < enhanced) | (not settings.mask_inactive)  # (6)
    component = model.compute_log_joint(enhanced * (1 / scale)).argmax(axis=1)  # (8)
    speech = model.means[component]
    speech *= np.maximum(is_active, floor) * scale

    amplitude += TINY
    if settings.nonstationary_noise == "time":
        residual = spectra * (1 - (speech + stationary) / amplitude)
        nonstationary = np.abs(stft.analyse(stft.synthesise(residual, length)))  # (9)
    else:
        nonstationary = np.maximum(amplitude - (speech**2 + stationary**2) / amplitude, 0)

    gain = speech / np.sqrt(speech**2 + np.maximum(stationary, nonstationary) ** 2 + TINY)
    is_passed = (speech > stationary) & is_active
    gain = gain * is_passed + floor * ~is_passed  # (10)
    arrays = {"nonstationary_noise": np.minimum(nonstationary, np.finfo("f2").max).astype("f2"), "component": component}
    return Product(lambda: stft.synthesise(gain * spectra, length), **arrays)  # (11)


def _build_floored_gmm(gmm: Product, variance_floor: float) -> Gmm:
    weights, means, variances = gmm["weights"], gmm["means"], gmm["variances"]
    overall_variance = weights @ (variances + means**2) - (weights @ means) ** 2
    return Gmm(weights, means, np.maximum(variances, variance_floor * overall_variance.mean()))


def _estimate_level_ratio(enhanced: Array, model: Gmm) -> float:
    """Return the ratio of the speech level in the `enhanced` amplitudes to that of `model`."""
    observed_level = _compute_active_level(np.einsum("tk,tk->t", enhanced, enhanced), np.ones(len(enhanced)))
    model_level = _compute_active_level((model.means**2 + model.variances).sum(axis=1), model.weights)
    return LSA_ATTENUATION * observed_level / model_level or 1.0


def _compute_active_level(energies: Array, weights: Array) -> float:
    """Return a mean amplitude that is weighted towards high `energies`, so that pauses do not lower it."""
    compressed = energies**0.25
    return float((weights @ compressed**2 / (weights @ compressed + TINY)) ** 2)
