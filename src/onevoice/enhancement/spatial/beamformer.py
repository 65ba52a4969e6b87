"""Extraction with three to eight microphones of unknown geometry."""

from collections.abc import Callable
from functools import partial

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.dsp.chunking import crossfade_chunks, plan_chunks
from onevoice.dsp.stft import compute_istft, compute_stft
from onevoice.enhancement.spatial.parameters import SPATIAL


def extract_from_array(microphones: Array, estimate: Array, extract_target: Callable[[Array], Array]) -> Array:
    """Alternate a multichannel Wiener filter with the network (Wang and others 2021, sequential neural beamforming).

    Args:
        microphones: Shape (channels, samples).
        estimate: The network's estimate at the first channel, shape (samples,).
        extract_target: Runs the network on audio of shape (channels, samples).

    Returns:
        The target at the first channel, shape (1, samples).
    """
    chunks = plan_chunks(0, microphones.shape[-1], SPATIAL.array_chunk_samples, SPATIAL.array_overlap_samples)
    for fft_size in SPATIAL.array_fft_sizes:
        filtered = crossfade_chunks(chunks, partial(_filter_chunk, microphones, estimate, fft_size))
        estimate = extract_target(filtered[None])[0]
    return estimate[None]


def _filter_chunk(microphones: Array, estimate: Array, fft_size: int, chunk: slice) -> Array:
    """Return the filtered sum of `microphones` that is closest to `estimate`, in each bin of `chunk`."""
    hop_length = fft_size // 4
    spectra = compute_stft(microphones[:, chunk], fft_size, hop_length).transpose(2, 0, 1).copy()
    target = compute_stft(estimate[chunk], fft_size, hop_length).T[..., None]
    covariance = (spectra @ spectra.conj().mT).astype(np.complex128)
    covariance += np.eye(len(microphones)) * (SPATIAL.array_loading * covariance.real + TINY)
    weights = np.linalg.solve(covariance, spectra @ target.conj()).astype(np.complex64)
    return compute_istft((weights.conj().mT @ spectra)[:, 0].T, fft_size, hop_length, len(estimate[chunk]))
