"""Lookup of stages by name: the built-in ones, and those of plug-in files."""

import importlib.util
from collections.abc import Iterable

from onevoice.core.errors import InputError, describe_unknown_name
from onevoice.core.settings import Settings
from onevoice.enhancement.stage import SOURCE_SCOPES, STAGE_REGISTRY, Stage

# The names are stored in users' files and results. Methods are in the order of the result tables.
BUILT_IN_STAGES = {
    "noisy": "enhancement.noisy",
    "seat": "enhancement.postfilter.enrolment_tdoa",
    "align": "enhancement.postfilter.align",
    "beamformer": "enhancement.postfilter.beamformer",
    "wiener": "enhancement.postfilter.wiener",
    "noise": "enhancement.postfilter.noise",
    "stsa": "enhancement.postfilter.stsa",
    "lsa": "enhancement.postfilter.lsa",
    "gmm": "enhancement.postfilter.gmm",
    "mdp": "enhancement.postfilter.mdp",
    "exemplars": "enhancement.pretrained.exemplars",
    "pretrained": "enhancement.pretrained.method",
    "voice": "enhancement.spatial.speaker_model",
    "spatial": "enhancement.spatial.method",
    "profile": "enhancement.neural.speaker_features",
    "network": "enhancement.neural.network",
    "neural": "enhancement.neural.method",
    "voiceprint": "identification.speaker_model",
}


def find_stage(name: str) -> Stage:
    """Return the stage `name`, importing only its own module."""
    if name not in STAGE_REGISTRY and name in BUILT_IN_STAGES:
        importlib.import_module(f"onevoice.{BUILT_IN_STAGES[name]}")
    if name not in STAGE_REGISTRY:
        raise InputError(describe_unknown_name("stage", name, BUILT_IN_STAGES | STAGE_REGISTRY))
    return STAGE_REGISTRY[name]


def find_method(name: str) -> Stage:
    """Return the stage `name`, which must be a method."""
    if (name in STAGE_REGISTRY or name in BUILT_IN_STAGES) and find_stage(name).is_method:
        return find_stage(name)
    methods = [stage.name for stage in resolve_stages().values() if stage.is_method]
    raise InputError(describe_unknown_name("method", name, methods))


def resolve_stages(names: Iterable[str] | None = None) -> dict[str, Stage]:
    """Return the stages in `names`, or all stages, with their upstream stages, in topological order."""
    ordered: dict[str, Stage] = {}

    def add_stage(name: str, dependants: tuple[str, ...]) -> None:
        if name in dependants:
            raise InputError(f"the stages form a cycle: {' -> '.join((*dependants, name))}")
        if name not in ordered and name not in SOURCE_SCOPES:
            for upstream in find_stage(name).inputs.values():
                add_stage(upstream, (*dependants, name))
            ordered[name] = find_stage(name)

    for name in [*BUILT_IN_STAGES, *STAGE_REGISTRY] if names is None else names:
        add_stage(name, ())
    return ordered


def create_default_settings(stages: Iterable[Stage]) -> dict[str, Settings]:
    """Return the default settings of `stages`, by section name."""
    return {cls.section: cls() for stage in stages for cls in stage.sections.values()}
