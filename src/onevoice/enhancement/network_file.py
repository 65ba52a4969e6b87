"""The network file: a network's arrays by stored name, in a versioned archive.

Format 2 adds the networks of `pretrained`. Those of `neural` are the same in formats 1 and 2.
"""

from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.enhancement.stage import Product
from onevoice.io.archive import load_archive, report_damage, save_archive, validate_arrays

NETWORK_FORMAT_VERSION = 2


def save_network(path: Path, network: Product) -> None:
    """Write the arrays of `network` to `path`."""
    save_archive(path, "network", NETWORK_FORMAT_VERSION, {}, network.arrays)


def load_network(path: Path, method: str | None = None) -> Product:
    """Read the network file at `path`, which must be one for `method` if that is set."""
    network = Product(**load_archive(path, "network", NETWORK_FORMAT_VERSION)[1])
    if method not in (None, actual := get_network_method(network)):
        raise InputError(f"{path}: is a network for {actual}, where one for {method} is needed")
    weights = {name: array for name, array in network.arrays.items() if name != "architecture"}
    with report_damage(path, "network"):
        validate_arrays(weights, {name: " ".join(map(str, array.shape)) for name, array in weights.items()})
    return network


def get_network_method(network: Product) -> str:
    """Return the method that `network` was trained for."""
    return "pretrained" if "architecture" in network.arrays else "neural"
