"""The MMSE log-spectral amplitude (LSA) estimator (section 3.2; Ephraim and Malah 1985)."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.settings import section
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.postfilter.mmse import MmseSettings, compute_mmse_gain
from onevoice.enhancement.stage import Product, stage


@section("lsa")
class LsaSettings(MmseSettings):
    """MMSE-LSA (equations 4 and 5), which also feeds the model-driven postfilter."""


def compute_lsa_factor(nu: Array) -> Array:
    """Return `f(nu) = exp(E1(nu) / 2)` of equation 4, for `nu` of shape (values,)."""
    # E1(x) = -gamma - ln x + integral from 0 to 1 of (1 - exp(-x t)) / t. Importing SciPy's would take 0.2 s.
    nodes, weights = np.polynomial.legendre.leggauss(24)
    capped = np.minimum(nu, 30)  # E1 is then zero to double precision
    integral = -np.expm1(-capped[:, None] * (nodes + 1) / 2) @ (weights / (nodes + 1))
    return np.exp(0.5 * (integral - np.euler_gamma - np.log(capped)))


@stage("utterance", name="lsa", is_method=True)
def estimate_lsa(wiener: Product, noise: Product, stft: Stft, settings: LsaSettings) -> Product:
    """Apply the LSA gain to the Wiener postfilter's output (equation 5).

    Args:
        wiener: The spectra `Y`.
        noise: The stationary noise amplitude `D_st`.
        stft: The analysis.
        settings: The estimator's parameters.

    Returns:
        Audio, shape (samples,), and the `gain` G, shape (frames, bins), in float16 to save disk space.
    """
    gain = compute_mmse_gain(np.abs(wiener["spectra"]), noise["amplitude"], compute_lsa_factor, settings)
    return Product(lambda: stft.synthesise(gain * wiener["spectra"], int(wiener["length"])), gain=gain.astype("f2"))
