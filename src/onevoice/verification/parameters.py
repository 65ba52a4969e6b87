"""The fixed parameters of the `fusion` verifier."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FusionParameters:
    """Tuned on `phrases`, built with `--room surrey_C --seed 1`.

    Pairs are for the templates and the supervectors.
    """

    # The cohort.
    speeds: tuple[float, ...] = (1.0, 0.86, 0.93, 1.07, 1.15)
    copy_counts: tuple[int, ...] = (12, 4, 4, 4, 4)  # of each utterance at each speed, the clean one included
    impostor_log_speed: float = 0.1  # beyond it, the claimed speaker's own speech counts as an impostor's
    margin_frames: int = 15  # kept on both sides of a phrase
    frames_per_state: float = 4.5
    alignment_mfccs: int = 20  # few, so that pitch does not affect the alignment
    sampled_models: int = 60  # that the whitening and the UBM are trained on
    # Templates.
    emission_scale: float = 100.0  # of a perfect frame, against the log transition probabilities
    completeness_exponent: float = 0.2
    max_duration_ratio: float = 2.5  # of a state's mean duration, plus `duration_margin_frames`
    duration_margin_frames: int = 10
    # The phrase check.
    phrase_margin_scale: float = 0.05  # so that the speaker's failed phrases still rank above most impostors
    # Supervectors.
    ubm_size: int = 128
    ubm_frames: int = 30_000
    supervector_mfccs: int = 36  # higher ones degrade a diagonal GMM
    relevance_factor: float = 4.0
    ridge: float = 5.0
    max_examples: int = 4800  # the regression is cubic in them
    # T-normalization. A small cohort's variance is shrunk towards a prior and towards that of the other phrases.
    score_weights: tuple[float, float] = (0.7, 0.3)
    prior_template_std: float = 0.38  # of the cohort's mean
    prior_supervector_std: float = 0.028
    prior_degrees_of_freedom: float = 5
    other_phrase_scales: tuple[float, float] = (2.2, 1.5)  # other phrases' scores vary this much less
    other_phrase_weight: float = 0.15  # degrees of freedom per model
    own_cohort_offset: float = 1.7  # a speed-perturbed copy of the claimed speaker scores higher than an impostor
    # The speaker embedding.
    embedding_weight: float = 8.0
    embedding_threshold: float = 0.53  # a cosine
    # Universal compensation.
    uc_snr_step_db: float = 4.0  # six conditions for the paper's ten, which dominate the scoring time
    uc_threshold: float = 0.5  # nats per frame above the mean of the phrase's models
    uc_min_score: float = -20.0  # for an utterance that is too short for any path


@dataclass(frozen=True)
class Calibration:
    """What tools/calibrate_verifier.py fits."""

    threshold: float  # of the speaker's score
    phrase_bias: float
    phrase_weights: tuple[float, ...]  # of `Evidence.phrase_features`


FUSION = FusionParameters()
CALIBRATION = Calibration(
    3.6,
    -12.04,
    (
        *(16.68, -2.91, 2.45, -0.31, 0.19),
        *(3.74, -2.21, 2.4, -3.31, 1.02, -0.89, -0.95, 1.73, -2.54, -1.49, -2.21, 0.11, -1.72),
    ),
)
FORMAT_1_CALIBRATION = Calibration(3.6, -10.6, (14.85, -1.74, 2.85, -0.75, 0.3))  # without the state spectra
