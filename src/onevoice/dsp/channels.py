"""Channel preprocessing: DC offset, reversed polarity, and dead or duplicate channels."""

import numpy as np

from onevoice.core.arrays import Array, compute_rms
from onevoice.dsp.tdoa import compute_gcc_phat

MAX_MICROPHONES = 8
DEAD_CHANNEL_RATIO = 10 ** (-35 / 20)  # of the other channel's RMS; a head shadow attenuates far less
DUPLICATE_RESIDUAL = 10 ** (-45 / 10)  # fraction of a channel's power that scaling the other leaves unexplained
REVERSED_POLARITY_RATIO = 1.5  # the GCC-PHAT minimum over its maximum


def preprocess_channels(recording: Array) -> Array:
    """Remove the DC offset and unusable channels.

    Args:
        recording: Shape (channels, samples), with one or two channels.

    Returns:
        Two distinct, live channels of equal polarity, shape (2, samples), or else one channel, shape (1, samples).
    """
    audio = remove_dc_offset(recording)
    return apply_channel_signs(audio, detect_channel_signs(audio))


def preprocess_array(recording: Array) -> Array:
    """Return the distinct, live channels of `recording`, shape (channels, samples), without their DC offset."""
    if len(recording) <= 2:
        return preprocess_channels(recording)
    audio = remove_dc_offset(recording)
    gram = (audio @ audio.T).astype(np.float64)
    energies = gram.diagonal()
    is_duplicate = np.triu(np.square(gram) > (1 - DUPLICATE_RESIDUAL) * np.outer(energies, energies), 1).any(axis=0)
    kept = np.flatnonzero((energies >= DEAD_CHANNEL_RATIO**2 * energies.max()) & ~is_duplicate)[:MAX_MICROPHONES]
    return audio[kept] if len(kept) > 2 else preprocess_channels(recording[kept if len(kept) else [0]])


def remove_dc_offset(audio: Array) -> Array:
    """Subtract each channel's mean from `audio`, shape (..., samples). Digital silence is excluded and stays zero."""
    nonzero_samples = audio != 0
    count = nonzero_samples.sum(axis=-1, keepdims=True, dtype=np.uint32)
    offset = audio.sum(axis=-1, keepdims=True, dtype=np.float64) / np.maximum(count, 1)
    offsets = offset.astype(np.float32) * nonzero_samples
    return np.subtract(audio, offsets, out=offsets)


def detect_channel_signs(audio: Array) -> Array:
    """Return for each channel of `audio`: 1, -1 if its polarity is reversed, or 0 if it is dead or a duplicate."""
    if len(audio) == 1:
        return np.array([1], np.float32)
    left_rms, right_rms = compute_rms(audio[0]), compute_rms(audio[1])
    if left_rms < DEAD_CHANNEL_RATIO * right_rms:
        return np.array([0, 1], np.float32)
    if right_rms <= DEAD_CHANNEL_RATIO * left_rms:
        return np.array([1, 0], np.float32)
    similarity = float(np.mean(audio[0] * audio[1], dtype=np.float64)) / (left_rms * right_rms)
    if 1 - similarity**2 < DUPLICATE_RESIDUAL:
        return np.array([1, 0], np.float32)
    correlation = compute_gcc_phat(audio)
    return np.array([1, -1 if -correlation.min() > REVERSED_POLARITY_RATIO * correlation.max() else 1], np.float32)


def apply_channel_signs(audio: Array, signs: Array) -> Array:
    """Multiply the channels of `audio` by `signs`, shape (channels,), and drop those with sign 0."""
    selected = audio[signs != 0]
    if signs.min() < 0:
        selected *= signs[signs != 0, None]
    return selected
