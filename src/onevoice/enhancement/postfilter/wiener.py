"""The coherence-based Wiener postfilter (section 3.1).

After alignment the target is equal in both channels and diffuse noise is not, so the cross spectrum estimates the
target's power.
"""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.kernels import compile_when_hot, vector_range
from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.analysis import Stft
from onevoice.enhancement.stage import Product, stage

MIN_POWER = 1e-20  # prevents division by zero, and keeps the recursions out of the slow subnormal range
BLOCK_FRAMES = 32  # what does not depend on the previous frame is computed for this many at once


@section("wiener")
class WienerSettings(Settings):
    """The coherence-based Wiener postfilter (equation 3)."""

    smoothing: float = setting(0.9, "Recursive averaging of the auto and cross spectra.", ge=0, lt=1)


@stage("utterance", name="wiener", is_method=True)
def apply_wiener_postfilter(align: Product, stft: Stft, settings: WienerSettings) -> Product:
    """Compute `Y = W (Z_l + Z_r) / 2`, with `W = 2 Re(phi_lr) / (phi_ll + phi_rr)` (equation 3).

    Args:
        align: The aligned audio, shape (2, samples).
        stft: The analysis.
        settings: The smoothing constant.

    Returns:
        Audio, shape (samples,); its `length`; and the `spectra` Y, shape (frames, bins).
    """
    left, right = stft.analyse(align.audio)
    spectra, length = _filter_spectra(left, right, np.float32(settings.smoothing)), align.audio.shape[-1]
    return Product(lambda: stft.synthesise(spectra, length), spectra=spectra, length=np.array(length))


@compile_when_hot
def _filter_spectra(left: Array, right: Array, smoothing: np.float32) -> Array:
    (frame_count, bin_count), tiny = left.shape, np.float32(MIN_POWER)
    parts = np.empty((frame_count, bin_count, 2), np.float32)
    # The cross and the auto spectra are unnormalized, because only their ratio is used.
    sums, state = np.empty((BLOCK_FRAMES, 2, bin_count), np.float32), np.zeros(2 * bin_count, np.float32)
    for start in range(0, frame_count, BLOCK_FRAMES):
        first, second = left[start : start + BLOCK_FRAMES], right[start : start + BLOCK_FRAMES]
        for t in vector_range(len(first)):
            for k in vector_range(bin_count):
                a, b = first[t, k], second[t, k]
                sums[t, 0, k] = a.real * b.real + a.imag * b.imag
                sums[t, 1, k] = a.real * a.real + a.imag * a.imag + b.real * b.real + b.imag * b.imag + tiny
        for row in sums.reshape(BLOCK_FRAMES, -1)[: len(first)]:
            for k in vector_range(len(row)):
                state[k] = row[k] = smoothing * state[k] + row[k]
        out = parts[start:]
        for t in vector_range(len(first)):
            for k in vector_range(bin_count):
                total, half_gain = first[t, k] + second[t, k], np.maximum(sums[t, 0, k] / sums[t, 1, k], np.float32(0))
                out[t, k, 0], out[t, k, 1] = half_gain * total.real, half_gain * total.imag
    return parts.view(np.complex64).reshape(left.shape)
