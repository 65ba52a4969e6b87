"""The embedding network: a time-delay neural network (TDNN) with attentive statistics pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from onevoice.dsp.mel import get_mel_filters
from onevoice.enhancement.pretrained.architecture import BIN_COUNT, FFT_SIZE

BAND_COUNT, WIDTH, EMBEDDING_SIZE = 80, 224, 128
DILATIONS = (1, 2, 3, 1)
POWER_FLOOR = 1e-4  # of the mean band power


class ConvolutionBlock(nn.Module):
    """A residual block: three taps over time per channel, a gate from the utterance's mean, and a gated MLP."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation, self.taps = dilation, nn.Parameter(torch.randn(2, WIDTH) * 0.3)
        self.norm, self.context = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)
        self.value, self.gate, self.output = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, frames: Tensor) -> Tensor:
        hidden, step = self.norm(frames), self.dilation
        padded = functional.pad(hidden, (0, 0, step, step))
        hidden = hidden + self.taps[0] * padded[:, : -2 * step] + self.taps[1] * padded[:, 2 * step :]
        gate = self.gate(hidden) + self.context(hidden.mean(1, keepdim=True))
        return frames + self.output(self.value(hidden) * functional.silu(gate))


class EmbeddingModel(nn.Module):
    """Maps amplitude spectra, shape (batch, frames, BIN_COUNT), to unit vectors, shape (batch, EMBEDDING_SIZE)."""

    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("filters", torch.tensor(get_mel_filters(FFT_SIZE, BAND_COUNT, 50.0, 7600.0)[:BIN_COUNT]))
        self.stem = nn.Conv1d(2 * BAND_COUNT, WIDTH, 3, stride=2, padding=1)
        self.blocks = nn.Sequential(*map(ConvolutionBlock, DILATIONS), nn.LayerNorm(WIDTH))
        self.features, self.attention = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 8)
        self.embedding = nn.Sequential(nn.LayerNorm(4 * WIDTH), nn.Linear(4 * WIDTH, EMBEDDING_SIZE))

    def forward(self, amplitudes: Tensor) -> Tensor:
        bands = amplitudes.square() @ self.filters
        logs = (bands / (bands.mean((1, 2), keepdim=True) + 1e-20) + POWER_FLOOR).log()
        inputs = torch.cat([0.25 * logs + 1, 0.5 * (logs - logs.mean(1, keepdim=True))], -1)
        frames = self.blocks(self.stem(inputs.mT).mT)
        features = torch.unflatten(functional.silu(self.features(frames)), -1, (8, -1))
        weights = self.attention(frames).softmax(1)[..., None]
        mean = (weights * features).sum(1)
        std = ((weights * features.square()).sum(1) - mean.square()).clamp(min=1e-4).sqrt()
        return functional.normalize(self.embedding(torch.cat([mean.flatten(1), std.flatten(1)], -1)), dim=-1)
