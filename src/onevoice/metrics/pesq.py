"""Perceptual evaluation of speech quality (ITU-T P.862), from the `pesq` package."""

import math

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.dsp.resampling import resample_audio
from onevoice.metrics.registry import metric

NARROW_BAND_RATE = 8000
MAX_PESQ_SECONDS = 60  # the reference code has room for 50 utterances, and overruns its buffers beyond that


@metric(name="pesq", title="PESQ", extra="pesq")
def compute_pesq(estimate: Array, reference: Array, rate: int) -> float:
    """Return narrow-band PESQ at a `rate` of 8 kHz, and otherwise wide-band. Without speech it is NaN."""
    import pesq

    if len(reference) > MAX_PESQ_SECONDS * rate or not (estimate.any() and reference.any()):
        return math.nan
    new_rate, mode = (NARROW_BAND_RATE, "nb") if rate <= NARROW_BAND_RATE else (SAMPLE_RATE, "wb")
    try:
        return float(pesq.pesq(new_rate, *(resample_audio(x, rate, new_rate) for x in (reference, estimate)), mode))
    except (pesq.NoUtterancesError, pesq.BufferTooShortError):
        return math.nan
