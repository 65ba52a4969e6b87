"""The training examples of `neural`: the shared mixer's batches, passed through the beamformers."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from onevoice.augmentation.rir import compute_direct_path, simulate_stereo_rir
from onevoice.core.arrays import Array, compute_rms
from onevoice.dsp.chunking import split_segments
from onevoice.dsp.stft import compute_stft
from onevoice.enhancement.neural.beamformer import (
    FFT_SIZE,
    HOP_LENGTH,
    compute_beamformer_outputs,
    compute_mono_outputs,
)
from onevoice.enhancement.neural.network import MAX_NOISE_MINUTES, MAX_SPEECH_MINUTES
from onevoice.enhancement.neural.speaker_features import PITCH_EDGES_HZ, compute_speaker_features
from onevoice.enhancement.neural.steering import (
    CLUSTERING_BINS,
    MAX_SEGMENT_SAMPLES,
    RTF_BINS,
    compute_residual_log_ratio,
    compute_tapered_spectrum,
    smooth_triangularly,
)
from onevoice.enhancement.stage import Product, TrainingData
from onevoice.enhancement.training.mixer import Batch, Condition, Mixer, MixerParameters
from onevoice.enhancement.training.sources import apply_stereo_rir, load_noise, load_speech, split_held_out

NOISE_DB, COLOCATED_DB, LATERAL_DB = (-11, 8), (-5, 4), (-13, 6)
MIXER = MixerParameters(
    sample_count=32_768,
    conditions=(
        Condition(0.55, noise_db=NOISE_DB),
        Condition(0.06, noise_db=(-50, -15)),
        Condition(0.11, noise_db=(-40, -8), interferer_db=COLOCATED_DB, is_colocated=True),
        Condition(0.22, noise_db=(-20, 2), interferer_db=LATERAL_DB),
        Condition(0.03, noise_db=NOISE_DB, has_target=False),
        Condition(0.01, noise_db=(-40, -8), interferer_db=COLOCATED_DB, is_colocated=True, has_target=False),
        Condition(0.02, noise_db=(-20, 2), interferer_db=LATERAL_DB, has_target=False),
    ),
    max_pitch_shift=0.08,
    speech_equalizer_db=3,
    noise_equalizer_db=7,
)
MONO_PROBABILITY = 0.18
INTERFERER_RTF_PROBABILITY = 0.25  # of the examples with a colocated interferer
PERTURBED_RTF_PROBABILITY = 0.2
FEATURE_SEGMENTS = 100


class Clip(NamedTuple):
    """A speaker's segments from one position, concatenated."""

    audio: Array  # (2, samples), float16
    rtf: Array
    speaker_features: Product


def create_mixers(data: TrainingData, seed: int, device: torch.device) -> list[tuple[Mixer, list[Clip]]]:
    """Return the mixer of `data` and its clips in index order, for training and then for validation."""
    rng = np.random.default_rng(seed)
    speech = load_speech(data.speech, lambda x: split_segments(x, MAX_SEGMENT_SAMPLES), MAX_SPEECH_MINUTES, seed)
    splits = zip(*(_group_by_position(speech.pop(0), rng) for _ in range(len(speech))), strict=True)
    noises = split_held_out(load_noise(data.noise, MAX_NOISE_MINUTES, 2, rng))
    return [
        (
            Mixer([[x.audio for x in clips] for clips in split], noise, MIXER, device),
            [x._replace(audio=x.audio[:, :0].copy()) for x in chain(*split)],
        )
        for split, noise in zip(splits, noises, strict=True)
    ]


def compute_inputs(batch: Batch, clips: Sequence[Clip], rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Return the arguments of `Extractor.forward` for the first channel of `batch`, whose clips index `clips`."""
    columns = (batch.clips, batch.interferer_clips, batch.is_colocated, batch.log_speeds)
    rows = zip(batch.mixture.cpu().numpy(), *(column.flatten().tolist() for column in columns), strict=True)
    spectra, mean_spectra, pitches, centers = [], [], [], np.log(PITCH_EDGES_HZ[1:])
    for mixture, index, interferer_index, is_colocated, log_speed in rows:
        if rng.random() < MONO_PROBABILITY:
            outputs = compute_mono_outputs(mixture)
        else:
            rtf = clips[interferer_index if is_colocated and rng.random() < INTERFERER_RTF_PROBABILITY else index].rtf
            rtf = rtf.take(np.rint(np.arange(RTF_BINS) / np.exp(log_speed)).astype(int), axis=1, mode="clip")
            is_perturbed = rng.random() < PERTURBED_RTF_PROBABILITY
            outputs = compute_beamformer_outputs(mixture, _perturb_rtf(rtf, rng) if is_perturbed else rtf)
        features = clips[index].speaker_features
        spectra.append(compute_stft(outputs[0], FFT_SIZE, HOP_LENGTH))
        mean_spectra.append(features["spectrum"])
        pitches.append(np.interp(centers - log_speed + rng.normal(0, 0.02), centers, features["pitch"]))
    return np.stack(spectra), np.stack(mean_spectra), np.array(pitches, np.float32)


def _group_by_position(segments: Sequence[Array], rng: np.random.Generator) -> list[list[Clip]]:
    """Return one speaker's training and validation clips. A mostly mono speaker gets a simulated position."""
    stereo = [segment for segment in segments if len(segment) == 2]
    if 2 * len(stereo) < len(segments):
        rir = simulate_stereo_rir(rng)
        stereo = [apply_stereo_rir(segment, rir) for segment in segments]
    features = compute_speaker_features([segment.astype(np.float32) for segment in stereo[:FEATURE_SEGMENTS]])
    rtfs = features["seats"][..., CLUSTERING_BINS].copy()
    spectra = (compute_tapered_spectrum(segment.astype(np.float32))[:, CLUSTERING_BINS] for segment in stereo)
    labelled = [(compute_residual_log_ratio(x, rtfs).argmin(), y) for x, y in zip(spectra, stereo, strict=True)]
    return [
        [
            Clip(np.hstack([audio for label, audio in split if label == index]), features["seats"][index], features)
            for index in sorted({label for label, _ in split})
        ]
        for split in split_held_out(labelled)
    ]


def _perturb_rtf(rtf: Array, rng: np.random.Generator) -> Array:
    """Simulate a small movement since the enrolment: other reflections, and a slightly different direction."""
    parts = smooth_triangularly(rng.standard_normal((2, RTF_BINS // 4 + 1), np.float32), 2).repeat(4, axis=1)
    error = (parts[0] + 1j * parts[1])[:RTF_BINS] * (10 ** (rng.uniform(-22, -5) / 20) / compute_rms(parts) / 2**0.5)
    left, right = rtf + error * np.stack([-rtf[1].conj(), rtf[0]])
    rotation = compute_direct_path(rng.normal(0, 0.08), 12, np.linspace(0, 1, RTF_BINS, dtype=np.float32))
    moved = np.stack([abs(left), right * left.conj() / (abs(left) + 1e-12)]) * rotation
    return moved * (1 / np.hypot(*abs(moved)))
