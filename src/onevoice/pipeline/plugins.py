"""Loading of plug-in files, which register stages and metrics."""

import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.enhancement.registry import resolve_stages
from onevoice.enhancement.stage import SOURCE_SCOPES, STAGE_REGISTRY, Stage
from onevoice.metrics.registry import list_metrics
from onevoice.metrics.specs import METRICS, MetricSpec
from onevoice.pipeline.plan import compute_digest


def load_plugin(path: Path) -> None:
    """Execute the Python file at `path`. It may import modules from its directory."""
    spec = importlib.util.spec_from_file_location(f"onevoice_plugin_{path.stem}_{compute_digest(str(path))}", path)
    if spec is None or not path.is_file():
        raise InputError(f"{path}: no such Python file")
    if spec.name in sys.modules:
        return
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True  # the bytecode cache misses an edit that keeps the size, within the same second
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    resolve_stages()  # registers the built-in ones
    owners = dict(_list_owners()) | dict.fromkeys(SOURCE_SCOPES, inspect.getfile(Stage))
    owners |= dict.fromkeys(METRICS, inspect.getfile(MetricSpec))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: failed to load ({type(error).__name__}: {error})") from error
    for name, file in _list_owners():
        if owners.setdefault(name, file) != file:
            raise InputError(f"{path}: the name '{name}' is taken by {owners[name]}; rename the function")


def get_source_file(function: Callable[..., object]) -> Path:
    """Return the file that defines `function`."""
    return Path(inspect.getfile(inspect.unwrap(function)))


def _list_owners() -> list[tuple[str, str]]:
    functions = [(x.name, x.function) for x in STAGE_REGISTRY.values()] + [
        (x.name, x.function) for x in list_metrics().values()
    ]
    return [(name, str(get_source_file(function))) for name, function in functions]
