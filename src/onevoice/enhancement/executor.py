"""The executor of stage graphs, for the pipeline, for enrolment and for in-memory enhancement."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.settings import Settings
from onevoice.dsp.channels import preprocess_array, preprocess_channels
from onevoice.enhancement.registry import find_stage
from onevoice.enhancement.stage import Product, Stage

ALL_CHANNELS = "all channels"  # the key of the audio from which the utterance sources are derived


class StageCall(NamedTuple):
    """A node of a stage graph."""

    stage: Stage
    settings: Mapping[str, Settings]  # by section name; a missing section takes its defaults
    input_keys: Mapping[str, str]  # the graph key of each upstream stage or source; defaults to its name


class Executor:
    """Computes the values of a stage graph on demand, each at most once. It is thread-safe.

    Args:
        get_call: Returns the node for a key of the graph.
        load_value: Returns the source or stored product for a key, or None if it has to be computed.
    """

    def __init__(self, get_call: Callable[[str], StageCall], load_value: Callable[[str], object]) -> None:
        self._get_call, self._load_value = get_call, load_value
        self._values: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get_value(self, key: str) -> Any:
        """Return the source or the product for `key`.

        A product's audio is float32, and has shape (samples,) if it is mono. Of a method it is the first channel.
        """
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                value = self._load_value(key)
                self._values[key] = self._compute_value(key) if value is None else value
        return self._values[key]

    def run_stage(self, key: str) -> Product:
        """Call the stage of `key`, and return its product with all of its channels."""
        stage, settings, input_keys = self._get_call(key)
        inputs = {parameter: self.get_value(input_keys.get(name, name)) for parameter, name in stage.inputs.items()}
        sections = {parameter: settings.get(cls.section) or cls() for parameter, cls in stage.sections.items()}
        result = stage.function(**inputs, **sections)
        return result if isinstance(result, Product) else Product(lambda: result)

    def _compute_value(self, key: str) -> object:
        if key == "recording":
            return self.get_value(ALL_CHANNELS)[:2]
        if key == "microphones":
            return preprocess_array(self.get_value(ALL_CHANNELS))
        if key == "mixture":
            microphones = self.get_value("microphones")
            return preprocess_channels(microphones[:2]) if len(microphones) > 2 else microphones
        product, is_method = self.run_stage(key), self._get_call(key).stage.is_method

        def convert_audio() -> Array:
            channels = np.atleast_2d(np.asarray(product.audio, np.float32))
            return channels[0] if is_method or len(channels) == 1 else channels

        return Product(product.synthesize and convert_audio, **product.arrays)


def create_executor(values: Mapping[str, object], settings: Mapping[str, Settings]) -> Executor:
    """Return an executor whose keys are stage names, given the sources and products in `values`."""
    return Executor(lambda name: StageCall(find_stage(name), settings, {}), values.get)


def run_method(
    name: str, recording: Array, models: Mapping[str, Product], settings: Mapping[str, Settings] | None = None
) -> Array:
    """Run a method in memory.

    Args:
        name: The method.
        recording: Shape (channels, samples), at 16 kHz.
        models: The products of the speaker and corpus stages that the method needs, by stage name.
        settings: By section name. A missing section takes its defaults.

    Returns:
        The target estimate, shape (samples,) or (channels, samples).
    """
    return create_executor({ALL_CHANNELS: recording, **models}, settings or {}).run_stage(name).audio
