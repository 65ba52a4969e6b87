"""Batched, differentiable signal processing on the training device. Audio has shape (..., samples)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

ENVELOPE_FFT_SIZE = 512
ENVELOPE_STD_BINS = 4  # 125 Hz, which smooths out the harmonics of a pitch up to 300 Hz


def analyze_audio(audio: Tensor, fft_size: int) -> Tensor:
    """Return the root-Hann STFT of `audio` at 50% overlap, shape (..., frames, bins), as `compute_stft` does."""
    hop_length = fft_size // 2
    padded = functional.pad(audio, (hop_length, hop_length + -audio.shape[-1] % hop_length))
    window = torch.hann_window(fft_size, device=audio.device).sqrt()
    return torch.fft.rfft(padded.unfold(-1, fft_size, hop_length) * window)


def synthesize_audio(spectra: Tensor, fft_size: int, length: int) -> Tensor:
    """Invert `analyze_audio`, to shape (..., length). Missing top bins of `spectra` are zero."""
    frames = torch.fft.irfft(spectra, fft_size) * torch.hann_window(fft_size, device=spectra.device).sqrt()
    first, second = frames.chunk(2, dim=-1)
    return (second[..., :-1, :] + first[..., 1:, :]).flatten(-2)[..., :length]


def apply_response(audio: Tensor, response: Tensor) -> Tensor:
    """Filter `audio`, shape (batch, channels, samples), circularly with the frequency `response`."""
    return torch.fft.irfft(torch.fft.rfft(audio) * response, audio.shape[-1])


def to_amplitude(level_db: Tensor) -> Tensor:
    """Convert `level_db` to an amplitude ratio."""
    return (level_db * (math.log(10) / 20)).exp()


def normalize_power(audio: Tensor, floor: float = 1e-8) -> Tensor:
    """Scale each example of `audio`, shape (batch, channels, samples), to unit power, if that is well above `floor`."""
    return audio * (audio.square().mean((1, 2), keepdim=True) + floor).rsqrt()


def interpolate_last_axis(values: Tensor, positions: Tensor) -> Tensor:
    """Sample `values` linearly at the fractional `positions`, which broadcast against its leading axes."""
    positions = positions.clamp(0, values.shape[-1] - 1.001)
    indices = positions.long().expand(*values.shape[:-1], -1)
    return torch.lerp(values.gather(-1, indices), values.gather(-1, indices + 1), positions.frac())


def shift_formants(audio: Tensor, log_ratios: Tensor) -> Tensor:
    """Scale the spectral envelope along frequency, and keep the pitch.

    Args:
        audio: Shape (batch, channels, samples).
        log_ratios: The natural logarithm of each example's frequency ratio, shape (batch, 1, 1).

    Returns:
        Audio of the same shape.
    """
    spectra = analyze_audio(audio, ENVELOPE_FFT_SIZE)
    bins = torch.arange(spectra.shape[-1], device=audio.device)
    smoothing = (-0.5 * ((bins[:, None] - bins) / ENVELOPE_STD_BINS).square()).softmax(0)
    envelope = spectra.abs().sqrt() @ smoothing + 1e-3
    gain = (interpolate_last_axis(envelope, bins * (-log_ratios[..., None]).exp()) / envelope).square()
    return synthesize_audio(spectra * gain.clamp(0.05, 20), ENVELOPE_FFT_SIZE, audio.shape[-1])
