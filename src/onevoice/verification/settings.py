"""The settings of a verifier. The defaults of the paper's systems are those of Ming et al. (2007)."""

from typing import Literal, get_args

from onevoice.core.settings import Settings, section, setting

System = Literal["bsln-cln", "bsln-mul", "uc", "fusion"]
TrainingNoise = Literal["narrow", "wide", "mixed"]
VERIFIER_SYSTEMS: tuple[System, ...] = get_args(System)
TRAINING_NOISES: tuple[TrainingNoise, ...] = get_args(TrainingNoise)


@section("verifier")
class VerifierSettings(Settings):
    """Pass-phrase verification. Apart from `system` and `seed`, these shape the paper's three systems only."""

    system: System = setting("fusion", "The paper's bsln-cln, bsln-mul or uc, or fusion, the most accurate.")
    training_noise: TrainingNoise = setting("narrow", "Added for bsln-mul and uc: narrow, wide or mixed (both).")
    cutoff_hz: float = setting(800.0, "Where narrow-band noise is 3 dB down.", ge=100, le=8000)
    lowest_snr_db: float = setting(4.0, "The SNR of the noisiest training condition.", ge=-10, le=40)
    highest_snr_db: float = setting(20.0, "The highest SNR with added noise.", ge=-10, le=40)
    snr_step_db: float = setting(2.0, "The step between training conditions.", ge=1, le=50)
    states: int = setting(8, "States in the model of one speaker's phrase.", ge=1, le=24)
    gaussians: int = setting(2, "Gaussians in each of those states, for each condition.", ge=1, le=8)
    background_states: int = setting(3, "States for what precedes and follows a phrase, shared by all.", ge=1, le=8)
    background_gaussians: int = setting(16, "Gaussians in each of those, for each condition.", ge=1, le=64)
    variance_floor: float = setting(0.3, "The minimum variance, as a fraction of that of all frames.", ge=0.01, le=1)
    seed: int = setting(0, "Seeds the training noise.", ge=0)

    def __post_init__(self) -> None:
        if self.lowest_snr_db > self.highest_snr_db:
            raise ValueError("lowest_snr_db must not exceed highest_snr_db")

    @property
    def threshold(self) -> float | None:
        """The default threshold. The scores of the paper's systems shift with the noise, so they have none."""
        return 0.0 if self.system == "fusion" else None

    @property
    def uses_training_noise(self) -> bool:
        return self.system in ("bsln-mul", "uc")
