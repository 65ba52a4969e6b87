"""The stored names and shapes of a verifier file's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from onevoice.core.arrays import Array
from onevoice.io.archive import validate_arrays
from onevoice.models.gmm import Gmm
from onevoice.verification.compensation import Baseline, StateGmms, UniversalCompensation
from onevoice.verification.fusion import Fusion
from onevoice.verification.supervectors import Supervectors
from onevoice.verification.templates import Templates

# For each class, each attribute's stored name, and its class or its shape in the notation of `validate_arrays`.
STORED_FIELDS: dict[type, dict[str, tuple[str, type | str]]] = {
    Gmm: {"weights": ("weights", "k"), "means": ("means", "k d"), "variances": ("variances", "k d")},
    StateGmms: {"weights": ("weights", "s c k"), "means": ("means", "s c k d"), "variances": ("variances", "s c k d")},
    **{
        cls: {
            "phrases": ("phrases", StateGmms),
            "background": ("background", StateGmms),
            "self_loops": ("stay", "models states"),
            "variance_floor": ("variance_floor", "40"),
        }
        for cls in (Baseline, UniversalCompensation)
    },
    Templates: {
        "whitening": ("whitening", "96 96"),
        "directions": ("directions", "states 96"),
        "self_loops": ("stay", "states"),
        "starts": ("starts", "cohort"),
    },
    Supervectors: {"ubm": ("background", Gmm), "directions": ("directions", "cohort size")},
    Fusion: {
        "templates": ("templates", Templates),
        "supervectors": ("supervectors", Supervectors),
        "compensation": ("compensation", UniversalCompensation),
        "speakers": ("speakers", "models"),
        "phrases": ("phrases", "models"),
        "embeddings": ("embeddings", "models 128"),
        "state_spectra": ("state_spectra", "states 16?"),
    },
}


def migrate_scorer(arrays: dict[str, Array]) -> None:
    """Convert the `arrays` of format 1 in place. Its `fusion` gets zero embeddings and no state spectra."""
    if "scorer.speakers" in arrays:
        arrays.setdefault("scorer.embeddings", np.zeros((len(arrays["scorer.speakers"]), 128), np.float32))
        arrays.setdefault("scorer.state_spectra", np.empty((0, 16), np.float32))


def serialize_scorer(value: Any, prefix: str = "scorer") -> dict[str, Array]:
    """Return the arrays of `value`, an instance of a class in `STORED_FIELDS`, by dotted stored name."""
    if type(value) not in STORED_FIELDS:
        return {prefix: value}
    parts = (
        serialize_scorer(getattr(value, x), f"{prefix}.{name}") for x, (name, _) in STORED_FIELDS[type(value)].items()
    )
    return {name: array for part in parts for name, array in part.items()}


def deserialize_scorer(cls: type, arrays: Mapping[str, Array], prefix: str = "scorer") -> Any:
    """Validate `arrays`, and rebuild the instance of `cls` that `serialize_scorer` stored in them."""
    stored = {attribute: (f"{prefix}.{name}", kind) for attribute, (name, kind) in STORED_FIELDS[cls].items()}
    validate_arrays(arrays, {name: kind for name, kind in stored.values() if isinstance(kind, str)})
    values = (
        arrays[name] if isinstance(x, str) else deserialize_scorer(x, arrays, name) for name, x in stored.values()
    )
    return cls(**dict(zip(stored, values, strict=True)))
