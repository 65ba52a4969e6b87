"""Random augmentation parameters for a batch, drawn on the training device."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from onevoice.augmentation.rir import MAX_SIMULATED_TDOA
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.enhancement.training.transforms import interpolate_last_axis, to_amplitude

EQUALIZER_KNOTS = 12
RIR_TAPS = 10_240


class Room(NamedTuple):
    """Each of shape (batch, 1, 1)."""

    t60_s: Tensor
    tail_gain: Tensor  # relative to the direct path; zero for an anechoic example


class Sampler:
    """Draws one value per example, of shape (batch, 1, 1) unless stated otherwise.

    Args:
        batch_size: The number of examples.
        device: The training device.
        generator: The random stream. A CUDA graph needs None, the device's default.
    """

    def __init__(self, batch_size: int, device: torch.device, generator: torch.Generator | None) -> None:
        self.batch_size, self.device = batch_size, device
        self._options: dict[str, Any] = {"device": device, "generator": generator}

    def draw_uniform(self, low: Any = 0.0, high: Any = 1.0, size: tuple[int, int] = (1, 1)) -> Tensor:
        """Return values between `low` and `high`, shape (batch, *size)."""
        return low + (high - low) * torch.rand(self.batch_size, *size, **self._options)

    def draw_normal(self, std: Any = 1.0, size: tuple[int, int] = (1, 1)) -> Tensor:
        """Return zero-mean values with the standard deviation `std`, shape (batch, *size)."""
        return std * torch.randn(self.batch_size, *size, **self._options)

    def draw_flags(self, probability: float) -> Tensor:
        """Return booleans that are true with `probability`."""
        return torch.rand(self.batch_size, 1, 1, **self._options) < probability

    def draw_signs(self) -> Tensor:
        """Return 1 or -1."""
        return 2 * self.draw_flags(0.5) - 1

    def draw_gains(self, low_db: Any, high_db: Any) -> Tensor:
        """Return amplitude ratios between `low_db` and `high_db`."""
        return to_amplitude(self.draw_uniform(low_db, high_db))

    def draw_equalizer(self, max_std_db: float, bin_count: int) -> Tensor:
        """Return smooth amplitude responses with a random tilt, shape (batch, 1, bin_count)."""
        tilt = torch.linspace(-1, 1, EQUALIZER_KNOTS, device=self.device) * self.draw_normal()
        knots_db = (self.draw_normal(size=(1, EQUALIZER_KNOTS)) + tilt) * self.draw_uniform(0, max_std_db)
        positions = torch.linspace(0, 1, bin_count, device=self.device).sqrt() * (EQUALIZER_KNOTS - 1)
        return to_amplitude(interpolate_last_axis(knots_db, positions))

    def draw_band_limit(self, probability: float, bin_count: int) -> Tensor:
        """Return responses, shape (batch, 1, bin_count), that have a low-pass or telephone band with `probability`."""
        frequency_hz = torch.linspace(1, SAMPLE_RATE / 2, bin_count, device=self.device)
        is_limited, is_telephone = self.draw_flags(probability), self.draw_flags(0.4)
        high_hz = torch.where(is_telephone, self.draw_uniform(3300, 4000), self.draw_uniform(4000, 7900))
        low_hz = 320 * torch.where(is_limited & is_telephone, self.draw_uniform(), self.draw_uniform() ** 8)
        low_pass = torch.sigmoid((high_hz + SAMPLE_RATE * ~is_limited - frequency_hz) / 30)
        return low_pass * (1 + (low_hz * (probability > 0) / frequency_hz) ** 6).rsqrt()

    def draw_room(self, probability: float) -> Room:
        """Return rooms that are reverberant with `probability`."""
        return Room(0.12 + 0.8 * self.draw_uniform() ** 1.5, self.draw_gains(-15, 5) * self.draw_flags(probability))

    def draw_room_response(self, room: Room, length: int) -> Tensor:
        """Simulate a RIR: a direct path, sparse early reflections, and a tail that decays faster at high frequencies.

        Args:
            room: The reverberation time and level.
            length: The FFT size.

        Returns:
            The frequency response, shape (batch, 1, length // 2 + 1).
        """
        seconds = torch.arange(RIR_TAPS, device=self.device) / SAMPLE_RATE
        density = (0.01 + (seconds / self.draw_uniform(0.02, 0.1)).square()).clamp(max=1)
        is_reflection = (self.draw_uniform(size=(1, RIR_TAPS)) < density) & (seconds > self.draw_uniform(0.001, 0.01))
        taps = self.draw_normal(size=(1, RIR_TAPS)) * is_reflection * density**-0.4
        t60_s = torch.cat([room.t60_s, room.t60_s * self.draw_uniform(0.4, 1)], 1)
        tails = taps * (-math.log(1000) * seconds / t60_s).exp()
        low, high = torch.fft.rfft(tails * room.tail_gain / tails[:, :1].norm(dim=-1, keepdim=True), length).chunk(2, 1)
        return 1 + low + (high - low) * torch.linspace(0, 1, length // 2 + 1, device=self.device).sqrt()

    def draw_direct_path(self, bin_count: int) -> Tensor:
        """Return the time and level differences of a lateral source, shape (batch, 2, bin_count)."""
        frequency = torch.linspace(0, 1, bin_count, device=self.device)
        lateral = self.draw_signs() * self.draw_uniform(0.1, 1)
        gain = to_amplitude(lateral * self.draw_uniform(0, 8) * frequency.sqrt())
        return torch.cat([gain + 0j, torch.polar(1 / gain, -math.pi * MAX_SIMULATED_TDOA * lateral * frequency)], 1)

    def draw_gates(self, takes_turns: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """Return two speakers' gains, shape (batch, 1, length), which start or stop them, or alternate them."""
        time = torch.linspace(-0.5, 0.5, length, device=self.device) * self.draw_signs()
        change = self.draw_uniform(-0.3, 0.35)
        target = 1 - (takes_turns | self.draw_flags(0.2)) * torch.sigmoid(400 * (time - change))
        onset = torch.where(takes_turns, change + self.draw_uniform(-0.15, 0.1), self.draw_uniform(-0.4, 0.2))
        return target, 1 - (takes_turns | self.draw_flags(0.15)) * torch.sigmoid(400 * (onset - time))
