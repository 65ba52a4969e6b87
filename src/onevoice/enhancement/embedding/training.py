"""The training recipe of the speaker embedding: classification with an additive margin softmax."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onevoice.core.arrays import Array
from onevoice.enhancement.embedding.model import EMBEDDING_SIZE, EmbeddingModel
from onevoice.enhancement.pretrained.architecture import BIN_COUNT, FFT_SIZE
from onevoice.enhancement.pretrained.export import export_graph
from onevoice.enhancement.stage import Product
from onevoice.enhancement.training.device import select_device
from onevoice.enhancement.training.loop import TrainingTask, create_seeded, run_training
from onevoice.enhancement.training.mixer import Condition, Mixer, MixerParameters, Voice
from onevoice.enhancement.training.optimizer import OptimizerParameters
from onevoice.enhancement.training.sampler import Sampler
from onevoice.enhancement.training.transforms import analyze_audio, apply_response, normalize_power

# Only the mixer's audio banks are used.
MIXER = MixerParameters(30_720, (Condition(1, (0, 0)),), 0, 5, 8, clip_duration_exponent=0.7)
SPEED_COUNT, LOG_SPEED_STEP = 5, 0.085  # each speed makes a new speaker
SCALE, MARGIN = 20.0, 0.15
OPTIMIZER = OptimizerParameters(0.008, 0.004, weight_decay=0.05, warmup_steps=100, decay_fraction=0.8)
BATCH_SIZE = 96


class Classifier(nn.Module):
    """The network, with a weight vector for each of `speaker_count` speakers at each speed."""

    def __init__(self, speaker_count: int) -> None:
        super().__init__()
        self.model = EmbeddingModel()
        self.centres = nn.Parameter(0.05 * torch.randn(speaker_count * SPEED_COUNT, EMBEDDING_SIZE))


def train_embedding(
    speech: Sequence[Sequence[Array]], noise: Sequence[Sequence[Array]], steps: int, directory: Path
) -> Product:
    """Train the network.

    Args:
        speech: One clip per speaker, for training and for validation.
        noise: Clips for training and for validation.
        steps: The maximum number of batches.
        directory: Holds the checkpoint.

    Returns:
        The arrays of a network file.
    """
    device = select_device()
    classifier = create_seeded(lambda: Classifier(len(speech[0])), 0).to(device)
    mixers = [Mixer([[x] for x in clips], each, MIXER, device) for clips, each in zip(speech, noise, strict=True)]
    task = TrainingTask(
        classifier, partial(compute_loss, classifier), mixers[0], mixers[1], OPTIMIZER, BATCH_SIZE, 4, 250, True
    )
    return export_embedding(run_training(task, steps, math.inf, 0, directory))


def export_embedding(weights: Mapping[str, Array]) -> Product:
    """Return the ONNX graph and the float16 weights of the model in `weights`, a `Classifier`'s state dictionary."""
    model, axes = create_seeded(EmbeddingModel, 0).eval().requires_grad_(False), [{1: torch.export.Dim.DYNAMIC}]
    return Product(
        model=export_graph(model, (torch.ones(1, 41, BIN_COUNT),), axes),
        **{name: weight.astype(np.float16) for name, weight in weights.items() if name.startswith("model.")},
    )


def compute_loss(classifier: Classifier, mixer: Mixer, sampler: Sampler) -> tuple[Tensor, Tensor]:
    """Return the loss on a batch, and how well its pairs of one speaker and of two separate, as d-prime in dB."""
    clips = mixer.speech.select_clips(sampler.draw_uniform())
    speeds = sampler.draw_uniform(0, SPEED_COUNT).long() if torch.is_grad_enabled() else 0 * clips + SPEED_COUNT // 2
    embeddings = classifier.model(_draw_amplitudes(mixer, sampler, clips, LOG_SPEED_STEP * (speeds - SPEED_COUNT // 2)))
    labels = (clips * SPEED_COUNT + speeds).flatten()
    cosines = embeddings @ functional.normalize(classifier.centres, dim=-1).T
    margins = MARGIN * (labels[:, None] == torch.arange(cosines.shape[1], device=labels.device))
    similarities, is_same = (embeddings @ embeddings.T).detach(), (labels[:, None] == labels).float()
    pairs = torch.stack([is_same - torch.eye(len(labels), device=labels.device), 1 - is_same]).flatten(1)
    means, squares = (pairs @ similarities.flatten() ** exponent / pairs.sum(1) for exponent in (1, 2))
    separation = (means[0] - means[1]).square() / (squares - means.square()).mean()
    return functional.cross_entropy(SCALE * (cosines - margins), labels), 10 * separation.log10()


def _draw_amplitudes(mixer: Mixer, sampler: Sampler, clips: Tensor, log_speeds: Tensor) -> Tensor:
    """Return spectra of `clips` in rooms and noise. Some are shuffled, like the spectra in older speaker files."""
    length, bin_count = MIXER.sample_count, MIXER.sample_count // 2 + 1
    log_speeds = log_speeds + sampler.draw_normal(0.008)
    speech = mixer.read_speech(clips, sampler.draw_uniform(), Voice(log_speeds, log_speeds), length)
    time = torch.linspace(0, 1, length, device=sampler.device)
    speech = speech * (time < sampler.draw_uniform(0.45, 2.5))  # short utterances
    room = sampler.draw_room_response(sampler.draw_room(0.4), length)
    noise = mixer.read_noise(sampler, length)
    babble = sum(speech.roll((x, 7919 * x), (0, 2)) * (sampler.draw_uniform() < 0.5) for x in range(1, 5))
    noise = noise + noise.roll(1, 0) * sampler.draw_gains(-30, 0) + babble * sampler.draw_flags(0.2)
    is_shuffled = sampler.draw_flags(0.08)
    gain = torch.where(sampler.draw_flags(0.3) | is_shuffled, sampler.draw_gains(-60, -20), sampler.draw_gains(-20, 0))
    audio = normalize_power(apply_response(speech, room * sampler.draw_equalizer(MIXER.speech_equalizer_db, bin_count)))
    amplitudes = analyze_audio((audio + normalize_power(noise) * gain)[:, 0], FFT_SIZE)[..., :BIN_COUNT].abs()
    amplitudes = amplitudes * sampler.draw_band_limit(0.15, BIN_COUNT)
    frame_count = amplitudes.shape[1]
    keys = torch.arange(frame_count, device=sampler.device) + 1e4 * is_shuffled * sampler.draw_uniform(
        size=(1, frame_count)
    )
    return amplitudes.take_along_dim(keys[:, 0].argsort(1)[..., None], 1)
