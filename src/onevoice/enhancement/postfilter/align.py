"""Time alignment of the channels (section 3.1)."""

from typing import Literal

import numpy as np

from onevoice.core.arrays import Array
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.tdoa import TDOA_LAGS, compute_gcc_phat, remove_delay
from onevoice.enhancement.stage import Product, stage


@section("align")
class AlignSettings(Settings):
    """Channel alignment by GCC-PHAT (section 3.1)."""

    search: Literal["enrolled", "unrestricted"] = setting(
        "enrolled",
        "Search for the TDOA near the speaker's enrolled one, or everywhere. The paper's search is unrestricted, "
        "which at low SNR often finds the noise instead.",
    )
    radius_samples: float = setting(1.0, "The search radius around the enrolled TDOA.", ge=0, le=100)


@stage("utterance", name="align", enrolment_tdoa="seat")
def align_channels(mixture: Array, enrolment_tdoa: Product, settings: AlignSettings) -> Product:
    """Shift the right channel onto the left.

    Args:
        mixture: Shape (channels, samples). A single channel is duplicated.
        enrolment_tdoa: The centre of the restricted search.
        settings: The search range.

    Returns:
        Audio, shape (2, samples), and the right channel's `delay` (tau) in samples.
    """
    if len(mixture) == 1:
        return Product(lambda: mixture[[0, 0]], delay=np.array(0.0))
    correlation = compute_gcc_phat(mixture)
    if settings.search == "enrolled":  # a NaN delay excludes no lag
        correlation[np.abs(TDOA_LAGS - enrolment_tdoa["delay"]) > settings.radius_samples] = -np.inf
    delay = TDOA_LAGS[correlation.argmax()]
    return Product(lambda: np.stack([mixture[0], remove_delay(mixture[1], delay)]), delay=np.array(delay))
