"""The short-time Fourier transform (STFT) and its exact inverse.

Frame `t` is centred on sample `t * hop_length`, and the frames cover every sample of audio of any length.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onevoice.core.arrays import Array
from onevoice.dsp.fft import compute_rfft


@cache
def get_window(size: int, shape: str = "root-hann") -> Array:
    """Return a periodic window of `size` samples. `shape` is `root-hann`, `hann` or `hamming`."""
    cosine = np.cos(2 * np.pi * np.arange(size) / size)
    hann = 0.5 - 0.5 * cosine
    return {"root-hann": np.sqrt(hann), "hann": hann, "hamming": 0.54 - 0.46 * cosine}[shape].astype(np.float32)


def split_frames(audio: Array, size: int, hop_length: int) -> Array:
    """Return a read-only view, shape (..., frames, size), of zero-padded `audio`, shape (..., samples)."""
    length = audio.shape[-1]
    padded = np.zeros((*audio.shape[:-1], -(-length // hop_length) * hop_length + size), np.float32)
    padded[..., size // 2 : size // 2 + length] = audio
    return sliding_window_view(padded, size, axis=-1)[..., ::hop_length, :]


def compute_stft(audio: Array, fft_size: int, hop_length: int, window: str = "root-hann") -> Array:
    """Compute the STFT.

    Args:
        audio: Shape (..., samples).
        fft_size: Window and FFT length in samples.
        hop_length: Frame shift in samples.
        window: The window shape.

    Returns:
        Complex spectra, shape (..., frames, fft_size // 2 + 1).
    """
    return compute_rfft(split_frames(audio, fft_size, hop_length) * get_window(fft_size, window))


def compute_istft(spectra: Array, fft_size: int, hop_length: int, length: int, window: str = "root-hann") -> Array:
    """Invert `compute_stft` by weighted overlap-add, in the least-squares sense (Griffin and Lim 1984).

    Args:
        spectra: Shape (..., frames, fft_size // 2 + 1).
        fft_size: Window and FFT length in samples.
        hop_length: Frame shift in samples.
        length: The number of samples to return.
        window: The window shape.

    Returns:
        Audio, shape (..., length).

    >>> audio = np.random.default_rng(0).standard_normal(1000).astype(np.float32)
    >>> np.allclose(compute_istft(compute_stft(audio, 512, 128), 512, 128, 1000), audio, atol=1e-5)
    True
    """
    taper = get_window(fft_size, window)
    frames = np.fft.irfft(spectra, fft_size)
    frames *= taper
    valid = slice(fft_size // 2, fft_size // 2 + length)
    weight = add_overlapping_frames(np.broadcast_to(taper**2, frames.shape[-2:]), hop_length)
    return add_overlapping_frames(frames, hop_length)[..., valid] / weight[valid]


def compute_power(spectra: Array) -> Array:
    """Return the squared magnitudes of complex `spectra`."""
    amplitude = np.abs(spectra)
    return np.square(amplitude, out=amplitude)


def add_overlapping_frames(frames: Array, hop_length: int) -> Array:
    """Overlap-add `frames`, shape (..., frames, size), `hop_length` samples apart, to shape (..., samples)."""
    *batch_shape, frame_count, size = frames.shape
    total = np.zeros((*batch_shape, frame_count + (size - 1) // hop_length, hop_length), frames.dtype)
    for row, start in enumerate(range(0, size, hop_length)):
        hop = frames[..., start : start + hop_length]
        total[..., row : row + frame_count, : hop.shape[-1]] += hop
    return total.reshape(*batch_shape, -1)
