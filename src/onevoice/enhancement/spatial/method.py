"""The `spatial` method's stage."""

from onevoice.core.arrays import Array
from onevoice.core.settings import Settings, section, setting
from onevoice.enhancement.pretrained.method import PretrainedSettings, create_extractor
from onevoice.enhancement.spatial.beamformer import extract_from_array
from onevoice.enhancement.spatial.segmentation import find_segments
from onevoice.enhancement.spatial.separation import separate_segments
from onevoice.enhancement.spatial.speaker_model import SpatialSpeakerModel
from onevoice.enhancement.stage import Product, stage

MIN_SAMPLES = 4096  # one window of the spatial model


@section("spatial")
class SpatialSettings(Settings):
    """The local Gaussian model of `spatial`, whose noise sources are estimated from the recording."""

    iterations: int = setting(20, "Updates of each segment's model. More cost time and gain little.", ge=1, le=200)
    scene_seconds: float = setting(6.0, "The maximum length of a segment with one noise model.", ge=2, le=30)


@stage("utterance", name="spatial", is_method=True, speaker_model="voice")
def extract_spatially(
    microphones: Array,
    pretrained: Product,
    exemplars: Product,
    speaker_model: Product,
    settings: SpatialSettings,
    network: PretrainedSettings,
) -> Array:
    """Filter spatially under the network's mask, and run the network again on the result.

    Args:
        microphones: Shape (channels, samples).
        pretrained: The network's estimate at the first channel.
        exemplars: The output of `select_exemplars`.
        speaker_model: The arrays of a `SpatialSpeakerModel`.
        settings: The iteration count and the segment length.
        network: Names the network.

    Returns:
        The target at the first channel or at the first two, shape (channels, samples).
    """
    estimate, length = pretrained.audio, microphones.shape[-1]
    if (
        len(microphones) == 1
        or length < MIN_SAMPLES
        or not (segments := find_segments(microphones[:2], settings.scene_seconds))
    ):
        return estimate[None]
    extract_target = create_extractor(exemplars, network).extract_target
    if len(microphones) > 2:
        return extract_from_array(microphones, estimate, extract_target)
    model = speaker_model.derive_once(SpatialSpeakerModel.from_product)
    return separate_segments(microphones, estimate, segments, model, extract_target, settings.iterations)
