"""The fixed parameters of `neural`'s inference."""

from dataclasses import dataclass

from onevoice.core.arrays import SAMPLE_RATE


@dataclass(frozen=True)
class NeuralParameters:
    """Tuned on `lounge` and `chime-real` built with `--room surrey_C --seed 1`."""

    # Relative transfer functions.
    max_rtfs: int = 5
    segments_per_rtf: int = 5  # at least
    clustering_iterations: int = 6
    # The MVDR beamformer.
    loading: float = 3e-4  # of the noise power
    smoothing_passes: int = 2
    # Change points.
    min_segment_seconds: int = 1
    max_segment_seconds: int = 8
    boundary_cost: float = 3.0  # nats per bin
    # Chunks, in samples.
    beamformer_overlap: int = 3 * SAMPLE_RATE // 2
    network_chunk: int = 4 * SAMPLE_RATE
    network_overlap: int = SAMPLE_RATE // 4
    min_samples: int = SAMPLE_RATE // 8  # the network degrades shorter audio
    # The mono estimate takes over across this range of its level above the beamformed estimate.
    moved_range_db: tuple[float, float] = (2.5, 5.5)
    # Its gain rises from `min_moved_gain` to 1 across this range of its level relative to the mixture.
    moved_level_range_db: tuple[float, float] = (-10.0, -5.0)
    min_moved_gain: float = 0.4


NEURAL = NeuralParameters()
