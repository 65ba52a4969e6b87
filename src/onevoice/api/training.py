"""Training of a network on the user's own speech and noise."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import cast

import numpy as np

from onevoice.api.enrolment import read_speech
from onevoice.api.sources import AudioSource, Recordings, open_sources
from onevoice.core.arrays import Array
from onevoice.core.cleanup import remove_path
from onevoice.core.errors import InputError, describe_unknown_name
from onevoice.core.extras import require_extra
from onevoice.core.lazy import LazyList, LazyMap
from onevoice.core.settings import Settings
from onevoice.enhancement.network_file import load_network, save_network
from onevoice.enhancement.neural.network import MAX_NOISE_MINUTES, NetworkSettings, train_network
from onevoice.enhancement.pretrained.method import get_network_path
from onevoice.enhancement.pretrained.settings import MAX_PRETRAINED_NOISE_MINUTES, PretrainingSettings
from onevoice.enhancement.stage import Product, TrainingData
from onevoice.io.files import PathLike, get_stat_signature, hash_file, validate_output


def train(
    speech: Mapping[str, Recordings],
    output: PathLike,
    noise: Recordings = (),
    *,
    rate: int | None = None,
    method: str = "neural",
    steps: int | None = None,
    seed: int = 0,
    minutes: float | None = None,
    batch_size: int | None = None,
    network: PathLike | None = None,
    force: bool = False,
) -> Path:
    """Train a network. After an interruption, the same call resumes from a checkpoint beside `output`.

    Args:
        speech: Each speaker's clean recordings, by name.
        output: The network file to write.
        noise: Recordings without these speakers. Defaults to generated noise.
        rate: The sample rate of any arrays, in Hz.
        method: `neural` or `pretrained`.
        steps: The maximum number of batches.
        seed: Seeds the initial weights and every training example.
        minutes: For `pretrained`, the maximum training time.
        batch_size: For `pretrained`, the examples per batch.
        network: For `pretrained`, a network file to fine-tune, or `shipped`. Defaults to random weights.
        force: Replace an existing `output`.

    Returns:
        `output`.
    """
    require_extra("neural")
    output, method = Path(output), method.lower()
    initial = [get_network_path(None if network == "shipped" else network)] if network else []
    run: Callable[[TrainingData], Product]
    settings: Settings
    if method == "pretrained":
        from onevoice.enhancement.pretrained.training import train_pretrained  # imports PyTorch

        settings = pretraining = PretrainingSettings(cast(int, steps), seed, minutes, batch_size)
        run = partial(
            train_pretrained, settings=pretraining, initial=load_network(initial[0], method) if initial else None
        )
    elif method != "neural":
        raise InputError(describe_unknown_name("trainable method", method, ("neural", "pretrained")))
    elif initial or minutes is not None or batch_size is not None:
        raise InputError("minutes, batch_size and network apply only to the method pretrained")
    else:
        settings = network_settings = NetworkSettings(cast(int, steps), seed)
        run = partial(train_network, settings=network_settings)
    if not speech:
        raise InputError("there is no speech to train on; name at least one speaker's recordings")
    speakers, noises = {name: open_sources(speech[name], rate) for name in sorted(speech)}, open_sources(noise, rate)
    groups = [*speakers.values(), noises]
    validate_output(output, [*initial, *(x.content for x in chain(*groups) if isinstance(x.content, Path))], force)
    description = f"{settings} {[hash_file(path) for path in initial]}"
    checkpoints = output.with_name(f".{output.name}.checkpoints-{_hash_inputs(groups, description)}")
    checkpoints.mkdir(parents=True, exist_ok=True)  # fails early if `output` is not writable
    max_minutes = MAX_NOISE_MINUTES if method == "neural" else MAX_PRETRAINED_NOISE_MINUTES
    stride = 1 + int(sum(source.seconds for source in noises) / 60 / max_minutes)
    lazy_speech = LazyMap(lambda name: read_speech(speakers[name], name)[0], {name: name for name in speakers})
    training = TrainingData(lazy_speech, LazyList(partial(_read_noise, stride), noises), checkpoints)
    try:
        save_network(output, run(training))
    finally:
        if not any(checkpoints.iterdir()):
            checkpoints.rmdir()
    remove_path(checkpoints)
    return output


def _hash_inputs(groups: Iterable[Sequence[AudioSource]], description: str) -> str:
    """Hash the audio and the `description`, so that a run never resumes from the checkpoint of a different one."""
    digest = hashlib.sha256(description.encode())
    for number, group in enumerate(groups):
        for source in group:
            digest.update(f"{number} {source.rate} {source.channels}".encode())
            content = source.content
            digest.update(get_stat_signature(content).encode() if isinstance(content, Path) else bytes(content))
    return digest.hexdigest()[:12]


def _read_noise(stride: int, source: AudioSource) -> Array:
    """Return every `stride`-th block of `source`, which bounds the memory."""
    blocks = islice(source.read_resampled_blocks(), 0, None, stride)
    return np.hstack([np.empty((len(source.channels), 0), np.float32), *blocks])
