"""The training loop.

On a CPU, step `n` depends only on the seed and `n`, so a resumed run ends with the weights of an uninterrupted one.
"""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from onevoice.core.arrays import Array
from onevoice.core.errors import InputError, logger
from onevoice.enhancement.training.device import capture_graph, limit_torch_threads
from onevoice.enhancement.training.mixer import Mixer
from onevoice.enhancement.training.optimizer import Optimizer, OptimizerParameters
from onevoice.enhancement.training.sampler import Sampler
from onevoice.io.archive import load_archive, report_damage, save_archive, validate_arrays

CPU_SHARDS = 2  # parts of a batch, each on one thread, so that the order of the sums does not depend on the core count
TRAINING_STREAM, VALIDATION_STREAM = range(2)
CHECKPOINT_FORMAT_VERSION = 2
Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True)
class TrainingTask:
    """What a method provides to the loop."""

    model: nn.Module
    # Draws a batch from the mixer, and returns its loss and its mean SNR gain in dB.
    compute_loss: Callable[[Mixer, Sampler], tuple[Tensor, Tensor]]
    training_mixer: Mixer
    validation_mixer: Mixer
    optimizer: OptimizerParameters
    batch_size: int
    validation_batches: int
    steps_per_checkpoint: int
    is_capturable: bool = False  # `compute_loss` stays on the device, so that a CUDA graph can replay it


def create_seeded(build: Callable[[], Module], seed: int) -> Module:
    """Return `build()` with initial weights from `seed`, leaving PyTorch's global random state unchanged."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def run_training(task: TrainingTask, steps: int, minutes: float, seed: int, directory: Path) -> dict[str, Array]:
    """Train a model, resuming from the checkpoint in `directory` if there is one.

    Args:
        task: The model, the data and the loss.
        steps: The maximum number of batches.
        minutes: The maximum training time. The learning rates reach zero at whichever limit comes first.
        seed: Seeds the examples.
        directory: Holds the checkpoint.

    Returns:
        The state dictionary of the checkpoint with the highest validation gain.
    """
    optimizer, weights, path = (
        Optimizer(task.model, task.optimizer),
        task.model.state_dict(),
        directory / "checkpoint.npz",
    )
    best, device = {name: weight.clone() for name, weight in weights.items()}, optimizer.weights[0].device
    state = {**weights, **optimizer.moments, **{f"best.{name}": weight for name, weight in best.items()}}
    shard_count, max_seconds = min(CPU_SHARDS if device.type == "cpu" else 1, task.batch_size), 60 * minutes

    def compute_loss(mixer: Mixer, *stream: int) -> tuple[Tensor, Tensor]:
        generator = torch.Generator(device).manual_seed(_derive_seed(seed, *stream)) if stream else None
        return task.compute_loss(mixer, Sampler(-(-task.batch_size // shard_count), device, generator))

    def compute_gradients(*stream: int) -> Sequence[Tensor]:
        return torch.autograd.grad(compute_loss(task.training_mixer, *stream)[0], optimizer.weights)

    @torch.no_grad()
    def validate_shard(index: int) -> float:
        return float(compute_loss(task.validation_mixer, VALIDATION_STREAM, index)[1])

    with (
        limit_torch_threads() as thread_count,
        ThreadPoolExecutor(min(thread_count, shard_count), initializer=torch.set_num_threads, initargs=(1,)) as pool,
    ):
        graph = None
        if device.type == "cuda" and task.is_capturable:  # the learning rates are zero until `set_progress`
            graph = capture_graph(lambda: optimizer.apply_gradients(compute_gradients()))
        step, seconds, best_gain = _load_checkpoint(path, state)
        if graph:
            torch.cuda.manual_seed(_derive_seed(seed, step))
        logger.info("Training on the %s, from step %d of %d.", "GPU" if device.type == "cuda" else "CPU", step, steps)
        start = time.monotonic() - seconds
        while (progress := max(step / steps, seconds / max_seconds)) < 1:
            optimizer.set_progress(step, progress)
            if graph:
                graph.replay()
                torch.cuda.synchronize()
            else:
                shards = pool.map(partial(compute_gradients, TRAINING_STREAM, step), range(shard_count))
                optimizer.apply_gradients([sum(parts[1:], parts[0]) for parts in zip(*shards, strict=True)])
            step, seconds = step + 1, time.monotonic() - start
            if step % task.steps_per_checkpoint and step < steps and seconds < max_seconds:
                continue
            with torch.compiler.set_stance("force_eager") if graph else contextlib.nullcontext():  # no recompilation
                gain = float(np.mean(list(pool.map(validate_shard, range(task.validation_batches * shard_count)))))
            if gain > best_gain:
                best_gain = gain
                torch._foreach_copy_(list(best.values()), list(weights.values()))
            header = {"step": step, "seconds": seconds, "best_gain": best_gain}
            save_archive(path, "checkpoint", CHECKPOINT_FORMAT_VERSION, header, _to_arrays(state))
            remaining = max(min(seconds / step * (steps - step), max_seconds - seconds), 0) / 60
            logger.info("Step %d of %d: held-out gain %.2f dB, about %.0f min left.", step, steps, gain, remaining)
    return _to_arrays(best)


def _load_checkpoint(path: Path, state: Mapping[str, Tensor]) -> tuple[int, float, float]:
    """Fill `state` from `path`, and return the step, the training time and the best gain. A damaged file is ignored."""
    try:
        header, arrays = load_archive(path, "checkpoint", CHECKPOINT_FORMAT_VERSION)
        with report_damage(path, "checkpoint"):
            validate_arrays(arrays, {name: " ".join(map(str, tensor.shape)) for name, tensor in state.items()})
            position = int(header["step"]), float(header["seconds"]), float(header["best_gain"])
    except InputError:
        if path.exists():
            logger.warning("%s: this checkpoint is damaged, so training restarts from step 0", path)
        return 0, 0.0, -math.inf
    for name, tensor in state.items():
        tensor.copy_(torch.from_numpy(arrays[name]))
    return position


def _derive_seed(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def _to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
