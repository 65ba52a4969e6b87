"""Products in the cache: `<label>.wav` holds the audio, and `<label>.npz` the arrays."""

from collections import UserDict
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from onevoice.core.arrays import Array
from onevoice.enhancement.executor import StageCall
from onevoice.enhancement.registry import find_stage
from onevoice.enhancement.stage import Product
from onevoice.io.audio import read_wav, write_wav
from onevoice.pipeline.job import Job
from onevoice.pipeline.plan import Plan

MODEL_LABEL = "model"  # of the product of a speaker stage or a corpus stage
SPEECH_SECONDS_NAME = "speech-seconds.txt"


def store_product(job: Job, label: str, product: Product) -> None:
    """Write `product` as the outputs `label` of `job`."""
    if product.synthesize:
        write_wav(job.add_output(f"{label}.wav"), product.audio)
    if product.arrays:
        np.savez(job.add_output(f"{label}.npz"), allow_pickle=False, **product.arrays)


def load_product(directory: str, label: str) -> Product:
    """Return the product `label` in `directory`. Its files are read on first access."""
    product = Product(partial(read_wav, Path(f"{directory}/{label}.wav")))
    product.arrays = _StoredArrays(Path(f"{directory}/{label}.npz"))
    return product


def load_model(plan: Plan, key: str, label: str) -> Product:
    """Return the product of the model `key` of `plan`, for the enrolment `label` if it is a speaker's."""
    return load_product(plan.directories[key], label if plan.nodes[key].scope == "speaker" else MODEL_LABEL)


def read_speech_seconds(directory: str) -> float:
    """Return the duration of the speech that the speaker stage in `directory` read, or 0 if it read none."""
    return float(path.read_text()) if (path := Path(directory, SPEECH_SECONDS_NAME)).exists() else 0.0


def create_stage_call(plan: Plan, key: str) -> StageCall:
    """Return the executor's form of the stage node `key` of `plan`."""
    node = plan.nodes[key]
    stage = find_stage(node.name)
    return StageCall(stage, {cls.section: node.load_settings(cls) for cls in stage.sections.values()}, node.inputs)


class _StoredArrays(UserDict[str, Array]):
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def data(self) -> dict[str, Array]:  # type: ignore[override]
        if not self._path.exists():
            return {}
        with np.load(self._path, allow_pickle=False) as archive:
            return dict(archive)
