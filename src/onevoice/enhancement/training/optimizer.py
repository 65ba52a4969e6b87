"""Muon (Jordan and others 2024) for the weight matrices, and Adam for the other parameters.

PyTorch's own Muon takes no convolutions, always computes in bfloat16, which many processors emulate, and handles one
matrix at a time. Here matrices of one shape form a batch, and no step synchronizes with the device.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from onevoice.enhancement.training.device import has_native_bfloat16

MIN_MATRIX_SIZE = 24
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
ADAM_VARIANCE_DECAY = 0.99


@dataclass(frozen=True)
class OptimizerParameters:
    muon_learning_rate: float = 0.008
    adam_learning_rate: float = 0.003
    weight_decay: float = 0.03
    momentum: float = 0.9
    warmup_steps: int = 40
    decay_fraction: float = 0.7  # the last part of the training, in which the learning rates fall linearly to zero


class Optimizer:
    """Updates the weights of `model`. Its whole state is `moments`, so that a checkpoint is only named arrays."""

    def __init__(self, model: nn.Module, parameters: OptimizerParameters) -> None:
        self.weights: list[Tensor] = list(model.parameters())
        layers = (module for module in model.modules() if isinstance(module, nn.Linear | nn.Conv2d | nn.LSTM))
        weights = (weight for layer in layers for weight in layer.parameters())
        matrices = {id(x) for x in weights if x.ndim > 1 and min(x.shape[:2]) >= MIN_MATRIX_SIZE}
        self._parameters, self._groups = parameters, defaultdict[str, list[int]](list)
        for index, weight in enumerate(self.weights):
            self._groups[f"muon{list(weight.shape)}" if id(weight) in matrices else "adam"].append(index)
        zeros = partial(torch.zeros, device=self.weights[0].device)
        self.moments = {name: zeros(sum(self.weights[i].numel() for i in x)) for name, x in self._groups.items()}
        self.moments["adam_variance"] = torch.zeros_like(self.moments["adam"])
        self._rate_scale, self._variance_scale = zeros(()), zeros(()) + 1

    def set_progress(self, step: int, progress: float) -> None:
        """Set the learning rates for `step`, from 0, at the fraction `progress` of the training."""
        warmup, decay = (step + 1) / self._parameters.warmup_steps, (1 - progress) / self._parameters.decay_fraction
        self._rate_scale.fill_(min(warmup, decay, 1))
        self._variance_scale.fill_(1 / (1 - ADAM_VARIANCE_DECAY ** (step + 1)))

    @torch.no_grad()
    def apply_gradients(self, gradients: Sequence[Tensor]) -> None:
        """Take one step. `gradients` are scaled to unit norm, so an outlier counts like any batch, or to 0 if NaN."""
        settings = self._parameters
        flat = {name: torch.cat([gradients[i].flatten() for i in group]) for name, group in self._groups.items()}
        scale = 1 / (torch.stack([gradient.norm() for gradient in flat.values()]).norm() + 1e-12)
        for name, group in self._groups.items():
            weights, gradient = [self.weights[index] for index in group], (flat[name] * scale).nan_to_num(0, 0, 0)
            mean = self.moments[name].lerp_(gradient, 1 - settings.momentum)
            if name == "adam":
                variance = self.moments["adam_variance"].lerp_(gradient.square(), 1 - ADAM_VARIANCE_DECAY)
                update = settings.adam_learning_rate * mean / ((variance * self._variance_scale).sqrt() + 1e-10)
            else:
                matrices = gradient.lerp(mean, settings.momentum).view(len(group), len(weights[0]), -1)
                decay = settings.weight_decay * torch.stack(weights).flatten()
                update = settings.muon_learning_rate * (orthogonalize_matrices(matrices).flatten() + decay)
            updates = torch.split(update * self._rate_scale, [weight.numel() for weight in weights])
            torch._foreach_sub_(weights, [x.view_as(weight) for x, weight in zip(updates, weights, strict=True)])


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of `matrices`, shape (count, rows, columns), near one, and scale for their shape."""
    (rows, columns), (a, b, c) = matrices.shape[1:], NEWTON_SCHULZ_COEFFICIENTS
    wide = (matrices.mT if rows > columns else matrices) / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    wide = wide.to(torch.bfloat16 if has_native_bfloat16(wide.device) else torch.float32).contiguous()
    for _ in range(5):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return (wide.mT * (rows / columns) ** 0.5 if rows > columns else wide).float()
