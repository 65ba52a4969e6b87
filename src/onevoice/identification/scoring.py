"""Scoring of speakers' VQ codebooks, with uncertainty decoding.

The recording is split into speech and noise under several mask hypotheses: one for each enrolled position, and one from
level alone, for a mono recording or a speaker who has moved. Under each, a frame `x` of log band powers is compared
with every codeword `c` by

    d = (x - c)' (W + E + U)^-1 (x - c)

`W` is the speakers' mean residual covariance, `E` allows for another level and microphone, and the diagonal `U` grows
with each band's noise. The frames' log posteriors are averaged, weighted by their fraction of speech.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import scipy.linalg

from onevoice.core.arrays import TINY, Array, compute_log_sum_exp
from onevoice.core.parallel import map_in_threads
from onevoice.dsp.stft import compute_power
from onevoice.identification.parameters import IDENTIFICATION
from onevoice.identification.spatial_masks import estimate_spatial_masks, merge_similar_positions
from onevoice.identification.speaker_model import (
    CODEBOOK_SIZE,
    VqSpeakerModel,
    compute_normalized_spectra,
    count_occupied_bands,
    to_mel_bands,
)


def compute_mean_log_posteriors(excerpts: Iterable[Array], models: Sequence[VqSpeakerModel]) -> Array:
    """Score speakers on a recording.

    Args:
        excerpts: A few seconds each, shape (channels, samples).
        models: The enrolled speakers.

    Returns:
        Shape (speakers,).
    """
    positions = merge_similar_positions([model.stokes_vector for model in models if model.stokes_vector.any()])
    total, total_weight = np.zeros(len(models)), TINY

    def score_excerpt(excerpt: Array) -> list[tuple[float, Array, Array]]:
        hypotheses = _generate_mask_hypotheses(compute_normalized_spectra(excerpt), positions)
        return [(weight, *_score_frames(speech, noise, models)) for weight, speech, noise in hypotheses]

    for weight, frame_log_posteriors, frame_weights in chain.from_iterable(map_in_threads(score_excerpt, excerpts)):
        total += weight * frame_weights @ frame_log_posteriors
        total_weight += weight * float(frame_weights.sum())
    return total / total_weight


def _generate_mask_hypotheses(spectra: Array, positions: Sequence[Array]) -> Iterator[tuple[float, Array, Array]]:
    """Yield each hypothesis's weight, and its band powers of speech and of noise."""
    powers = compute_power(spectra).mean(axis=0)
    for mask in estimate_spatial_masks(spectra, positions) if len(spectra) == 2 else ():
        yield 1.0, to_mel_bands(powers * np.square(mask)), to_mel_bands(powers * np.square(1 - mask))
    bands = to_mel_bands(powers) + TINY
    noise = IDENTIFICATION.noise_gain * np.percentile(bands, IDENTIFICATION.noise_percentile, axis=0).astype(np.float32)
    mask = bands / (bands + noise)
    yield IDENTIFICATION.level_hypothesis_weight, bands * np.square(mask), bands * np.square(1 - mask)


def _score_frames(speech: Array, noise: Array, models: Sequence[VqSpeakerModel]) -> tuple[Array, Array]:
    """Return each frame's log posteriors, shape (frames, speakers), and its weight."""
    tuned = IDENTIFICATION
    count = min(map(count_occupied_bands, [(speech + noise).mean(axis=0), *(x.mean_spectrum for x in models)]))
    codewords = np.concatenate([model.codebook[:, :count] for model in models])
    gain = np.mean([x.mean_spectrum[:count].sum() for x in models]) / (speech[:, :count].sum(axis=1).mean() + TINY)
    speech, noise = (
        gain * speech[:: tuned.frame_step, :count] + tuned.power_floor,
        gain * noise[:: tuned.frame_step, :count],
    )
    distance = np.subtract.outer(np.arange(count), np.arange(count)) / tuned.channel_correlation_bands
    channel = tuned.level_variance + tuned.channel_variance * np.exp(-0.5 * distance**2)
    shared = (np.mean([x.residual_covariance[:count, :count] for x in models], axis=0) + channel).astype(np.float32)
    uncertainties = tuned.min_variance + np.minimum(tuned.noise_variance * noise / speech, tuned.max_noise_variance)
    likelihoods = np.empty((len(speech), len(models)), np.float32)
    for index, (frame, uncertainty) in enumerate(zip(np.log(speech), uncertainties, strict=True)):
        root = np.linalg.cholesky(shared + np.diag(uncertainty))
        residuals = (codewords - frame) @ scipy.linalg.lapack.strtri(root, lower=True)[0].T
        distances = np.einsum("kb,kb->k", residuals, residuals).reshape(-1, CODEBOOK_SIZE)
        likelihoods[index] = compute_log_sum_exp(-tuned.student_exponent * np.log(distances + tuned.student_offset))
    posteriors = likelihoods - compute_log_sum_exp(likelihoods)[:, None]
    return np.logaddexp(posteriors, tuned.min_log_posterior), np.square((speech / (speech + noise)).mean(axis=1))
