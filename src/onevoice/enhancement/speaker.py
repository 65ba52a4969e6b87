"""An enrolled speaker, and the speaker file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from onevoice.core.arrays import Array
from onevoice.core.lazy import LazyMap
from onevoice.core.parallel import map_in_threads
from onevoice.core.settings import Settings
from onevoice.enhancement.enrolment import measure_seconds
from onevoice.enhancement.executor import create_executor
from onevoice.enhancement.registry import create_default_settings, resolve_stages
from onevoice.enhancement.speaker_migration import SPECTRUM_SOURCES, migrate_speaker
from onevoice.enhancement.stage import Product
from onevoice.io.archive import load_archive, report_damage, save_archive, validate_arrays
from onevoice.io.files import PathLike, get_stat_signature

SPEAKER_FORMAT_VERSION = 2
# The stored name and shape of each built-in stage's arrays, in the notation of `validate_arrays`.
SPEAKER_ARRAYS = {
    "seat.delay": "?",
    "gmm.weights": "components",
    "gmm.means": "components bins",
    "gmm.variances": "components bins",
    "gmm.level_db": "",
    "voice.covariances": "positions 4 8193?",
    "voice.responses": "positions 2 16384?",
    "voice.atoms_4096": "long_basis_size 2049",
    "voice.atoms_2048": "short_basis_size 1025",
    "exemplars.spectra": "exemplar_count 256",
    "profile.seats": "steering_vectors 2 32769?",
    "profile.spectrum": "513",
    "profile.pitch": "24",
    "voiceprint.codewords": "128 64",
    "voiceprint.scatter": "64 64",
    "voiceprint.spectrum": "64",
    "voiceprint.seat": "3 513",
}
FORMAT_2_ARRAYS = {"voiceprint.embedding": "128", "exemplars.embeddings": "7 128"}  # validated where they are present


@dataclass(frozen=True)
class Speaker:
    """The models of one enrolled speaker.

    Attributes:
        name: What `identify` reports.
        models: The product of each speaker stage, by stage name.
        settings: The settings to use the models with, by section name and field name.
        speech_seconds: The duration of the enrolment speech.
    """

    name: str
    models: Mapping[str, Product] = field(repr=False)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    speech_seconds: float = 0.0

    def save(self, path: PathLike) -> None:
        """Write a speaker file to `path`, atomically."""
        arrays = {f"{name}.{key}": array for name, model in self.models.items() for key, array in model.arrays.items()}
        header = {"name": self.name, "settings": self.settings, "speech_seconds": self.speech_seconds}
        save_archive(Path(path), "speaker", SPEAKER_FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the speaker file at `path`."""
        header, arrays = load_archive(Path(path), "speaker", SPEAKER_FORMAT_VERSION)
        groups: dict[str, dict[str, Array]] = {}
        with report_damage(Path(path), "speaker"):
            _validate_stages(arrays)
            migrate_speaker(header, arrays)
            for stored_name, array in arrays.items():
                stage, _, key = stored_name.partition(".")
                groups.setdefault(stage, {})[key] = array
            models = {stage: Product(**group) for stage, group in groups.items()}
            return cls(header["name"], models, header["settings"], header["speech_seconds"])

    @classmethod
    def load_lazily(cls, path: Path, stage: str) -> Self:
        """Read only the model of `stage` from the speaker file at `path`. The others are read when one is used."""
        header, arrays = load_archive(path, "speaker", SPEAKER_FORMAT_VERSION, f"{stage}.")
        own = {name: array for name, array in arrays.items() if name.startswith(f"{stage}.")}
        if not own:
            return cls.load(path)
        with report_damage(path, "speaker"):
            _validate_stages(own)
            migrate_speaker(header, {})
            stages = {name.partition(".")[0] for name in arrays}
            stages |= {"exemplars"} if SPECTRUM_SOURCES.keys() & arrays.keys() else set()
            product = Product(**{name.partition(".")[2]: array for name, array in own.items()})
            models = LazyMap(
                lambda name: product if name == stage else load_speaker_once(path).models[name], {x: x for x in stages}
            )
            return cls(header["name"], models, header["settings"], header["speech_seconds"])

    def get_settings(self, method: str) -> dict[str, Settings]:
        """Return the settings of `method` and its upstream stages, by section name."""
        defaults = create_default_settings(resolve_stages([method]).values())
        return {name: replace(each, **self.settings.get(name, {})) for name, each in defaults.items()}


def _validate_stages(arrays: Mapping[str, Array]) -> None:
    stages = {name.partition(".")[0] for name in arrays}
    validate_arrays(arrays, {name: x for name, x in SPEAKER_ARRAYS.items() if name.partition(".")[0] in stages})
    validate_arrays(arrays, {name: x for name, x in FORMAT_2_ARRAYS.items() if name in arrays})


def load_speaker_once(path: Path) -> Speaker:
    """Return `Speaker.load(path)`, memoized for as long as the file is unchanged."""
    return _load_speaker(path, get_stat_signature(path))


@lru_cache(maxsize=4)
def _load_speaker(path: Path, signature: str) -> Speaker:
    return Speaker.load(path)


def train_speaker(
    name: str,
    enrolment: Sequence[Array],
    settings: Mapping[str, Settings] | None = None,
    stages: Iterable[str] | None = None,
) -> Speaker:
    """Run speaker stages.

    Args:
        name: The speaker's name.
        enrolment: Segments from `collect_speech`, each of shape (channels, samples).
        settings: By section name. Defaults are stored too, because a later release may change them.
        stages: Stage names, of which the speaker stages and those upstream of them run. Defaults to all.

    Returns:
        The speaker.
    """
    selected = {key: stage for key, stage in resolve_stages(stages).items() if stage.scope == "speaker"}
    sections = create_default_settings(selected.values()) | dict(settings or {})
    products = map_in_threads(create_executor({"enrolment": enrolment}, sections).get_value, selected)
    models = dict(zip(selected, products, strict=True))
    return Speaker(name, models, {key: asdict(each) for key, each in sections.items()}, measure_seconds(enrolment))
