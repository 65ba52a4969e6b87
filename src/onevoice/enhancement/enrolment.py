"""Preparation of enrolment speech from clean recordings of any length."""

from collections.abc import Iterable, Iterator

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.channels import preprocess_channels
from onevoice.dsp.resampling import resample_audio
from onevoice.dsp.vad import compute_frame_power, detect_active_frames
from onevoice.io.audio import read_blocks
from onevoice.io.excerpt import Recording

VAD_FRAME_LENGTH = SAMPLE_RATE // 50
VAD_HANGOVER_FRAMES = 8  # kept on both sides of speech, so that onsets, stops and reverberation remain
ENROLMENT_BLOCK_SECONDS = 20  # short enough to have one level and one noise floor


@section("enrolment")
class EnrolmentSettings(Settings):
    """The clean speech that a speaker's models are trained on. An energy VAD removes the pauses."""

    max_minutes: float = setting(40.0, "Of more speech than this, an evenly spaced subset is used.", ge=0.1, le=600)


def read_enrolment_blocks(paths: Iterable[Recording]) -> Iterator[Array]:
    """Yield the first two channels of the files at `paths` as 16 kHz blocks, shape (channels, samples)."""
    for path in paths:
        for block, rate in read_blocks(path, ENROLMENT_BLOCK_SECONDS):
            yield resample_audio(block[:2], rate, SAMPLE_RATE)


def remove_pauses(audio: Array) -> Array:
    """Concatenate the frames of `audio`, shape (channels, samples), that are speech or within the hangover of it."""
    power = compute_frame_power(audio, VAD_FRAME_LENGTH)
    if not power.any():
        return audio[:, :0]
    is_active = detect_active_frames(power, floor_percentile=10, max_range_db=46, margin_db=6)
    is_kept = np.convolve(is_active, np.ones(2 * VAD_HANGOVER_FRAMES + 1))[VAD_HANGOVER_FRAMES:-VAD_HANGOVER_FRAMES] > 0
    frames = audio[:, : len(power) * VAD_FRAME_LENGTH].reshape(len(audio), len(power), VAD_FRAME_LENGTH)
    return np.compress(is_kept & (power > 0), frames, axis=1).reshape(len(audio), -1)


def collect_speech(
    blocks: Iterable[Array], settings: EnrolmentSettings, keep_pauses: bool = False
) -> tuple[list[Array], float]:
    """Return the result of `select_speech`, with the segments as a list."""
    segments, seconds = select_speech(blocks, settings, keep_pauses)
    return list(segments.values()), seconds


def select_speech(
    blocks: Iterable[Array], settings: EnrolmentSettings, keep_pauses: bool = False
) -> tuple[dict[int, Array], float]:
    """Select the enrolment speech, in bounded memory.

    Args:
        blocks: Clean 16 kHz audio, each of shape (channels, samples).
        settings: Limits the amount of speech.
        keep_pauses: Skip the VAD.

    Returns:
        The selected segments by the index of their block, and the duration in seconds of all speech in `blocks`.
    """
    segments: dict[int, Array] = {}
    total_samples, kept_samples, stride = 0, 0, 1
    candidates = (block if keep_pauses else remove_pauses(block) for block in map(preprocess_channels, blocks))
    for index, (block_index, speech) in enumerate(item for item in enumerate(candidates) if item[1].size):
        total_samples += speech.shape[-1]
        if index % stride == 0:
            segments[block_index] = speech
            kept_samples += speech.shape[-1]
        if kept_samples > settings.max_minutes * 60 * SAMPLE_RATE and len(segments) > 1:
            segments, stride = dict(list(segments.items())[::2]), 2 * stride
            kept_samples = sum(segment.shape[-1] for segment in segments.values())
    return segments, total_samples / SAMPLE_RATE


def measure_seconds(segments: Iterable[Array]) -> float:
    """Return the total duration of 16 kHz `segments`, each of shape (..., samples)."""
    return sum(segment.shape[-1] for segment in segments) / SAMPLE_RATE
