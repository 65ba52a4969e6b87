"""The settings of `onevoice train --method pretrained`."""

from onevoice.core.settings import Settings, section, setting

MAX_PRETRAINED_SPEECH_MINUTES = 6000  # a minute takes 1.92 MB on the training device
MAX_PRETRAINED_NOISE_MINUTES = 1200


@section("")
class PretrainingSettings(Settings):
    steps: int = setting(20_000, "The maximum number of batches.", ge=1, le=100_000_000)
    seed: int = setting(0, "Seeds the initial weights and every training example.", ge=0, lt=2**63)
    minutes: float | None = setting(None, "The maximum training time.", gt=0)
    batch_size: int | None = setting(None, "Examples of 4 s per batch: 64 on a GPU and 16 on a CPU.", ge=1, le=4096)
