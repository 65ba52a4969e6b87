"""The fixed parameters of `spatial`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpatialParameters:
    """Tuned on `lounge` and `chime-real` built with `--room surrey_C --seed 1`, and on the demo's voices."""

    # Source positions.
    segments_per_position: int = 4  # at least
    position_loading: float = 1e-3
    min_position_evidence: float = 0.15  # nats per bin
    channel_gains: tuple[float, ...] = (1, 0.5, 0.7, 1.4, 2)
    # Segmentation.
    min_segment_steps: int = 14
    smoothing_bins: int = 33
    smooth_fraction_removed: float = 0.8
    boundary_cost: float = 2.2
    # The local Gaussian model.
    noise_source_count: int = 2
    noise_basis_size: int = 6
    noise_floor: float = 1e-4  # of each bin's mean power
    initial_loading: float = 0.05
    loading: float = 5e-4  # below `position_loading`, so that noise can come from the target's position too
    initial_target_activation: float = 0.05
    degrees_of_freedom: float = 2.0  # of the Student's t likelihood, whose tails absorb the NMF's modelling error
    final_degrees_of_freedom: float = 20.0
    target_overrelaxation: float = 1.3
    noise_overrelaxation: float = 1.2
    schedule: tuple[tuple[float, float], ...] = ((1 / 6, 0.6), (1 / 2, 0.2), (1, 0.2))  # of the bins and iterations
    mask_prior_weights: tuple[float, float] = (0.8, 0.3)  # at an unknown and at an enrolled position
    noise_weight: float = 0.7  # the network is trained on noisy speech, not on a Wiener filter's artefacts
    min_level: float = 0.9  # of the network's first estimate
    max_level_correction: float = 3.0
    first_estimate_weight: float = 0.4  # in the output, at an unknown position
    clean_residual: float = 0.01  # of the target's power; if the network removes less, the speech is clean
    # Three or more microphones.
    array_fft_sizes: tuple[int, ...] = (1024, 2048, 4096)
    array_chunk_samples: int = 128_000
    array_overlap_samples: int = 16_000
    array_loading: float = 1e-4


SPATIAL = SpatialParameters()
