"""Extraction of an enrolled speaker from a recording."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onevoice.api.sources import Audio, AudioSource, open_source
from onevoice.api.speakers import load_speakers
from onevoice.core.arrays import Array
from onevoice.core.errors import InputError, raise_errors
from onevoice.core.extras import require_extra
from onevoice.core.kernels import disable_interpreter
from onevoice.core.settings import Settings, apply_overrides
from onevoice.enhancement.channel_selection import select_channels
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.network_file import get_network_method, load_network
from onevoice.enhancement.registry import create_default_settings, find_method, resolve_stages
from onevoice.enhancement.speaker import Speaker
from onevoice.enhancement.stage import Product
from onevoice.enhancement.streaming import MAX_THREADED_SAMPLE_RATE, enhance_stream
from onevoice.io.files import PathLike

MAX_INTERPRETED_SECONDS = 30  # a longer recording repays loading numba
DEFAULT_METHODS = {
    "voice": "spatial",
    "exemplars": "pretrained",
    "gmm": "mdp",
    "seat": "lsa",
}  # by the model that each needs, best first


def enhance(
    recording: Audio,
    speaker: Speaker | PathLike,
    rate: int | None = None,
    *,
    method: str | None = None,
    network: PathLike | None = None,
    stereo: bool = False,
    channels: Sequence[int] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Array:
    """Extract a speaker.

    Args:
        recording: A file, a binary file object, or an array-like of shape (samples,) or (samples, channels).
        speaker: A `Speaker`, a speaker file, or a directory of them, in which the speaker is identified. If it is
            none of them, that raises `InputError`.
        rate: The sample rate of an array, in Hz.
        method: Defaults to `spatial`, or to `neural` if `network` is one for that.
        network: A network file from `train`.
        stereo: Return the speaker at both channels.
        channels: Up to eight channel numbers from 1, the reference first. Defaults to those that hold the speaker.
        settings: Overrides by dotted name, such as `{"mdp.gain_floor_db": -15}`.

    Returns:
        Float32 audio at the recording's sample rate and length, shape (samples,), or (samples, 2) with `stereo`.
    """
    source, enhancer = (
        open_source(recording, rate, channels),
        Enhancer(speaker, method, network, stereo, settings, channels is None),
    )
    target = np.hstack(list(enhancer.stream_target(source, enhancer.select_speaker(source))))
    peak = np.abs(target).max()
    if peak > 1 and source.statistics.peak <= 1:  # above 1, full scale is unknown
        target /= peak
    return target.T if len(target) == 2 else target[0]


class Enhancer:
    """The speakers, the method and its models, loaded and validated once. The arguments are those of `enhance`."""

    def __init__(
        self,
        speaker: Speaker | PathLike,
        method: str | None,
        network: PathLike | None,
        stereo: bool,
        settings: Mapping[str, Any] | None,
        selects_channels: bool,
    ) -> None:
        self._selects_channels = selects_channels
        self._directory = None if isinstance(speaker, Speaker) or not Path(speaker).is_dir() else Path(speaker)
        loaded = load_speakers([speaker])
        self.speakers = [each for each, _ in loaded]
        self._stereo, self._overrides, self._corpus_models = stereo, dict(settings or {}), dict[str, Product]()
        if network and get_network_method(weights := load_network(Path(network))) == "neural":
            self._corpus_models["network"] = weights
        elif network:
            self._overrides["pretrained.network"] = str(network)
        named = (network, self._overrides.get("pretrained.network"), *(path for _, path in loaded))
        self.files = [Path(path) for path in named if path]
        usable = (name for model, name in DEFAULT_METHODS.items() if all(model in x.models for x in self.speakers))
        self.method = method = (method or ("neural" if self._corpus_models else next(usable, "spatial"))).lower()
        stages = resolve_stages([find_method(method).name])
        for extra in {stage.extra for stage in stages.values() if stage.extra}:
            require_extra(extra)
        if "network" in stages and not network:
            raise InputError(f"{method} needs a network; make one with 'onevoice train', and name it with --network")
        if network and ("network" if self._corpus_models else "pretrained") not in stages:
            raise InputError(
                f"{network}: is for {get_network_method(weights)}, and {method} takes no network of that kind"
            )
        self._model_stages = {name: stage for name, stage in stages.items() if stage.scope != "utterance"}
        for each, path in loaded:
            if self._model_stages.keys() - {*each.models, *self._corpus_models}:
                raise InputError(f"{path or each.name}: holds no model for {method}; make one with 'onevoice enrol'")
            self._resolve_settings(each)

    def select_speaker(self, source: AudioSource) -> Speaker:
        """Return the named speaker, or the one of the directory whom `source` holds."""
        if self._directory:
            from onevoice.api.identification import NoSpeechError, rank_speakers

            with suppress(NoSpeechError):  # every speaker then gives the same output
                if (best := rank_speakers(source, [(speaker, None) for speaker in self.speakers])[0]).accepted:
                    return best.speaker
                remedy = f"to extract the nearest, {best.name}, name that speaker's file"
                raise InputError(f"{source.name}: is none of the speakers in {self._directory}; {remedy}")
        return self.speakers[0]

    def stream_target(
        self,
        source: AudioSource,
        speaker: Speaker,
        on_progress: Callable[[float], object] = float,
        thread_count: int | None = None,
        energies: Counter[int] | None = None,
    ) -> Iterator[Array]:
        """Yield the estimate of `speaker` in blocks, as `enhance_stream` does. `on_progress` gets their seconds."""
        models, settings = {**speaker.models, **self._corpus_models}, self._resolve_settings(speaker)
        method = partial(run_method, self.method, models=models, settings=settings)
        if source.seconds > MAX_INTERPRETED_SECONDS:
            disable_interpreter()
        if self._corpus_models or source.rate * len(source.channels) > MAX_THREADED_SAMPLE_RATE:
            thread_count = 1  # PyTorch leaves no memory for a second block either

        def extract_target(audio: Array) -> Array:
            return run_method("pretrained", audio, models, settings) if "exemplars" in models else audio

        select = partial(select_channels, extract_target=extract_target) if self._selects_channels else None
        for block in enhance_stream(
            source.read_blocks(), source.rate, method, self._stereo, select, thread_count, energies
        ):
            on_progress(block.shape[1] / source.rate)
            yield block

    def _resolve_settings(self, speaker: Speaker) -> dict[str, Settings]:
        """Apply the overrides to the settings of `speaker`. The sections that a model was trained with are fixed."""
        settings, errors = speaker.get_settings(self.method), list[str]()
        fixed = create_default_settings(self._model_stages.values())
        adjustable = {name: each for name, each in settings.items() if name not in fixed}
        settings |= apply_overrides(adjustable, self._overrides, errors, f"{self.method} setting")
        raise_errors(errors)
        return settings
