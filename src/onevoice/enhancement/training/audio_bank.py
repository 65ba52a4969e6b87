"""Clips in one tensor on the training device, from which segments are read at any position and speed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from onevoice.core.arrays import Array
from onevoice.enhancement.training.device import compile_for_gpu

INTERPOLATION_TAPS = 8
INTERPOLATION_PHASES = 256


class AudioBank:
    """A set of clips, each of which is read circularly.

    Args:
        clips: Float16 audio at unit RMS, each of shape (channels, samples), with equal channel counts.
        device: Where to store them.
        duration_exponent: A clip's probability is proportional to this power of its length.
    """

    def __init__(self, clips: Sequence[Array], device: torch.device, duration_exponent: float = 1.0) -> None:
        lengths = torch.tensor([clip.shape[-1] for clip in clips])
        padded = [np.pad(clip, ((0, 0), (0, INTERPOLATION_TAPS)), "wrap") for clip in clips]
        self._windows = torch.from_numpy(np.hstack(padded)).to(device).unfold(1, INTERPOLATION_TAPS, 1)
        self._offsets = ((lengths + INTERPOLATION_TAPS).cumsum(0) - lengths - INTERPOLATION_TAPS).to(device)
        self.lengths, weights = lengths.to(device), lengths.double() ** duration_exponent
        self._cumulative_probabilities = (weights.cumsum(0) / weights.sum()).float().to(device)
        half, phases = INTERPOLATION_TAPS // 2, torch.arange(INTERPOLATION_PHASES) / INTERPOLATION_PHASES
        distances = torch.arange(1 - half, half + 1) - phases[:, None]
        lanczos = distances.sinc() * (distances / half).sinc()
        self._kernels = (lanczos / lanczos.sum(1, keepdim=True)).to(device)

    def select_clips(self, quantiles: Tensor) -> Tensor:
        """Map uniform random numbers, `quantiles`, to clip indices of the same shape."""
        return torch.searchsorted(self._cumulative_probabilities, quantiles).clamp(max=len(self.lengths) - 1)

    def read_segments(self, clips: Tensor, starts: Tensor, log_speeds: Tensor, length: int) -> Tensor:
        """Read speed-perturbed segments, by Lanczos interpolation.

        Args:
            clips: Indices, shape (batch, 1, 1).
            starts: Fractions of each clip's length, shape (batch, segments, 1). The segments are concatenated.
            log_speeds: Natural logarithms of the speed factors, shape (batch, 1, 1).
            length: Samples per segment.

        Returns:
            Shape (batch, channels, segments * length).
        """
        lengths = self.lengths[clips]
        tensors = (self._windows, self._kernels, self._offsets[clips], lengths, (starts * lengths).long())
        positions = torch.arange(length, device=clips.device) * log_speeds.exp()
        return compile_for_gpu(_interpolate_samples, clips.device)(*tensors, positions).flatten(2).transpose(0, 1)


def _interpolate_samples(
    windows: Tensor, kernels: Tensor, offsets: Tensor, lengths: Tensor, starts: Tensor, positions: Tensor
) -> Tensor:
    weights = kernels[(positions.frac() * INTERPOLATION_PHASES).long()]
    return (windows[:, offsets + (positions.long() + starts) % lengths] * weights).sum(-1)
