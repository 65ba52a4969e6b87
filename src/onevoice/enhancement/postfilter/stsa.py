"""The MMSE short-time spectral amplitude (STSA) estimator (Ephraim and Malah 1984), a baseline of Table 1."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.settings import section
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.postfilter.mmse import MmseSettings, compute_mmse_gain
from onevoice.enhancement.stage import Product, stage


@section("stsa")
class StsaSettings(MmseSettings):
    """MMSE-STSA, a baseline of Table 1."""


def compute_stsa_factor(nu: Array) -> Array:
    """Return `f(nu)` of Ephraim and Malah's equation 7."""
    from scipy.special import i0e, i1e  # slow to import, and enrolment imports every stage

    return np.sqrt(np.pi / nu) / 2 * ((1 + nu) * i0e(nu / 2) + nu * i1e(nu / 2))


@stage("utterance", name="stsa", is_method=True)
def estimate_stsa(wiener: Product, noise: Product, stft: Stft, settings: StsaSettings) -> Array:
    """Apply the STSA gain to the Wiener postfilter's output.

    Args:
        wiener: The spectra `Y`.
        noise: The stationary noise amplitude `D_st`.
        stft: The analysis.
        settings: The estimator's parameters.

    Returns:
        Audio, shape (samples,).
    """
    gain = compute_mmse_gain(np.abs(wiener["spectra"]), noise["amplitude"], compute_stsa_factor, settings)
    return stft.synthesise(gain * wiener["spectra"], int(wiener["length"]))
