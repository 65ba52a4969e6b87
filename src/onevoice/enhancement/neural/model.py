"""The network of `neural`. Its activations have shape (batch, frames, bands, WIDTH)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from onevoice.enhancement.neural.bands import BAND_COUNT, to_bands, to_bins
from onevoice.enhancement.neural.features import FEATURE_COUNT, compute_features
from onevoice.enhancement.neural.speaker_features import PITCH_EDGES_HZ
from onevoice.enhancement.training.device import has_native_bfloat16

WIDTH = 32
LSTM_SIZE = 128  # per direction
BOTTLENECK_WIDTH = 4  # per band, into and out of a recurrent layer
EMBEDDING_SIZE = 64
COEFFICIENT_COUNT = 7  # a gate and three complex weights
# The name in a network file of each attribute that differs from it.
STORED_NAMES = {
    **{"input_projection": "entry", "band_embedding": "by_band", "speaker_encoder": "voice"},
    **{"output_projection": "exit", "convolution": "gather", "pointwise": "mix", "frame_projection": "gather"},
    **{"film": "adapt", "lstm": "recur", "band_projection": "spread"},
}


class Extractor(nn.Module):
    """Estimates the filter that extracts the target from the beamformer outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.input_projection = nn.Linear(FEATURE_COUNT, WIDTH)
        self.band_embedding = nn.Parameter(0.1 * torch.randn(BAND_COUNT, WIDTH))
        summary_size = len(PITCH_EDGES_HZ) - 1 + BAND_COUNT // 4
        self.speaker_encoder = nn.Sequential(nn.Linear(summary_size, EMBEDDING_SIZE), nn.SiLU())
        self.layers = nn.ModuleList(ConvLayer(x) if x else FullBandLayer() for x in (1, None, 2, 4, None, 1))
        self.output_projection = nn.Linear(WIDTH, COEFFICIENT_COUNT + 1)  # bfloat16 kernels need an even width
        nn.init.zeros_(self.output_projection.weight)
        nn.init.zeros_(self.output_projection.bias)

    def forward(self, spectra: Tensor, spectrum: Tensor, pitch: Tensor) -> Tensor:
        """Estimate the filter coefficients.

        Args:
            spectra: The beamformer outputs, shape (batch, 4, frames, bins).
            spectrum: Each speaker's mean amplitude spectrum, shape (batch, bins).
            pitch: Each speaker's pitch histogram, shape (batch, 24).

        Returns:
            Shape (batch, COEFFICIENT_COUNT, frames, bands).
        """
        log_spectrum = 0.5 * torch.log(to_bands(spectrum) + 1e-3)
        features = compute_features(spectra, log_spectrum)
        summary = torch.cat([4 * pitch.sqrt() - 0.5, 0.3 * log_spectrum.view(len(pitch), -1, 4).mean(dim=2)], dim=1)
        use_bfloat16 = self.training and has_native_bfloat16(spectra.device)
        with torch.autocast("cpu", torch.bfloat16, use_bfloat16, cache_enabled=False):  # threads share that cache
            embedding, hidden = self.speaker_encoder(summary), self.input_projection(features)
            hidden = hidden + self.band_embedding.to(hidden.dtype)
            for layer in self.layers:
                hidden = hidden + layer(hidden, embedding)
            coefficients = self.output_projection(hidden).permute(0, 3, 1, 2)[:, :COEFFICIENT_COUNT]
        return coefficients.to(torch.float32, memory_format=torch.contiguous_format)


class ConvLayer(nn.Module):
    """A 3 x 3 convolution over frames, with `dilation`, and bands."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(WIDTH, WIDTH, 3, padding=(dilation, 1), dilation=(dilation, 1))
        self.pointwise = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, hidden: Tensor, embedding: Tensor) -> Tensor:
        return self.pointwise(self.convolution(hidden.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu_())


class FullBandLayer(nn.Module):
    """A bidirectional LSTM over whole frames, with feature-wise linear modulation (FiLM) by the speaker embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.squeeze = nn.Linear(WIDTH, BOTTLENECK_WIDTH, bias=False)
        self.frame_projection = nn.Linear(BAND_COUNT * BOTTLENECK_WIDTH, LSTM_SIZE)
        self.film = nn.Linear(EMBEDDING_SIZE, 2 * LSTM_SIZE)
        self.lstm = nn.LSTM(LSTM_SIZE, LSTM_SIZE, batch_first=True, bidirectional=True)
        self.band_projection = nn.Linear(2 * LSTM_SIZE, BAND_COUNT * BOTTLENECK_WIDTH)
        self.expand = nn.Linear(BOTTLENECK_WIDTH, WIDTH, bias=False)

    def forward(self, hidden: Tensor, embedding: Tensor) -> Tensor:
        frames = functional.layer_norm(self.frame_projection(self.squeeze(hidden).flatten(2)), (LSTM_SIZE,))
        scale, shift = self.film(embedding)[:, None].chunk(2, dim=-1)
        context = self.lstm(frames * (1 + scale) + shift)[0]
        return self.expand(self.band_projection(context).unflatten(2, (BAND_COUNT, BOTTLENECK_WIDTH)))


def get_stored_name(parameter_name: str) -> str:
    """Return the name in a network file of the entry `parameter_name` of the state dictionary."""
    return ".".join(STORED_NAMES.get(attribute, attribute) for attribute in parameter_name.split("."))


def apply_filter(coefficients: Tensor, spectra: Tensor) -> Tensor:
    """Gate the MVDR output, corrected by complex weights on the differences between the outputs.

    Args:
        coefficients: Shape (batch, COEFFICIENT_COUNT, frames, bands).
        spectra: The beamformer outputs, shape (batch, 4, frames, bins).

    Returns:
        The target's spectra, shape (batch, frames, bins).
    """
    gate, weights = torch.split(coefficients, [1, COEFFICIENT_COUNT - 1], dim=1)
    identity = torch.eye(COEFFICIENT_COUNT - 1, device=gate.device)[0, :, None, None]
    real, imaginary = to_bins(torch.sigmoid(gate) * (0.3 * weights + identity)).chunk(2, dim=1)
    terms = torch.cat([spectra[:, :1], spectra[:, 1:3] - spectra[:, :2]], dim=1)
    return (torch.complex(real, imaginary) * terms).sum(dim=1)
