"""The `neural` method's stage."""

from onevoice.core.arrays import Array
from onevoice.enhancement.stage import Product, stage


@stage("utterance", name="neural", is_method=True, extra="neural", speaker_features="profile")
def extract_with_network(mixture: Array, speaker_features: Product, network: Product) -> Array:
    """Run the beamformer and the network.

    Args:
        mixture: Shape (channels, samples).
        speaker_features: The output of `compute_speaker_features`.
        network: The weights.

    Returns:
        The target at each channel, shape (channels, samples).
    """
    from onevoice.enhancement.neural.extraction import extract_target  # imports PyTorch

    return extract_target(mixture, speaker_features, network)
