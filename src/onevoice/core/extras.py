"""Optional dependencies."""

from importlib.util import find_spec

from onevoice.core.errors import InputError

EXTRA_MODULES = {
    "neural": "torch",
    "asr": "pocketsphinx",
    "pesq": "pesq",
    "wer": "transformers",
    "slurm": "snakemake_executor_plugin_slurm",
}


def has_extra(extra: str) -> bool:
    """Return whether the package's `extra` is installed."""
    return find_spec(EXTRA_MODULES[extra]) is not None


def require_extra(extra: str) -> None:
    """Raise `InputError` unless the package's `extra` is installed."""
    if not has_extra(extra):
        raise InputError(f"this needs the '{extra}' extra; in a clone of onevoice, run: pip install '.[{extra}]'")
