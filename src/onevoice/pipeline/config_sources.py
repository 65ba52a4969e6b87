"""The sources of a configuration: a YAML file, then the overrides from the command line."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from onevoice.core.errors import InputError
from onevoice.core.settings import parse_list

RawConfig = dict[str, Any]
PATH_SETTINGS = {"verification": ("enrolment", "trials"), "pretrained": ("network",)}
COMMAND_CONFIG_KEY = "onevoice_run"  # the Snakemake config entry in which `onevoice run` passes its configuration


class _TextConstructor(SafeConstructor):
    """Keeps a scalar as text unless it is a number in its usual form. A setting converts text to its own type."""

    def construct_number(self, node: Any) -> int | float | str:
        for number_type in (int, float):
            with suppress(ValueError):
                if str(number := number_type(node.value)) == node.value:
                    return number
        return node.value


for _tag in ("int", "float", "timestamp"):
    _TextConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _TextConstructor.construct_number)


def parse_yaml(text: str | bytes) -> Any:
    """Parse `text` as YAML 1.2, in which a duplicate key is an error.

    >>> parse_yaml("[010, 1.10, 10, 1.5, no, true, null]")
    ['010', '1.10', 10, 1.5, 'no', True, None]
    """
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _TextConstructor
    return parser.load(text)


def format_yaml(value: Any, is_inline: bool = False) -> str:
    """Return `value` as YAML, with its keys in their own order, on one line if `is_inline`."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width, writer.representer.sort_base_mapping_type_on_output = (
        is_inline,
        1000,
        False,
    )
    writer.dump(json.loads(json.dumps(value, default=str)), text)
    return text.getvalue()


def read_config(path: Path) -> RawConfig:
    """Read the configuration file at `path`. Its relative paths are resolved against its directory."""
    try:
        config = parse_yaml(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read this configuration ({error.strerror})") from error
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), str(getattr(error, "problem", None) or error)
        location = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{location}: is not valid YAML ({' '.join(problem.split())})") from error
    if not isinstance(config, dict | None):
        raise InputError(f"{path}: must hold lines of 'name: value', like the file that 'onevoice init' writes")
    return resolve_relative_paths(config or {}, path.parent)


def read_default_config(*directories: Path) -> RawConfig:
    """Read the first `config.yaml` in `directories`. Without one, the configuration is empty."""
    return next((read_config(x / "config.yaml") for x in directories if (x / "config.yaml").exists()), {})


def parse_assignment(text: str) -> RawConfig:
    """Parse `text` of the form `SECTION.KEY=VALUE`, with the value in YAML."""
    name, separator, value = text.partition("=")
    if not separator:
        raise InputError(f"--set {text}: write it as SECTION.KEY=VALUE, like mdp.gain_floor_db=-20")
    try:
        return {name.strip(): parse_yaml(value)}
    except YAMLError as error:
        raise InputError(f"--set {text}: the value is not valid YAML") from error


def merge_configs(*configs: Mapping[str, Any]) -> RawConfig:
    """Merge `configs` recursively. A later one takes precedence."""
    merged: RawConfig = {}
    for name, value in chain.from_iterable(config.items() for config in configs):
        both_are_mappings = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
        merged[name] = merge_configs(merged[name], value) if both_are_mappings else value
    return merged


def flatten_config(config: Mapping[str, Any]) -> RawConfig:
    """Return the nested values of `config` by dotted name.

    >>> flatten_config({"mdp": {"gain_floor_db": -20}, "gmm.components": 64})
    {'mdp.gain_floor_db': -20, 'gmm.components': 64}
    """
    flat: RawConfig = {}
    for name, value in config.items():
        nested = flatten_config(value).items() if isinstance(value, Mapping) else None
        flat |= {str(name): value} if nested is None else {f"{name}.{key}": item for key, item in nested}
    return flat


def resolve_relative_paths(config: Mapping[str, Any], directory: Path) -> RawConfig:
    """Return `config` with its dotted names nested, and its paths made absolute against `directory`."""

    def to_absolute(path: Any) -> Any:
        is_path = path and not isinstance(path, Mapping | list)
        return str((directory / Path(str(path)).expanduser()).resolve()) if is_path else path

    result = merge_configs(*(_expand_dotted_name(str(name), value) for name, value in config.items()))
    if "corpus" in result:
        result["corpus"] = to_absolute(result["corpus"])
    if result.get("plugins"):
        result["plugins"] = [to_absolute(path) for path in parse_list(result["plugins"])]
    if isinstance(systems := result.get("systems"), Mapping):
        result["systems"] = {name: to_absolute(path) for name, path in systems.items()}
    model = result["wer"].get("model") if isinstance(result.get("wer"), Mapping) else None
    if isinstance(model, str) and Path(to_absolute(model) or "/-").is_dir():  # otherwise it is an id on the hub
        result["wer"] = {**result["wer"], "model": to_absolute(model)}
    for section, keys in PATH_SETTINGS.items():
        if isinstance(values := result.get(section), Mapping):
            result[section] = {key: to_absolute(x) if key in keys else x for key, x in values.items()}
    return result


def _expand_dotted_name(name: str, value: Any) -> RawConfig:
    head, dot, rest = name.partition(".")
    return {head: _expand_dotted_name(rest, value) if dot else value}
