"""The training recipe of `pretrained`: its examples, enrolments and losses."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from onevoice.core.arrays import Array
from onevoice.enhancement.pretrained.architecture import ACTIVE_FRAME_RATIO, BIN_COUNT, FFT_SIZE, Architecture
from onevoice.enhancement.pretrained.export import export_model, import_model
from onevoice.enhancement.pretrained.model import PretrainedModel
from onevoice.enhancement.pretrained.settings import (
    MAX_PRETRAINED_NOISE_MINUTES,
    MAX_PRETRAINED_SPEECH_MINUTES,
    PretrainingSettings,
)
from onevoice.enhancement.stage import Product, TrainingData
from onevoice.enhancement.training.device import has_native_bfloat16, select_device
from onevoice.enhancement.training.loop import TrainingTask, create_seeded, run_training
from onevoice.enhancement.training.mixer import Batch, Condition, Mixer, MixerParameters, Voice
from onevoice.enhancement.training.optimizer import OptimizerParameters
from onevoice.enhancement.training.sampler import Room, Sampler
from onevoice.enhancement.training.sources import HELD_OUT_FRACTION, load_noise, load_speech, split_held_out
from onevoice.enhancement.training.transforms import analyze_audio, apply_response, normalize_power, synthesize_audio

MIXER = MixerParameters(
    sample_count=64_512,
    conditions=(
        Condition(0.23, noise_db=(-24, 8)),
        Condition(0.05, noise_db=(-80, -30)),
        Condition(0.18, noise_db=(-60, -25), interferer_db=(-6, 6), is_colocated=True),
        Condition(0.14, noise_db=(-60, -20), interferer_db=(-12, 7)),
        Condition(0.20, noise_db=(-20, 3), interferer_db=(-14, 6)),
        Condition(0.06, noise_db=(-70, -5), interferer_db=(-8, 6), takes_turns=True),
        Condition(0.04, noise_db=(-70, -15), interferer_db=(-6, 6), takes_turns=True, is_colocated=True),
        Condition(0.05, noise_db=(-70, 0), interferer_db=(0, 0), has_target=False),
        Condition(0.035, noise_db=(-70, -10), interferer_db=(0, 0), has_target=False, is_colocated=True),
        Condition(0.015, noise_db=(0, 0), has_target=False),
    ),
    max_pitch_shift=0.22,
    speech_equalizer_db=5,
    noise_equalizer_db=8,
    max_formant_shift=0.09,
    expressive_probability=0.14,
    self_interferer_probability=0.05,
    reverberation_probability=0.5,
    band_limit_probability=0.14,
    babble_probability=0.14,
)
OPTIMIZER = OptimizerParameters(muon_learning_rate=0.006, adam_learning_rate=0.002, momentum=0.95, warmup_steps=200)
FINE_TUNING_OPTIMIZER = OptimizerParameters(0.003, 0.001, weight_decay=0.01, warmup_steps=30, decay_fraction=0.9)
ENROLMENT_SEGMENTS = 6  # read from anywhere in the speaker's clip but the target's segment
ENROLMENT_SPECTRA = 192
SNR_CEILING_DB = 30
ABSENT_WEIGHT = 0.45  # removing the target is worse than keeping an interferer
SPECTRAL_WEIGHT, ACTIVITY_WEIGHT, EMBEDDING_WEIGHT = 0.25, 4.0, 0.5
EMBEDDING_TEMPERATURE = 0.07


def train_pretrained(data: TrainingData, settings: PretrainingSettings, initial: Product | None = None) -> Product:
    """Train the network.

    Args:
        data: Speech and noise. Of each segment, the first channel is used.
        settings: The length, the batch size and the seed.
        initial: A network to fine-tune. Without one, training starts from random weights.

    Returns:
        The arrays of a network file.
    """
    device, rng = select_device(), np.random.default_rng(settings.seed)
    model = import_model(initial) if initial else create_seeded(lambda: PretrainedModel(Architecture()), settings.seed)
    speech = load_speech(data.speech, lambda x: [y[:1] for y in x], MAX_PRETRAINED_SPEECH_MINUTES, settings.seed)
    speakers = _split_speakers([np.hstack(segments) for segments in speech])
    noises = split_held_out(load_noise(data.noise, MAX_PRETRAINED_NOISE_MINUTES, 1, rng))
    mixers = [Mixer([[x] for x in clips], noise, MIXER, device) for clips, noise in zip(speakers, noises, strict=True)]
    del speech, speakers, noises
    if is_gpu := device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    task = TrainingTask(
        model.to(device),
        partial(compute_loss, model),
        mixers[0],
        mixers[1],
        optimizer=FINE_TUNING_OPTIMIZER if initial else OPTIMIZER,
        batch_size=settings.batch_size or (64 if is_gpu else 16),
        validation_batches=8,
        steps_per_checkpoint=2000 if is_gpu else 100,
        is_capturable=True,
    )
    weights = run_training(task, settings.steps, settings.minutes or math.inf, settings.seed, data.checkpoint_directory)
    return export_model(model.architecture, weights)


def compute_loss(model: PretrainedModel, mixer: Mixer, sampler: Sampler) -> tuple[Tensor, Tensor]:
    """Return the loss of `model` on a batch from `mixer`, and its mean SNR gain in dB."""
    batch = mixer.draw_batch(sampler)
    mixture, target, has_target = batch.mixture[:, 0], batch.target[:, 0], batch.has_target.flatten()
    spectra = _analyze_bins(mixture)
    exemplars = torch.cat([_select_spectra(sampler, x) for x in (_draw_enrolment(mixer, sampler, batch), batch.source)])
    with torch.autocast(sampler.device.type, torch.bfloat16, has_native_bfloat16(sampler.device), cache_enabled=False):
        encoded = model.encoder(exemplars)
        parts = (part[:, None].contiguous() for part in (spectra.real, spectra.imag))
        real, imaginary, activity = model.separator(*parts, *(x[: len(mixture)] for x in encoded))
    estimate = synthesize_audio(torch.complex(real[:, 0], imaginary[:, 0]), FFT_SIZE, mixture.shape[-1])

    # Without a target, errors are measured against the mixture.
    floor, reference = 10 ** (-SNR_CEILING_DB / 10), torch.where(has_target[:, None], target, mixture).square().mean(-1)
    errors = ((audio - target).square().mean(-1) / (reference + 1e-8) for audio in (estimate, mixture))
    error_db, noisy_db = (10 * (error + floor).log10() for error in errors)
    powers = [torch.view_as_real(x).square().sum(-1) for x in (_analyze_bins(estimate), _analyze_bins(target), spectra)]
    estimated, expected, observed = ((power + 1e-4) ** 0.2 for power in powers)
    scale = torch.where(has_target[:, None, None], expected, observed).square().mean((1, 2))
    spectral_db = 10 * ((estimated - expected).square().mean((1, 2)) / scale + 3 * floor).log10()
    loss = ((error_db + SPECTRAL_WEIGHT * spectral_db) * (ABSENT_WEIGHT + (1 - ABSENT_WEIGHT) * has_target)).mean()

    # Two auxiliary losses supervise the speaker decision directly, also where the separation has failed.
    is_active = (powers[1].mean(-1) > 0.01 * powers[2].mean((1, 2))[:, None]).float()
    weights = (observed.square().mean(-1) / observed.square().mean((1, 2))[:, None]).clamp(max=2)
    loss = loss + ACTIVITY_WEIGHT * functional.binary_cross_entropy_with_logits(activity, is_active, weights)
    loss = loss + EMBEDDING_WEIGHT * _compute_contrastive_loss(encoded[-1].float(), batch.clips.flatten())
    return loss, (noisy_db - error_db).mean().detach()


def _analyze_bins(audio: Tensor) -> Tensor:
    return analyze_audio(audio, FFT_SIZE)[..., :BIN_COUNT]


def _compute_contrastive_loss(embeddings: Tensor, clips: Tensor) -> Tensor:
    """Return InfoNCE between the halves of `embeddings`. Other examples from the same one of `clips` are ignored."""
    enrolled, spoken = functional.normalize(embeddings, dim=-1).chunk(2)
    labels = torch.arange(len(clips), device=clips.device)
    is_ambiguous = (clips[:, None] == clips) & (labels[:, None] != labels)
    return functional.cross_entropy(
        (enrolled @ spoken.T / EMBEDDING_TEMPERATURE).masked_fill(is_ambiguous, -1e4), labels
    )


def _split_speakers(speakers: list[Array]) -> tuple[list[Array], list[Array]]:
    """Hold out whole speakers if there are enough, and otherwise the end of each speaker's clip."""
    if len(speakers) >= 2 / HELD_OUT_FRACTION:
        step = round(1 / HELD_OUT_FRACTION)
        return [clip for index, clip in enumerate(speakers) if index % step != step // 2], speakers[step // 2 :: step]
    cuts = [(clip, round(0.9 * clip.shape[1])) for clip in speakers]
    return [clip[:, :cut] for clip, cut in cuts], [clip[:, cut:] for clip, cut in cuts]


def _draw_enrolment(mixer: Mixer, sampler: Sampler, batch: Batch) -> Tensor:
    """Return other speech of each target, often with another microphone and room, shape (batch, 1, samples)."""
    length = mixer.parameters.sample_count
    segment_length, bin_count = 2 * length // ENROLMENT_SEGMENTS, length // 2 + 1
    target_span, segment_span = (1.5 * x / mixer.speech.lengths[batch.clips] for x in (length, segment_length))
    offsets = sampler.draw_uniform(0, (1 - target_span - segment_span).clamp(min=0), (ENROLMENT_SEGMENTS, 1))
    voice = Voice(batch.enrolment_voice.pitch, batch.enrolment_voice.formants + sampler.draw_normal(0.008))
    audio = mixer.read_speech(batch.clips, batch.starts + target_span + offsets, voice, segment_length)
    is_same_room, other_room = sampler.draw_flags(0.65), sampler.draw_room(MIXER.reverberation_probability)
    room = Room(*(torch.where(is_same_room, same, other) for same, other in zip(batch.room, other_room, strict=True)))
    equalizer = batch.equalizer * sampler.draw_equalizer(6, bin_count) ** sampler.draw_flags(0.6)
    audio = apply_response(audio.reshape(-1, 2, length), equalizer * sampler.draw_room_response(room, length))
    audio = normalize_power(audio) + mixer.read_noise(sampler, length) * sampler.draw_gains(-75, -15)
    return apply_response(audio, sampler.draw_band_limit(MIXER.band_limit_probability, bin_count)).reshape(
        -1, 1, 2 * length
    )


def _select_spectra(sampler: Sampler, audio: Tensor) -> Tensor:
    """Return random active amplitude spectra of `audio`, or sometimes local means of them, as a GMM stores them."""
    amplitudes = _analyze_bins(audio[:, 0]).abs()
    power, frame_count = amplitudes.square().mean(-1), amplitudes.shape[1]
    indices = torch.arange(frame_count, device=audio.device)
    is_usable = (power > ACTIVE_FRAME_RATIO * power.mean(1, True)) & (indices < sampler.draw_uniform(150, 2000)[:, 0])
    order = (sampler.draw_uniform(size=(1, frame_count))[:, 0] + is_usable).argsort(dim=1, descending=True)
    is_gmm = sampler.draw_flags(0.15)
    counts = torch.minimum(is_usable.sum(1, True), (sampler.draw_uniform(20, 300) + 1000 * ~is_gmm)[:, 0].long())
    selected = order.gather(1, indices[:ENROLMENT_SPECTRA] % counts.clamp(min=1))
    spectra = amplitudes.take_along_dim(selected[..., None], 1)
    similarity = 2 * spectra.sqrt() @ amplitudes.sqrt().mT - amplitudes.sum(-1)[:, None]
    neighbours = torch.zeros_like(similarity).scatter(2, similarity.topk(8).indices, 1 / 8)
    return torch.where(is_gmm, neighbours @ amplitudes, spectra)
