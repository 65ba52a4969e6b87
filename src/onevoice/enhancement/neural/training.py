"""The training recipe of `neural`."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from onevoice.core.arrays import Array
from onevoice.enhancement.neural.beamformer import FFT_SIZE
from onevoice.enhancement.neural.examples import Clip, compute_inputs, create_mixers
from onevoice.enhancement.neural.model import Extractor, apply_filter, get_stored_name
from onevoice.enhancement.stage import TrainingData
from onevoice.enhancement.training.device import select_device
from onevoice.enhancement.training.loop import TrainingTask, create_seeded, run_training
from onevoice.enhancement.training.mixer import Mixer
from onevoice.enhancement.training.optimizer import OptimizerParameters
from onevoice.enhancement.training.sampler import Sampler
from onevoice.enhancement.training.transforms import synthesize_audio

BATCH_SIZE = 6
VALIDATION_BATCHES = 12
STEPS_PER_CHECKPOINT = 250
SNR_CEILING_DB = 30  # errors further below the mixture than this hardly count
PRE_EMPHASIS_WEIGHT = 0.15


def train_weights(data: TrainingData, steps: int, seed: int) -> dict[str, Array]:
    """Train on `data` for `steps` batches from `seed`, and return the best checkpoint's weights by stored name."""
    device = select_device()
    model, clips = create_seeded(Extractor, seed).to(device), dict(create_mixers(data, seed, device))
    training_mixer, validation_mixer = clips
    task = TrainingTask(
        model,
        lambda mixer, sampler: _compute_loss(model, mixer, clips[mixer], sampler),
        training_mixer,
        validation_mixer,
        OptimizerParameters(),
        BATCH_SIZE,
        VALIDATION_BATCHES,
        STEPS_PER_CHECKPOINT,
    )
    weights = run_training(task, steps, math.inf, seed, data.checkpoint_directory)
    return {get_stored_name(name): weight for name, weight in weights.items()}


def _compute_loss(model: Extractor, mixer: Mixer, clips: Sequence[Clip], sampler: Sampler) -> tuple[Tensor, Tensor]:
    """The loss is the negative error reduction, a little of which is measured after pre-emphasis."""
    batch, rng = mixer.draw_batch(sampler), np.random.default_rng(int(sampler.draw_uniform(0, 2**24)[0]))
    spectra, spectrum, pitch = (torch.from_numpy(x).to(sampler.device) for x in compute_inputs(batch, clips, rng))
    spectrum = spectrum * sampler.draw_equalizer(4, spectrum.shape[-1])[:, 0]
    coefficients = model(spectra, spectrum / spectrum.mean(1, keepdim=True), pitch)
    mixture, target = batch.mixture[:, 0], batch.target[:, 0]
    error = synthesize_audio(apply_filter(coefficients, spectra), FFT_SIZE, target.shape[-1]) - target
    plain = _compute_reduction_db(mixture - target, error, mixture)
    emphasized = _compute_reduction_db((mixture - target).diff(), error.diff(), mixture.diff())
    gain_db = torch.lerp(plain, emphasized, PRE_EMPHASIS_WEIGHT).mean()
    return -gain_db, gain_db.detach()


def _compute_reduction_db(before: Tensor, after: Tensor, mixture: Tensor) -> Tensor:
    floor = 10 ** (-SNR_CEILING_DB / 10) * mixture.square().mean(dim=1) + 1e-12
    return 10 * torch.log10((before.square().mean(dim=1) + floor) / (after.square().mean(dim=1) + floor))
