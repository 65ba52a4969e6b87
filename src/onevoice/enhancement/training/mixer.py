"""Dynamic mixing: new training examples for every step, with static shapes so that a CUDA graph can capture it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from onevoice.core.arrays import Array
from onevoice.enhancement.training.audio_bank import AudioBank
from onevoice.enhancement.training.sampler import Room, Sampler
from onevoice.enhancement.training.transforms import apply_response, normalize_power, shift_formants

NEIGHBOUR_RANGE = 8  # speakers in name order, which usually come from one corpus and share its recording conditions


class Condition(NamedTuple):
    """One kind of example. Levels are ranges in dB relative to the target."""

    probability: float
    noise_db: tuple[float, float]
    interferer_db: tuple[float, float] = (-200, -200)
    is_colocated: bool = False  # the interferer has the target's speed, RIR and equalization
    takes_turns: bool = False  # the speakers hardly overlap
    has_target: bool = True


@dataclass(frozen=True)
class MixerParameters:
    """The distribution of the examples. Pitch and formant shifts are natural logarithms of frequency ratios."""

    sample_count: int
    conditions: tuple[Condition, ...]
    max_pitch_shift: float
    speech_equalizer_db: float
    noise_equalizer_db: float
    clip_duration_exponent: float = 1.0  # see `AudioBank`
    # The remaining augmentations would invalidate the RTFs of two-channel speech.
    max_formant_shift: float = 0.0
    expressive_probability: float = 0.0  # of a pitch that is far from the enrolment's
    self_interferer_probability: float = 0.0  # of the target's own recording with another vocal tract length
    reverberation_probability: float = 0.0
    band_limit_probability: float = 0.0
    babble_probability: float = 0.0


class Voice(NamedTuple):
    """Pitch and formant shifts, which turn a recorded speaker into a new one. Each has shape (batch, 1, 1)."""

    pitch: Tensor
    formants: Tensor


class Batch(NamedTuple):
    """Audio has shape (batch, channels, samples), and the other tensors (batch, 1, 1) unless stated otherwise."""

    mixture: Tensor
    target: Tensor
    source: Tensor  # the target before its pauses and its absence are applied
    has_target: Tensor
    is_colocated: Tensor
    clips: Tensor
    interferer_clips: Tensor
    starts: Tensor
    enrolment_voice: Voice
    log_speeds: Tensor  # the target's
    room: Room
    equalizer: Tensor  # (batch, 1, bins)


class Mixer:
    """Mixes speech and noise.

    Args:
        speech: The clips of each speaker, as `AudioBank` takes them.
        noise: Noise clips with the same channel count.
        parameters: The distribution of the examples.
        device: The training device.
    """

    def __init__(
        self,
        speech: Sequence[Sequence[Array]],
        noise: Sequence[Array],
        parameters: MixerParameters,
        device: torch.device,
    ) -> None:
        self.parameters, self.noise = parameters, AudioBank(noise, device, duration_exponent=0.5)
        self.speech = AudioBank([clip for clips in speech for clip in clips], device, parameters.clip_duration_exponent)
        counts = torch.tensor([len(clips) for clips in speech])
        self._speakers = torch.arange(len(counts)).repeat_interleave(counts).to(device)
        self._clip_counts, self._first_clips = counts.to(device), (counts.cumsum(0) - counts).to(device)
        rows = [(x.probability, *x.noise_db, *x.interferer_db, *x[3:]) for x in parameters.conditions]
        self._conditions = torch.tensor(rows, device=device)
        self._cumulative_probabilities = self._conditions[:, 0].cumsum(0) / self._conditions[:, 0].sum()

    def draw_batch(self, sampler: Sampler) -> Batch:
        """Draw `sampler.batch_size` examples."""
        parameters, length = self.parameters, self.parameters.sample_count
        indices = torch.searchsorted(self._cumulative_probabilities[:-1], sampler.draw_uniform())
        _, noise_low, noise_high, interferer_low, interferer_high, *flags = self._conditions[indices].unbind(-1)
        is_colocated, takes_turns, has_target = (flag > 0 for flag in flags)

        clips, starts = self.speech.select_clips(sampler.draw_uniform()), sampler.draw_uniform()
        voice, rise = self._draw_voice(sampler), self._draw_pitch_rise(sampler)
        # The rise is split between the target and its enrolment, so that the tempo does not reveal it.
        target_voice = Voice(voice.pitch + rise / 2, voice.formants + rise / 12)
        enrolment_voice = Voice(voice.pitch - rise / 2, voice.formants)
        target = self.read_speech(clips, starts, target_voice, length)
        interferer_clips, interferer_voice = self._draw_interferer(sampler, clips, target_voice, is_colocated)
        interferer = self.read_speech(interferer_clips, sampler.draw_uniform(), interferer_voice, length)
        noise = self._draw_noise(sampler, interferer)

        room, bin_count = sampler.draw_room(parameters.reverberation_probability), length // 2 + 1
        equalizer = sampler.draw_equalizer(parameters.speech_equalizer_db, bin_count)
        band_limit = sampler.draw_band_limit(parameters.band_limit_probability, bin_count)
        response = self._add_room(sampler, equalizer * band_limit, room)
        other_response = self._draw_other_response(sampler, room, parameters.speech_equalizer_db) * band_limit
        noise_response = self._draw_other_response(sampler, room, parameters.noise_equalizer_db) * band_limit
        if target.shape[1] == 2:
            other_response = other_response * sampler.draw_direct_path(bin_count)

        target_gate, interferer_gate = sampler.draw_gates(takes_turns, length)
        source = apply_response(target, response)
        scale = (source.square().mean((1, 2), keepdim=True) + 1e-8).rsqrt()
        target = apply_response(target * target_gate, response) * (scale * has_target)
        interferer = apply_response(interferer * interferer_gate, torch.where(is_colocated, response, other_response))
        gain = sampler.draw_gains(interferer_low, interferer_high) * interferer_gate.square().mean(-1, True).sqrt()
        noise = normalize_power(apply_response(noise, noise_response)) * sampler.draw_gains(noise_low, noise_high)
        audio = (target + normalize_power(interferer) * gain + noise, target, source)
        return Batch(
            *audio,
            has_target,
            is_colocated,
            clips,
            interferer_clips,
            starts,
            enrolment_voice,
            target_voice.pitch,
            room,
            equalizer,
        )

    def read_speech(self, clips: Tensor, starts: Tensor, voice: Voice, length: int) -> Tensor:
        """Read segments in `voice`, at unit power. The other arguments are those of `AudioBank.read_segments`."""
        audio = self.speech.read_segments(clips, starts, voice.pitch, length)
        if self.parameters.max_formant_shift:
            audio = shift_formants(audio, voice.formants - voice.pitch)
        return normalize_power(audio)

    def read_noise(self, sampler: Sampler, length: int) -> Tensor:
        """Read a noise segment of `length` samples for each example, at unit power unless it is nearly silent."""
        clips = self.noise.select_clips(sampler.draw_uniform())
        log_speeds = sampler.draw_uniform(-0.3, 0.3) * sampler.draw_flags(0.75)
        noise = normalize_power(self.noise.read_segments(clips, sampler.draw_uniform(), log_speeds, length), floor=0.01)
        return torch.where(sampler.draw_flags(0.5), noise, noise.flip(1)) if noise.shape[1] == 2 else noise

    def _draw_voice(self, sampler: Sampler) -> Voice:
        pitch_range, formant_range = self.parameters.max_pitch_shift, self.parameters.max_formant_shift
        is_perturbed, is_decoupled = sampler.draw_flags(0.8), sampler.draw_flags(0.6 if formant_range else 0)
        pitch = sampler.draw_uniform(-pitch_range, pitch_range) * is_perturbed * (0.7 + 0.3 * is_decoupled)
        formants = 0.25 * pitch + sampler.draw_uniform(-formant_range, formant_range)
        return Voice(pitch, torch.where(is_perturbed & is_decoupled, formants, pitch))

    def _draw_pitch_rise(self, sampler: Sampler) -> Tensor:
        probability = self.parameters.expressive_probability
        usual = sampler.draw_normal(0.04) * sampler.draw_flags(0.6 if probability else 0)
        return torch.where(sampler.draw_flags(probability), sampler.draw_uniform(-0.2, 0.52), usual)

    def _draw_interferer(
        self, sampler: Sampler, clips: Tensor, target: Voice, is_colocated: Tensor
    ) -> tuple[Tensor, Voice]:
        speakers, count = self._speakers[clips], len(self._clip_counts)
        neighbours = speakers + sampler.draw_signs() * sampler.draw_uniform(1, NEIGHBOUR_RANGE + 1).long()
        anyone = self._speakers[self.speech.select_clips(sampler.draw_uniform())]
        others = torch.where(sampler.draw_flags(0.65), neighbours % count, anyone)
        others = (others + (others == speakers)) % count
        others = torch.where(sampler.draw_flags(self.parameters.self_interferer_probability), speakers, others)
        own = self._draw_voice(sampler)
        own = Voice(own.pitch + self._draw_pitch_rise(sampler) / 2, own.formants)
        # A speaker is their own interferer only with clearly different formants.
        offset, pairs = sampler.draw_signs() * sampler.draw_uniform(0.13, 0.25), zip(target, own, strict=True)
        shifts = (torch.where(others == speakers, x + offset, torch.where(is_colocated, x, y)) for x, y in pairs)
        return self._first_clips[others] + (sampler.draw_uniform() * self._clip_counts[others]).long(), Voice(*shifts)

    def _draw_noise(self, sampler: Sampler, speech: Tensor) -> Tensor:
        """Sum one or two noise clips, and sometimes coloured noise and the `speech` of other examples."""
        length, probability = speech.shape[-1], self.parameters.babble_probability
        second_gain = sampler.draw_flags(0.4) * sampler.draw_gains(-12, 3)
        noise = self.read_noise(sampler, length) + self.read_noise(sampler, length) * second_gain
        if not probability:
            return noise
        slope = torch.linspace(0.005, 1, length // 2 + 1, device=noise.device) ** sampler.draw_uniform(-1.3, 0.2)
        coloured = normalize_power(apply_response(sampler.draw_normal(size=(1, length)), slope))
        voice_count = sampler.draw_uniform(0, 6)
        babble = sum(speech.roll((index, 7919 * index), (0, 2)) * (voice_count > index - 1) for index in range(1, 7))
        noise = noise + coloured * sampler.draw_flags(0.3) * sampler.draw_gains(-25, 10)
        return noise + babble * sampler.draw_flags(probability) * sampler.draw_gains(-10, 8)

    def _add_room(self, sampler: Sampler, response: Tensor, room: Room) -> Tensor:
        if not self.parameters.reverberation_probability:
            return response
        return response * sampler.draw_room_response(room, self.parameters.sample_count)

    def _draw_other_response(self, sampler: Sampler, room: Room, equalizer_db: float) -> Tensor:
        equalizer = sampler.draw_equalizer(equalizer_db, self.parameters.sample_count // 2 + 1)
        return self._add_room(sampler, equalizer, Room(room.t60_s, room.tail_gain * sampler.draw_gains(-4, 6)))
