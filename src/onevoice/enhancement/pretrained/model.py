"""The network of `pretrained`: bidirectional LSTMs over whole frames, and a convolution over bins."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from onevoice.enhancement.pretrained.architecture import BIN_COUNT, Architecture

PITCH_BINS = 48  # up to 1.5 kHz, where harmonics are resolved
MAX_GAIN = 1.2  # so that a gain of one does not saturate the sigmoid


class SpeakerEncoder(nn.Module):
    """Encodes an unordered set of the speaker's amplitude spectra."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = [nn.Linear(BIN_COUNT, width), nn.LayerNorm(width), nn.SiLU()]
        self.tokens = nn.Sequential(*hidden, nn.Linear(width, width), nn.LayerNorm(width))
        self.pooling, self.embedding, self.key, self.value = (nn.Linear(width, width) for _ in range(4))

    def forward(self, spectra: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Encode `spectra`, shape (batch, count, bins).

        Returns:
            The compressed spectra; attention keys and values, shape (batch, count, width); and the speaker embedding,
            shape (batch, width).
        """
        templates = (spectra * (spectra.square().mean((1, 2), keepdim=True) + 1e-12).rsqrt() + 1e-5) ** 0.3
        tokens = self.tokens(templates)
        embedding = (self.pooling(tokens).softmax(1) * functional.silu(self.embedding(tokens))).sum(1)
        return templates, self.key(tokens), self.value(tokens), embedding


class Block(nn.Module):
    """Feature-wise linear modulation (FiLM) by the speaker embedding, and a residual bidirectional LSTM."""

    def __init__(self, width: int, lstm_size: int) -> None:
        super().__init__()
        self.scale, self.shift = nn.Linear(width, width), nn.Linear(width, width)
        self.norm, self.lstm = nn.LayerNorm(width), nn.LSTM(width, lstm_size, batch_first=True, bidirectional=True)
        self.projection = nn.Linear(2 * lstm_size, width)
        for weight in (*self.scale.parameters(), *self.shift.parameters()):
            weight.data *= 0.1

    def forward(self, frames: Tensor, embedding: Tensor) -> Tensor:
        frames = frames * (1 + self.scale(embedding).tanh()[:, None]) + self.shift(embedding)[:, None]
        return frames + self.projection(self.lstm(self.norm(frames))[0])


class EnrolmentAttention(nn.Module):
    """Each frame attends to the enrolment, and gates what it finds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.gate, self.output = (nn.Linear(width, width) for _ in range(3))

    def forward(self, frames: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        normalized = self.norm(frames)
        weights = (self.query(normalized) @ keys.mT * keys.shape[-1] ** -0.5).softmax(-1)
        return frames + self.output(weights @ values * self.gate(normalized))


class Separator(nn.Module):
    """Extracts the target from the mixture's spectra, with a complex mask."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        width = shape.width
        self.log_temperatures = nn.Parameter(torch.tensor([2.5, 3.5]))
        self.projection, self.attention = nn.Linear(3 * BIN_COUNT, width), EnrolmentAttention(width)
        self.blocks = nn.ModuleList(Block(width, shape.lstm_size) for _ in range(shape.block_count))
        self.decoder = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU())
        self.logits, self.context = nn.Linear(2 * width, BIN_COUNT), nn.Linear(2 * width, BIN_COUNT)
        self.convolution, self.correction = (
            nn.Conv2d(8, shape.bin_width, 3, padding=1),
            nn.Conv2d(shape.bin_width, 2, 1),
        )
        self.activity = nn.Linear(2 * width, 1)
        self.correction.weight.data *= 0.1

    def forward(
        self, real: Tensor, imaginary: Tensor, templates: Tensor, keys: Tensor, values: Tensor, embedding: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Estimate a mask from the first channel, and apply it to every channel.

        Args:
            real: The real parts of the spectra, shape (batch, channels, frames, bins).
            imaginary: Their imaginary parts.
            templates: With `keys`, `values` and `embedding`, the output of `SpeakerEncoder`.

        Returns:
            The real and imaginary parts of the target, and the logit of its activity, shape (batch, frames).
        """
        compressed, *local = _compute_features(real[:, 0], imaginary[:, 0])
        matches = []  # the enrolment's nearest spectra, by the whole frame and by its harmonics
        for index, stop in enumerate((BIN_COUNT, PITCH_BINS)):
            frame, template = (
                functional.normalize(x[..., :stop].square(), dim=-1, eps=1e-6) for x in (compressed, templates)
            )
            matches.append((frame * self.log_temperatures[index].exp() @ template.mT).softmax(-1) @ templates)
        frames = self.projection(torch.cat([compressed, matches[0], matches[1] - compressed], -1))
        for index, block in enumerate(self.blocks):
            frames = block(frames, embedding)
            frames = frames if index else self.attention(frames, keys, values)
        hidden = self.decoder(frames)
        logits = self.logits(hidden).float()
        bins = torch.stack([*local, logits.sigmoid(), logits.sigmoid() * compressed, self.context(hidden).float()], -1)
        correction = self.correction(self.convolution(bins.permute(0, 3, 1, 2)).relu()).float()
        gain, slope = MAX_GAIN * (logits[:, None] + correction[:, :1]).sigmoid(), correction[:, 1:]
        activity = self.activity(hidden)[..., 0].float()
        return gain * (real - slope * imaginary), gain * (imaginary + slope * real), activity


class PretrainedModel(nn.Module):
    """Both parts of the network."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder, self.separator = SpeakerEncoder(architecture.width), Separator(architecture)


def _compute_features(real: Tensor, imaginary: Tensor) -> list[Tensor]:
    """Return level-invariant features: the compressed and the log amplitude, and four of phase differences."""
    power = real.square() + imaginary.square()
    scale = (power.mean((1, 2), keepdim=True) + 1e-12).rsqrt()
    amplitude = (power * scale.square() + 1e-10).sqrt()
    compressed, cosine, sine = (0.3 * amplitude.log()).exp(), real * scale / amplitude, imaginary * scale / amplitude
    features = [compressed, 0.2 * (amplitude + 1e-3).log()]
    hop_signs = 1 - 2 * (torch.arange(BIN_COUNT, device=real.device) % 2)  # each bin's phase advance over one hop
    for padding, weight in (((0, 0, 1, -1), hop_signs * compressed), ((1, -1), -compressed)):
        last_cosine, last_sine = functional.pad(cosine, padding), functional.pad(sine, padding)
        features += [
            weight * (cosine * last_cosine + sine * last_sine),
            weight * (sine * last_cosine - cosine * last_sine),
        ]
    return features
