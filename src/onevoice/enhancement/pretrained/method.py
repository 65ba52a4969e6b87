"""The `pretrained` method's stage."""

from functools import lru_cache
from pathlib import Path

from onevoice.core.arrays import Array
from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.network_file import load_network
from onevoice.enhancement.onnx_graph import Graph
from onevoice.enhancement.pretrained.runtime import TargetExtractor
from onevoice.enhancement.stage import Product, stage
from onevoice.io.archive import report_damage
from onevoice.io.files import PathLike, get_stat_signature

SHIPPED_NETWORK = Path(__file__).with_name("network.npz")


@section("pretrained")
class PretrainedSettings(Settings):
    """The network of `pretrained`, which is also the mask estimator of `spatial`."""

    network: str | None = setting(None, "A file from 'onevoice train --method pretrained'. With none, the shipped one.")


@stage("utterance", name="pretrained", is_method=True)
def extract_with_pretrained(mixture: Array, exemplars: Product, settings: PretrainedSettings) -> Array:
    """Run the network.

    Args:
        mixture: Shape (channels, samples).
        exemplars: The output of `select_exemplars`.
        settings: Names the network.

    Returns:
        The target at each channel, shape (channels, samples). The filter is estimated from the first channel.
    """
    return create_extractor(exemplars, settings).extract_target(mixture)


def create_extractor(exemplars: Product, settings: PretrainedSettings) -> TargetExtractor:
    """Return the network that `settings` names, conditioned on `exemplars`. Both steps are memoized."""
    path = get_network_path(settings.network)
    return exemplars.derive_once(_condition_network, path, get_stat_signature(path) if path.exists() else "")


def get_network_path(network: PathLike | None) -> Path:
    """Return the path `network`, or that of the shipped network."""
    return Path(network or SHIPPED_NETWORK)


def _condition_network(exemplars: Product, path: Path, signature: str) -> TargetExtractor:
    return TargetExtractor(*_load_graphs(path, signature), exemplars["spectra"], exemplars.arrays.get("embeddings"))


@lru_cache(maxsize=2)
def _load_graphs(path: Path, signature: str) -> tuple[Graph, Graph]:
    network = load_network(path, "pretrained")
    with report_damage(path, "network"):
        return Graph(network, "encoder"), Graph(network, "separator")
