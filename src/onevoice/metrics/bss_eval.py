"""BSS Eval's SDR, SIR and SAR (Vincent, Gribonval and Fevotte 2006), for a target and the noise added to it.

The three ratios need only the energy of the estimate's projections onto 512 delayed copies of the target, and of both
sources. The copies' Gram matrix is block Toeplitz, so Levinson's recursion orthogonalises them in O(taps^2), once for
all estimates, and no filter is ever solved for or applied.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onevoice.core.arrays import Array
from onevoice.core.kernels import compile_when_hot, mark_subroutine, vector_range
from onevoice.dsp.fft import compute_rfft
from onevoice.metrics.signals import CHUNK_SAMPLES, Signal, compute_energy
from onevoice.metrics.specs import CEILING_DB

FILTER_TAPS = 512
FFT_SIZE = 8192
RIDGE = 1e-13  # of a source's energy; keeps band-limited or dependent sources from being singular


class BssEval:
    """Scores estimates of one target.

    Args:
        target: The reference, shape (samples,).
        noise: The mixture minus the target. If it is None or silent, SIR is NaN and SAR equals SDR.
    """

    def __init__(self, target: Signal, noise: Signal | None = None) -> None:
        self._sources = [target] if noise is None or not compute_energy(noise) else [target, noise]
        self._scales = np.array([compute_energy(source) ** -0.5 for source in self._sources])

    def score(self, estimates: Array | Sequence[Signal]) -> Array:
        """Return SDR, SIR and SAR in dB, shape (..., 3), of `estimates`, shape (..., samples). Silence scores NaN."""
        is_single = isinstance(estimates, np.ndarray) and estimates.ndim == 1
        signals: Sequence[Any] = [estimates] if is_single else list(estimates)
        gram, cross = np.split(self._correlate_with_sources([*self._sources, *signals]), [len(self._sources)])
        gram *= self._scales[:, None, None]
        gram[:, :, 0] += RIDGE * np.eye(len(gram))
        total = np.array([compute_energy(signal) or np.nan for signal in signals])
        target = _compute_projected_energy(gram[:1, :1].copy(), cross[:, :1].copy())
        has_noise = len(gram) > 1
        both = _compute_projected_energy(gram, cross) if has_noise else target
        interference = both - target if has_noise else np.full_like(both, np.nan)
        ratios = [
            compute_ratio_db(target, total - target),
            compute_ratio_db(target, interference),
            compute_ratio_db(both, total - both),
        ]
        return np.stack(ratios, axis=-1)[0 if is_single else ...]

    def _correlate_with_sources(self, signals: Sequence[Signal]) -> Array:
        """`[i, j, k] = sum_t signals[i, t + k] sources[j, t]` for every tap `k`, with the sources at unit energy."""
        cross = np.zeros((len(signals), len(self._sources), FFT_SIZE // 2 + 1), complex)
        for start in range(0, len(signals[0]), CHUNK_SAMPLES):
            sources = np.stack([source[start : start + CHUNK_SAMPLES] for source in self._sources])
            spectra = _compute_block_spectra(sources, FFT_SIZE - FILTER_TAPS).conj()
            for row, signal in zip(cross, signals, strict=True):
                blocks = _compute_block_spectra(signal[start : start + CHUNK_SAMPLES + FILTER_TAPS], FFT_SIZE)
                row += (blocks[: spectra.shape[1]] * spectra).sum(axis=1)
        return np.fft.irfft(cross, FFT_SIZE)[..., :FILTER_TAPS] * self._scales[:, None]


def compute_ratio_db(signal: Array, distortion: Array) -> Array:
    """Return the energy ratio `signal / distortion` in dB, clipped to plus or minus `CEILING_DB`."""
    min_ratio = 10 ** (-CEILING_DB / 10)
    with np.errstate(invalid="ignore"):
        return 10 * np.log10(np.maximum(signal, min_ratio * distortion) / np.maximum(distortion, min_ratio * signal))


def _compute_block_spectra(signals: Array, width: int) -> Array:
    """Return the spectra of blocks of `width` samples, which start `FFT_SIZE - FILTER_TAPS` apart."""
    hop, length = FFT_SIZE - FILTER_TAPS, signals.shape[-1]
    padded = np.zeros((*signals.shape[:-1], (length - 1) // hop * hop + width))
    padded[..., :length] = signals
    return compute_rfft(sliding_window_view(padded, width, axis=-1)[..., ::hop, :], FFT_SIZE)


@compile_when_hot
def _compute_projected_energy(gram: Array, cross: Array) -> Array:
    """Each estimate's energy within the span of one or two sources' delayed copies, by Whittle's recursion.

    The backward prediction errors of successive orders are orthogonal, so their projected energies add up. The
    backward predictor is stored right-aligned, so its delay by one tap needs no copy.
    """
    count, taps = gram.shape[0], gram.shape[2]
    # A predictor's row and the correlations interleave the sources by tap, so that a sum over both is one dot product.
    reversed_gram = gram[:, :, ::-1].transpose(1, 2, 0).copy().reshape(count, -1)
    interleaved = cross.transpose(0, 2, 1).copy().reshape(len(cross), -1)
    forward, backward = np.zeros((count, count * taps)), np.zeros((count, count * taps))
    forward[:, :count] = backward[:, -count:] = np.eye(count)
    forward_error, backward_error = gram[:, :, 0].copy(), gram[:, :, 0].copy()
    mismatch, forward_gain, backward_gain = np.zeros((3, count, count))
    projection, energy, last = np.zeros(count), np.zeros(len(cross)), count - 1
    for order in range(taps):
        start, stop = count * (taps - 1 - order), count * (order + 1)
        if order > 0:
            for row in range(count):
                for column in range(count):
                    mismatch[row, column] = np.dot(forward[row, :stop], reversed_gram[column, start:])
            _multiply_by_inverse(mismatch, backward_error, forward_gain)
            _multiply_by_inverse(mismatch.T, forward_error, backward_gain)
            previous = forward[0, :stop].copy(), forward[last, :stop].copy()
            delayed = backward[0, start:], backward[last, start:]
            for row in range(count):
                _subtract_combination(forward[row, :stop], forward_gain[row], *delayed)
                _subtract_combination(forward_error[row], forward_gain[row], mismatch[:, 0], mismatch[:, last])
            for row in range(count):
                _subtract_combination(backward[row, start:], backward_gain[row], *previous)
                _subtract_combination(backward_error[row], backward_gain[row], mismatch[0], mismatch[last])
        for estimate in range(len(cross)):
            for row in range(count):
                projection[row] = np.dot(backward[row, start:], interleaved[estimate, :stop])
            energy[estimate] += projection[0] ** 2 / backward_error[0, 0]
            if count == 2:  # the second source, orthogonalized against the first
                slope = backward_error[1, 0] / backward_error[0, 0]
                residual = backward_error[1, 1] - slope * backward_error[0, 1]
                energy[estimate] += (projection[1] - slope * projection[0]) ** 2 / residual
    return energy


@mark_subroutine
def _subtract_combination(target: Array, gains: Array, first: Array, second: Array) -> None:
    """Subtract `gains @ [first, second]` from `target`. With one gain, `second` is ignored."""
    first_gain, second_gain = gains[0], gains[1] if len(gains) == 2 else 0.0
    for index in vector_range(len(target)):
        target[index] -= first_gain * first[index] + second_gain * second[index]


@mark_subroutine
def _multiply_by_inverse(left: Array, right: Array, out: Array) -> None:
    """`out = left @ inv(right)`, for matrices of size 1 or 2."""
    if len(right) == 1:
        out[0, 0] = left[0, 0] / right[0, 0]
        return
    determinant = right[0, 0] * right[1, 1] - right[0, 1] * right[1, 0]
    for row in range(2):
        out[row, 0] = (left[row, 0] * right[1, 1] - left[row, 1] * right[1, 0]) / determinant
        out[row, 1] = (left[row, 1] * right[0, 0] - left[row, 0] * right[0, 1]) / determinant
