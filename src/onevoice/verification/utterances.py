"""Pass-phrase utterances: one channel at 16 kHz, with a peak of 1, and empty if silent."""

from pathlib import Path

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError
from onevoice.dsp.resampling import resample_audio
from onevoice.dsp.vad import trim_digital_silence
from onevoice.io.audio import read_blocks

MIN_UTTERANCE_SECONDS = 0.3
MAX_UTTERANCE_SECONDS = 30


def prepare_utterance(recording: Array, rate: int, source: str) -> Array:
    """Select the channel of highest power, and remove its DC offset and its leading and trailing digital silence.

    The channels are not averaged, because that cancels the speech if one has reversed polarity.

    Args:
        recording: Shape (channels, samples).
        rate: Its sample rate in Hz.
        source: Its name in error messages.

    Returns:
        Shape (samples,).
    """
    if recording.shape[-1] > MAX_UTTERANCE_SECONDS * rate:
        raise InputError(f"{source}: is longer than the limit of {MAX_UTTERANCE_SECONDS} s; cut it to the phrase")
    recording = trim_digital_silence(recording).astype(np.float64)
    if not recording.size or not np.ptp(channel := recording[recording.var(axis=1).argmax()]):
        return np.empty(0, np.float32)
    channel -= channel.mean()
    return resample_audio((channel / np.abs(channel).max()).astype(np.float32), rate, SAMPLE_RATE)


def read_utterance(path: Path) -> Array:
    """Return `prepare_utterance` of the file at `path`."""
    empty = np.empty((1, 0), np.float32), SAMPLE_RATE
    recording, rate = next(read_blocks(path, MAX_UTTERANCE_SECONDS + 1), empty)
    return prepare_utterance(recording, rate, str(path))


def is_long_enough(utterance: Array) -> bool:
    """Return whether `utterance` can hold a phrase."""
    return len(utterance) >= MIN_UTTERANCE_SECONDS * SAMPLE_RATE


def validate_enrolment_utterance(utterance: Array, source: str) -> Array:
    """Return `utterance`, or raise an `InputError` that names `source` if it is too short."""
    if not is_long_enough(utterance):
        raise InputError(f"{source}: is silent or shorter than {MIN_UTTERANCE_SECONDS} s; record the phrase again")
    return utterance
