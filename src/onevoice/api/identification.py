"""Identification of the speaker in a recording, among enrolled speakers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from onevoice.api.sources import Audio, AudioSource, open_source
from onevoice.api.speakers import Speakers, load_speakers
from onevoice.core.arrays import SAMPLE_RATE, Array, compute_log_sum_exp
from onevoice.core.errors import InputError, raise_errors
from onevoice.core.parallel import map_in_threads
from onevoice.dsp.channels import preprocess_channels, remove_dc_offset
from onevoice.dsp.resampling import resample_audio
from onevoice.dsp.vad import compute_frame_power
from onevoice.enhancement.embedding.network import compute_embedding
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.speaker import Speaker
from onevoice.identification.decision import compute_decision_margin, get_speaker_embedding
from onevoice.identification.parameters import IDENTIFICATION
from onevoice.identification.scoring import compute_mean_log_posteriors
from onevoice.identification.speaker_model import IDENTIFICATION_SEGMENT_SECONDS, VqSpeakerModel

MAX_EXCERPTS = 20
MIN_EXCERPT_SECONDS = 0.2


class NoSpeechError(InputError):
    """The recording is silent or too short to rank speakers."""


@dataclass(frozen=True)
class Match:
    """One enrolled speaker's result.

    Attributes:
        speaker: The speaker.
        score: The scores of all speakers sum to one.
        path: The speaker file, if it was loaded from one.
        accepted: Whether the recording holds this speaker. Only the first match can be accepted.
    """

    speaker: Speaker
    score: float
    path: Path | None = None
    accepted: bool = False

    @property
    def name(self) -> str:
        return self.speaker.name


def identify(
    recording: Audio, speakers: Speakers, rate: int | None = None, channels: Sequence[int] | None = None
) -> list[Match]:
    """Rank speakers, and decide whether the first is in the recording, from at most a minute of excerpts.

    Args:
        recording: A file, or an array of shape (samples,) or (samples, channels).
        speakers: `Speaker` objects, speaker files, or directories of them.
        rate: The sample rate of an array, in Hz.
        channels: One or two channel numbers, from 1.

    Returns:
        Every speaker, the most likely first. If the first is not `accepted`, it is none of them.
    """
    return rank_speakers(open_source(recording, rate, channels), load_speakers(speakers))


def rank_speakers(source: AudioSource, speakers: Sequence[tuple[Speaker, Path | None]]) -> list[Match]:
    """Return the result of `identify` for an opened `source` and loaded `speakers`."""
    unusable = (path or speaker.name for speaker, path in speakers if "voiceprint" not in speaker.models)
    raise_errors(f"{name}: holds no voiceprint; enrol this speaker again" for name in unusable)
    if not (excerpts := list(_select_excerpts(source))):
        raise NoSpeechError(f"{source.name}: is silent or shorter than {MIN_EXCERPT_SECONDS} s")
    models = [VqSpeakerModel.from_product(speaker.models["voiceprint"]) for speaker, _ in speakers]
    embeddings, offsets = map(np.array, zip(*(get_speaker_embedding(x) for x, _ in speakers), strict=True))
    similarities = embeddings @ compute_embedding(x[x.var(axis=1).argmax()] for x in excerpts) + offsets
    logits = compute_mean_log_posteriors(excerpts, models) + IDENTIFICATION.similarity_weight * similarities
    scores, best = np.exp(logits - compute_log_sum_exp(logits)).tolist(), int(logits.argmax())
    margin = compute_decision_margin(similarities, embeddings, best)
    if margin < 0 and (extracted := _extract_speech(excerpts, speakers[best][0])):
        similarities = embeddings @ compute_embedding(extracted) + offsets
        margin = compute_decision_margin(similarities, embeddings, best) - IDENTIFICATION.extraction_margin
    matches = (Match(x, scores[i], path, i == best and margin >= 0) for i, (x, path) in enumerate(speakers))
    return sorted(matches, key=lambda match: -match.score)


def _extract_speech(excerpts: Sequence[Array], speaker: Speaker) -> list[Array]:
    """Return the default method's estimates of `speaker`, without the weak ones. It needs their models."""
    if not {"voice", "exemplars"} <= speaker.models.keys():
        return []
    extract = partial(run_method, "spatial", models=speaker.models, settings=speaker.get_settings("spatial"))
    estimates = [np.atleast_2d(each)[0] for each in map_in_threads(extract, excerpts)]
    min_power = IDENTIFICATION.min_excerpt_power * max(each.var() for each in estimates)
    return [each for each in estimates if each.var() > min_power]


def _select_excerpts(source: AudioSource) -> Iterator[Array]:
    """Yield the block with the highest dynamic range from each of up to `MAX_EXCERPTS` equal spans, at 16 kHz."""
    source = source.keep_live_channels(2)
    block_count = math.ceil(source.seconds / IDENTIFICATION_SEGMENT_SECONDS)
    blocks = map(_trim_constant_ends, source.read_blocks(source.seconds / block_count + 1 / source.rate))
    for _, span in groupby(enumerate(blocks), lambda item: item[0] // -(-block_count // MAX_EXCERPTS)):
        usable = (block for _, block in span if block.shape[1] >= MIN_EXCERPT_SECONDS * source.rate)
        if (
            best := max(usable, key=lambda block: _compute_dynamic_range(block, source.rate), default=None)
        ) is not None:
            yield preprocess_channels(resample_audio(best, source.rate, SAMPLE_RATE))


def _trim_constant_ends(block: Array) -> Array:
    changes = np.flatnonzero((block[:, 1:] != block[:, :-1]).any(axis=0))
    return remove_dc_offset(block[:, changes[0] + 1 : changes[-1] + 1]) if len(changes) else block[:, :0]


def _compute_dynamic_range(block: Array, rate: int) -> float:
    """Return a ratio of frame power percentiles, which is high for speech and low for stationary noise."""
    low, high = np.percentile(compute_frame_power(block, rate // 50), [10, 70])
    return float(high / low) if low else 1.0
