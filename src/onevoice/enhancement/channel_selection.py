"""Selection of the channels that hold the speaker: one side of a call, a lavalier, a centre channel, or an array."""

from collections.abc import Callable

import numpy as np

from onevoice.core.arrays import TINY, Array, compute_rms
from onevoice.dsp.channels import DEAD_CHANNEL_RATIO, MAX_MICROPHONES, remove_dc_offset
from onevoice.dsp.stft import compute_power, compute_stft

FFT_SIZE = 1024
LEVEL_RATIO = 8.0  # 9 dB; a head shadow leaves more of a voice than this at the far ear
MEMBER_RATIO = 16.0  # 12 dB
MIN_DOMINANT_FRACTION = 0.3
EXCERPT_SEGMENTS, SEGMENT_FRAMES = 5, 20  # 6.4 s
MAX_CANDIDATES = 7


def select_channels(recording: Array, extract_target: Callable[[Array], Array]) -> list[int]:
    """Find the speaker's channels.

    The first live channel is the reference unless another has a voice of its own that matches the speaker better.
    The network runs only on channels that much of their sound reaches far more strongly than it reaches the first.

    Args:
        recording: Shape (channels, samples), at 16 kHz.
        extract_target: Maps audio, shape (1, samples), to the speaker's part of it.

    Returns:
        Indices of up to `MAX_MICROPHONES` channels, the reference first.
    """
    audio = remove_dc_offset(recording)
    levels = np.array([compute_rms(channel) for channel in audio])
    live = np.flatnonzero(levels >= DEAD_CHANNEL_RATIO * levels.max()).tolist()
    first, first_power = live[0], _compute_spectrogram(audio[live[0]])
    dominant = {index: _sum_dominant_power(_compute_spectrogram(audio[index]), first_power) for index in live[1:]}
    candidates = sorted((x for x in dominant if dominant[x][1] > MIN_DOMINANT_FRACTION), key=lambda x: -dominant[x][1])
    if not candidates:
        return live[:MAX_MICROPHONES]

    def measure_channel(index: int, frame_powers: Array) -> tuple[float, Array]:
        """Return the fraction of the channel that is the speaker, and that voice's mean power in every channel."""
        excerpt = _select_excerpt(audio, frame_powers)
        target = extract_target(excerpt[[index]])[0]
        return compute_rms(target) / (compute_rms(excerpt[index]) + TINY), _compute_coherent_power(excerpt, target)

    first_frames, _ = _sum_dominant_power(first_power, _compute_spectrogram(audio[candidates[0]]) / LEVEL_RATIO)
    best_fraction, first_powers = measure_channel(first, first_frames)
    selected = live
    for index in candidates[:MAX_CANDIDATES]:
        fraction, powers = measure_channel(index, dominant[index][0])
        is_separate = powers[index] > LEVEL_RATIO * min(powers[first], first_powers[first])
        if is_separate and fraction > best_fraction:
            members = (x for x in live if x != index and MEMBER_RATIO * powers[x] > powers[index])
            best_fraction, selected = fraction, [index, *members]
    return selected[:MAX_MICROPHONES]


def _compute_spectrogram(channel: Array) -> Array:
    return compute_power(compute_stft(channel, FFT_SIZE, FFT_SIZE))


def _sum_dominant_power(power: Array, other: Array) -> tuple[Array, float]:
    """Return each frame's `power` in the bins where it far exceeds `other`, and that power's fraction of the total."""
    frames = (power * (power > LEVEL_RATIO * other)).sum(axis=1)
    return frames, float(frames.sum() / (power.sum() + TINY))


def _select_excerpt(audio: Array, frame_powers: Array) -> Array:
    """Concatenate the segments of `audio` with the highest `frame_powers`, in their own order."""
    starts = np.arange(0, len(frame_powers), SEGMENT_FRAMES)
    best = np.sort(starts[np.argsort(np.add.reduceat(frame_powers, starts))[-EXCERPT_SEGMENTS:]]) * FFT_SIZE
    return np.hstack([audio[:, start : start + SEGMENT_FRAMES * FFT_SIZE] for start in best])


def _compute_coherent_power(audio: Array, source: Array) -> Array:
    """Return the mean power of the part of each channel of `audio` that is a filtered copy of `source`."""
    spectra, source_spectra = (compute_stft(x, FFT_SIZE, FFT_SIZE // 2) for x in (audio, source))
    cross, source_power = np.einsum("ctf,tf->cf", spectra, source_spectra.conj()), compute_power(source_spectra).sum(0)
    powers = (compute_power(cross) / (source_power + TINY)).sum(axis=1)
    return powers * (compute_rms(source) ** 2 / (powers.max() + TINY))
