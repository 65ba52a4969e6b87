"""The stage that trains the network of `neural`."""

from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.stage import Product, TrainingData, stage

MAX_SPEECH_MINUTES = 120  # of all speakers together; a minute takes 3.84 MB
MAX_NOISE_MINUTES = 60


@section("network")
class NetworkSettings(Settings):
    """The training of `neural`'s network."""

    steps: int = setting(5000, "Training batches. Time grows in proportion.", ge=1, le=10_000_000)
    seed: int = setting(0, "Seeds the initial weights and every training example.", ge=0, lt=2**63)


@stage("corpus", name="network", extra="neural")
def train_network(training: TrainingData, settings: NetworkSettings) -> Product:
    """Train on `training` for `settings.steps` batches, and return the weights by stored name."""
    from onevoice.enhancement.neural.training import train_weights  # imports PyTorch

    return Product(**train_weights(training, settings.steps, settings.seed))
