"""The speaker model of `spatial`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rms, subsample_evenly
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.chunking import split_segments
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.enhancement.spatial.positions import SourcePosition, estimate_source_positions
from onevoice.enhancement.stage import Product, stage
from onevoice.models.nmf import fit_nmf_basis

LGM_FFT_SIZES = (4096, 2048)
SEGMENT_SAMPLES = 3 * SAMPLE_RATE  # the speaker is assumed to be stationary for this long
MAX_SEGMENTS = 160
MAX_NMF_FRAMES = 2000
BAND_EDGES_HZ = (60, 150, 250, 3400, 4200, 5200, 6500, 8000)
EMPTY_BAND_RATIO = 1e-4


@section("voice")
class SpatialEnrolmentSettings(Settings):
    """The speaker model of `spatial`."""

    atoms: int = setting(64, "Spectra in the speaker's NMF basis. Little speech gives fewer.", ge=1, le=512)
    seats: int = setting(3, "The maximum number of enrolled source positions.", ge=1, le=16)


@dataclass(frozen=True)
class SpatialSpeakerModel:
    positions: Sequence[SourcePosition]
    nmf_bases: Sequence[Array]  # (basis size, bins) for each of `LGM_FFT_SIZES`

    @classmethod
    def from_product(cls, product: Product) -> Self:
        """Read the model from the stored arrays in `product`."""
        positions = [SourcePosition(*pair) for pair in zip(product["covariances"], product["responses"], strict=True)]
        return cls(positions, [_cover_empty_bands(product[f"atoms_{size}"]) for size in LGM_FFT_SIZES])


def _cover_empty_bands(basis: Array) -> Array:
    """Add a flat spectrum to `basis` for each band that the enrolment lacks, as telephone speech does."""
    mean, frequency_hz = basis.mean(axis=0), np.linspace(0, SAMPLE_RATE / 2, basis.shape[1])
    bands = [(low <= frequency_hz) & (frequency_hz <= high) for low, high in pairwise(BAND_EDGES_HZ)]
    empty = [(band + 1e-3) * mean.mean() for band in bands if np.median(mean[band]) < EMPTY_BAND_RATIO * mean.mean()]
    return np.vstack([basis, *empty], dtype=np.float32)


@stage("speaker", name="voice")
def train_spatial_speaker_model(enrolment: Sequence[Array], settings: SpatialEnrolmentSettings) -> Product:
    """Estimate the speaker's source positions and NMF bases.

    Args:
        enrolment: Segments, each of shape (channels, samples).
        settings: The model's sizes.

    Returns:
        The arrays that `SpatialSpeakerModel.from_product` reads.
    """
    speech = [normalize_rms(x) for x in subsample_evenly(split_segments(enrolment, SEGMENT_SAMPLES), MAX_SEGMENTS)]
    positions = estimate_source_positions(speech, settings.seats)
    arrays = {}
    for size in LGM_FFT_SIZES:
        powers = np.concatenate([compute_power(compute_stft(x, size, size // 2)).mean(axis=0) for x in speech])
        arrays[f"atoms_{size}"] = fit_nmf_basis(subsample_evenly(powers, MAX_NMF_FRAMES), settings.atoms)
    covariances = np.array([position.covariance for position in positions], np.float32)
    return Product(covariances=covariances, responses=np.array([x.response for x in positions], np.float32), **arrays)
