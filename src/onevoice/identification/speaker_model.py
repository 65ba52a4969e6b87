"""The speaker model for identification: a vector quantization (VQ) codebook of log mel spectra, and a position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rms, subsample_evenly
from onevoice.dsp.chunking import split_segments
from onevoice.dsp.covariance import compute_covariance, compute_stokes_vector
from onevoice.dsp.mel import get_mel_filters
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.enhancement.embedding.network import compute_embedding
from onevoice.enhancement.stage import Product, stage
from onevoice.identification.parameters import IDENTIFICATION
from onevoice.models.kmeans import cluster_kmeans, compute_label_means

FFT_SIZE, HOP_LENGTH, BAND_COUNT = 1024, 256, 64
CODEBOOK_SIZE = 128  # equal for all speakers, so that a longer enrolment has no advantage
IDENTIFICATION_SEGMENT_SECONDS = 3


@dataclass(frozen=True)
class VqSpeakerModel:
    codebook: Array  # (CODEBOOK_SIZE, BAND_COUNT), log band powers
    residual_covariance: Array  # (BAND_COUNT, BAND_COUNT), of frames around their codewords
    mean_spectrum: Array  # (BAND_COUNT,), band powers
    stokes_vector: Array  # (3, bins); zero after mono enrolment

    @classmethod
    def from_product(cls, product: Product) -> Self:
        """Read the model from the stored arrays in `product`."""
        return cls(product["codewords"], product["scatter"], product["spectrum"], product["seat"])


@stage("speaker", name="voiceprint")
def train_vq_speaker_model(enrolment: Sequence[Array]) -> Product:
    """Fit the codebook to an evenly spaced subset of at most four minutes.

    Args:
        enrolment: Segments, each of shape (channels, samples).

    Returns:
        The arrays that `VqSpeakerModel.from_product` reads, and the speaker `embedding`.
    """
    segments = split_segments(enrolment, IDENTIFICATION_SEGMENT_SECONDS * SAMPLE_RATE)
    segments = subsample_evenly(segments, IDENTIFICATION.max_segments)
    bands, covariance = [], np.zeros((4, FFT_SIZE // 2 + 1), np.float32)
    for spectra in map(compute_normalized_spectra, segments):
        bands.append(to_mel_bands(compute_power(spectra).mean(axis=0)))
        if len(spectra) == 2:
            covariance += compute_covariance(spectra).sum(axis=1)
    powers = np.concatenate(bands)
    frames = np.log(powers + IDENTIFICATION.power_floor)
    size = int(np.clip(len(frames) // IDENTIFICATION.frames_per_codeword, 1, CODEBOOK_SIZE))
    labels = cluster_kmeans(frames - IDENTIFICATION.level_discount * frames.mean(axis=1, keepdims=True), size)
    codebook = compute_label_means(frames, labels, labels.max() + 1)
    residuals = frames - codebook[labels]
    return Product(
        codewords=np.resize(codebook, (CODEBOOK_SIZE, BAND_COUNT)),
        scatter=residuals.T @ residuals / len(frames),
        spectrum=powers.mean(axis=0),
        seat=compute_stokes_vector(covariance),
        embedding=compute_embedding(segment[0] for segment in segments),
    )


def compute_normalized_spectra(audio: Array) -> Array:
    """Return the STFT, shape (channels, frames, bins), of `audio` at unit RMS."""
    return compute_stft(normalize_rms(audio), FFT_SIZE, HOP_LENGTH, "hann")


def to_mel_bands(powers: Array) -> Array:
    """Convert `powers`, shape (frames, bins), to shape (frames, BAND_COUNT)."""
    return powers @ get_mel_filters(FFT_SIZE, BAND_COUNT, 60.0, 7800.0)


def count_occupied_bands(spectrum: Array) -> int:
    """Count the bands of `spectrum` below its empty ones, without the two partly empty bands at that edge."""
    count = int(np.flatnonzero(spectrum >= IDENTIFICATION.empty_band_ratio * spectrum.max())[-1]) + 1
    return count if count == BAND_COUNT else max(count - 2, 1)
