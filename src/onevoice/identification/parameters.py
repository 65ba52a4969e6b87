"""The fixed parameters of identification."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentificationParameters:
    """Tuned on `chime-real` built with `--room surrey_C --seed 1`. Variances are of natural logarithms of power."""

    # The speaker model.
    power_floor: float = 6e-3  # for speech at unit RMS, about 55 dB below its strongest band
    frames_per_codeword: int = 4  # at least
    level_discount: float = 0.7  # so that frames cluster more by spectral shape than by level
    empty_band_ratio: float = 1e-6  # of the strongest band; resampling or a codec has removed such a band
    max_segments: int = 80
    # Spatial masks.
    target_loading: float = 1e-3  # keeps the cACG density finite
    noise_loading: float = 1e-2
    noise_source_count: int = 2
    em_iterations: int = 5
    prior_window: tuple[int, int] = (3, 60)  # frames and bins over which a source's prior is averaged
    merge_distance: float = 0.2  # between Stokes vectors, below which one position serves for both
    max_positions: int = 3
    # The level-based mask, which takes any loud sound for speech and so has a low weight.
    noise_percentile: float = 20
    noise_gain: float = 2.0
    level_hypothesis_weight: float = 0.05
    # Scoring.
    frame_step: int = 2  # frames overlap by 75%
    level_variance: float = 0.3
    channel_variance: float = 0.3
    channel_correlation_bands: float = 16
    min_variance: float = 0.02
    noise_variance: float = 0.3  # of a band at 0 dB SNR
    max_noise_variance: float = 10.0
    student_exponent: float = 20.0  # a codeword's likelihood is `(distance + student_offset) ** -student_exponent`
    student_offset: float = 4.0
    min_log_posterior: float = -5.0  # so that no single frame can exclude a speaker
    # The speaker embedding, tuned on CHiME-1's talkers and on those held out of its training. Similarities are cosines.
    similarity_weight: float = 4.0  # in the ranking, against the codebooks' mean log posterior
    threshold: float = 0.46
    threshold_per_decade: float = 0.055
    cohort_weight: float = 0.5
    prior_cohort_mean: float = 0.25  # counts as one more speaker, so that a single one has a cohort
    duplicate_similarity: float = 0.85  # above it, two files hold the same person
    unordered_offset: float = 0.12
    extraction_margin: float = 0.04  # the extractor makes any voice more like the candidate's
    min_excerpt_power: float = 0.1  # after extraction, of the highest


IDENTIFICATION = IdentificationParameters()
