"""Declaration of stages.

A stage is a function. A parameter that is annotated with a `Settings` class receives that section of the
configuration. Any other is named after an upstream stage or one of these sources:

    recording   shape (channels, samples): the first two channels as recorded, at 16 kHz
    mixture     the recording after `preprocess_channels`: one channel or two
    microphones up to eight channels, after `preprocess_array`
    enrolment   the speaker's clean speech without pauses, as a list of (channels, samples) segments
    training    a `TrainingData`: every speaker's clean speech, and noise

The stage's position in the graph and its cache key follow from that signature.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from onevoice.core.arrays import Array
from onevoice.core.settings import Settings, find_section_parameters, list_input_parameters

Scope = Literal["utterance", "speaker", "corpus"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
SOURCE_SCOPES: dict[str, Scope] = {
    "recording": "utterance",
    "mixture": "utterance",
    "microphones": "utterance",
    "enrolment": "speaker",
    "training": "corpus",
}
Value = TypeVar("Value")
_derivation_lock = threading.RLock()


class Product:
    """The output of a stage.

    Args:
        audio: A function that synthesizes the stage's audio. It is called only if the audio is read.
        **arrays: The stage's arrays, by stored name.
    """

    def __init__(self, audio: Callable[[], Array] | None = None, /, **arrays: Array) -> None:
        self.synthesize = audio
        self.arrays: Mapping[str, Array] = arrays
        self._derived: dict[object, Any] = {}

    @cached_property
    def audio(self) -> Array:
        if self.synthesize is None:
            raise TypeError("this stage produces no audio")
        return self.synthesize()

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def derive_once(self, build: Callable[..., Value], *arguments: object) -> Value:
        """Return `build(self, *arguments)`, memoized, so that a model is prepared once for all utterances."""
        with _derivation_lock:
            if (build, arguments) not in self._derived:
                self._derived[build, arguments] = build(self, *arguments)
        return self._derived[build, arguments]


@dataclass(frozen=True)
class TrainingData:
    """The input of a corpus stage."""

    speech: Mapping[str, Sequence[Array]]  # each speaker's enrolment
    noise: Sequence[Array]  # recordings, shape (channels, samples); may be empty
    checkpoint_directory: Path  # survives a killed job, and is specific to this data and these settings


StageFunction = Callable[..., Product | Array]
Function = TypeVar("Function", bound=StageFunction)


@dataclass(frozen=True, eq=False)
class Stage:
    function: StageFunction
    name: str  # of its rule, its results directory and its arrays in a speaker file
    scope: Scope  # it runs once per utterance, per speaker or per corpus
    is_method: bool  # its audio estimates the target
    extra: str | None  # the optional dependencies that it needs
    input_names: Mapping[str, str]

    @cached_property
    def sections(self) -> dict[str, type[Settings]]:
        """The settings class of each parameter that takes one."""
        return find_section_parameters(self.function)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The upstream stage or source of each other parameter without a default."""
        return {name: self.input_names.get(name, name) for name in list_input_parameters(self.function)}


STAGE_REGISTRY: dict[str, Stage] = {}


def stage(
    scope: Scope, *, name: str | None = None, is_method: bool = False, extra: str | None = None, **input_names: str
) -> Callable[[Function], Function]:
    """Register a function as a stage. The function is returned unchanged.

    Args:
        scope: Whether it runs once per `utterance`, `speaker` or `corpus`.
        name: The stage's stored name. Defaults to the function's.
        is_method: Whether its audio is an estimate of the target, as for `method`.
        extra: The package extra that it needs.
        **input_names: The upstream stage of each parameter that is not named after it.
    """

    def register_stage(function: Function) -> Function:
        stage_name = name or function.__name__
        STAGE_REGISTRY[stage_name] = Stage(function, stage_name, scope, is_method, extra, input_names)
        return function

    return register_stage


def method(function: Function) -> Function:
    """Register `function` as a method: an utterance stage whose audio estimates the target at the mixture's length.

    The audio has shape (samples,) for the target at the first channel, or (channels, samples) for that at each.
    """
    return stage("utterance", is_method=True)(function)
