"""Two-channel separation: the local Gaussian model's Wiener filter, followed by the network."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from onevoice.core.arrays import TINY, Array, compute_rms, fit_length
from onevoice.dsp.chunking import crossfade_stream
from onevoice.dsp.fft import find_fast_size
from onevoice.dsp.masking import apply_common_mask
from onevoice.dsp.stft import compute_istft
from onevoice.enhancement.spatial.localization import detect_source_position
from onevoice.enhancement.spatial.model import initialize_model
from onevoice.enhancement.spatial.observation import HOPS_PER_WINDOW, compute_observation
from onevoice.enhancement.spatial.parameters import SPATIAL
from onevoice.enhancement.spatial.positions import SourcePosition
from onevoice.enhancement.spatial.speaker_model import LGM_FFT_SIZES, SpatialSpeakerModel

ROTATION_MARGIN = 512  # samples on each side, into which the rotation spreads the segment


def separate_segments(
    mixture: Array,
    estimate: Array,
    segments: Sequence[slice],
    speaker: SpatialSpeakerModel,
    extract_target: Callable[[Array], Array],
    iterations: int,
) -> Array:
    """Refine the network's estimate. The network has the last word, so the voice decides who is kept.

    Args:
        mixture: Shape (2, samples).
        estimate: The network's estimate at the first channel, shape (samples,).
        segments: Slices in which the sources are stationary.
        speaker: The speaker model.
        extract_target: Runs the network on audio of shape (channels, samples).
        iterations: Updates of the model for each FFT size.

    Returns:
        The target image, shape (2, samples).
    """

    def join_segments(images: Iterable[Array]) -> Array:
        blocks = crossfade_stream((x.start, image) for x, image in zip(segments, images, strict=True))
        return fit_length(np.hstack(list(blocks)), mixture.shape[-1])

    first = apply_common_mask(mixture, estimate)
    positions = [
        detect_source_position(*_normalize_levels(mixture[:, x], first[:, x])[1:], speaker.positions) for x in segments
    ]

    def filter_segment(x: slice, position: SourcePosition | None) -> Array:
        """Average over the FFT sizes, whose errors differ."""
        pairs = zip(LGM_FFT_SIZES, speaker.nmf_bases, strict=True)
        images = [_filter_segment(mixture[:, x], first[:, x], position, *pair, iterations) for pair in pairs]
        # A position that fits only roughly attenuates the speaker, so the level is restored to near the network's.
        ratio = compute_rms(estimate[x]) / (compute_rms((image := np.mean(images, axis=0))[0]) + TINY)
        return image * np.float32(np.clip(SPATIAL.min_level * ratio, 1, SPATIAL.max_level_correction))

    image = extract_target(join_segments(map(filter_segment, segments, positions)))
    weights = (_compute_first_weight(mixture[0, x], estimate[x], y) for x, y in zip(segments, positions, strict=True))
    return join_segments(
        image[:, x] + weight * (first[:, x] - image[:, x]) for x, weight in zip(segments, weights, strict=True)
    )


def _filter_segment(
    mixture: Array, estimate: Array, position: SourcePosition | None, fft_size: int, basis: Array, iterations: int
) -> Array:
    """Fit the model under the mask of `estimate`, and return the target image, with some of the noise left in."""
    (level, mixture, estimate), length = _normalize_levels(mixture, estimate), mixture.shape[-1]
    if rotation := position and position.create_rotation(find_fast_size(length + 2 * ROTATION_MARGIN)):
        mixture, estimate = (
            rotation.apply_forward(np.pad(x, ((0, 0), (ROTATION_MARGIN, 0)))) for x in (mixture, estimate)
        )
    observation = compute_observation(mixture, estimate, fft_size)
    model = initialize_model(observation, basis, position.get_rotated_covariance(fft_size) if position else None)
    for bin_fraction, iteration_fraction in SPATIAL.schedule:
        model.fit_low_band(bin_fraction, math.ceil(iteration_fraction * iterations))
    image = compute_istft(
        model.filter_spectra(observation.spectra, SPATIAL.noise_weight),
        fft_size,
        fft_size // HOPS_PER_WINDOW,
        mixture.shape[-1],
    )
    return level * (rotation.apply_inverse(image)[:, ROTATION_MARGIN : ROTATION_MARGIN + length] if rotation else image)


def _normalize_levels(mixture: Array, estimate: Array) -> tuple[np.float32, Array, Array]:
    level = np.float32(compute_rms(mixture))
    return level, mixture / level, estimate / level


def _compute_first_weight(mixture: Array, estimate: Array, position: SourcePosition | None) -> float:
    """Return the weight of the network's first `estimate`. It is 1 for clean speech, in which the model finds noise."""
    clean_weight = (
        min(1, SPATIAL.clean_residual * (compute_rms(estimate) / (compute_rms(mixture - estimate) + TINY)) ** 2) ** 2
    )
    return max(clean_weight, 0 if position else SPATIAL.first_estimate_weight)
