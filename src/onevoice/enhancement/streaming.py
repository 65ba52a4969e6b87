"""Block-wise enhancement of a recording of any length and sample rate, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import cast

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, compute_rms, fit_length
from onevoice.core.parallel import map_in_threads
from onevoice.dsp.channels import apply_channel_signs, detect_channel_signs, remove_dc_offset
from onevoice.dsp.chunking import crossfade_stream, split_stream
from onevoice.dsp.masking import apply_common_mask
from onevoice.dsp.resampling import resample_audio
from onevoice.dsp.stft import compute_power, compute_stft

BLOCK_SECONDS = 30
HIGH_RATE_BLOCK_SECONDS = 20  # above 16 kHz, where a block takes more memory
OVERLAP_SECONDS = 2
MAX_THREADED_SAMPLE_RATE = 96_000  # over all channels; above it, two blocks at once need too much memory
FFT_SIZE, HOP_LENGTH = 512, 128
HIGH_BAND_REFERENCE_BINS = slice(FFT_SIZE // 4, FFT_SIZE // 2 * 15 // 16)  # 4 to 7.5 kHz


Selector = Callable[[Array], list[int]]


def enhance_stream(
    blocks: Iterable[Array],
    rate: int,
    method: Callable[[Array], Array],
    stereo: bool,
    select: Selector | None = None,
    thread_count: int | None = None,
    energies: Counter[int] | None = None,
) -> Iterator[Array]:
    """Apply a method to overlapping blocks, and cross-fade the results.

    Args:
        blocks: Consecutive audio, each of shape (channels, samples).
        rate: Their sample rate in Hz.
        method: Maps a 16 kHz recording, shape (channels, samples), to the target estimate.
        stereo: Return the target at both channels.
        select: Maps a 16 kHz block to the indices of the channels to use, the reference first. Defaults to all.
        thread_count: The maximum number of blocks that are processed at once.
        energies: Receives, for each channel index, the energy of the estimate in the blocks that used it.

    Returns:
        Consecutive blocks of the estimate at `rate`, shape (channels, samples), of the input's total length.
    """

    def enhance_chunk(chunk: tuple[int, Array]) -> tuple[int, Array, list[int]]:
        block = chunk[1]
        if rate != SAMPLE_RATE:  # a DC offset's steps at the block edges would ring in the resampler
            block[:] = remove_dc_offset(block)  # in place, since the thread pool holds on to the chunk
        low_band, used = resample_audio(block, rate, SAMPLE_RATE), list(range(len(block)))
        if select and len(block) > 1 and low_band.size:
            used = select(low_band)
        if used == list(range(len(block))):
            return chunk[0], _enhance_block(block[:2], low_band, rate, method, stereo), used
        target = _enhance_block(block[used[:2]], low_band[used], rate, method, stereo)
        if stereo and len(used) == 1:  # the other output has the speaker at the gain that its channel has them at
            other = int(used[0] == 0)
            gain = block[other] @ target[0] / (target[0] @ target[0] + TINY)
            return chunk[0], np.vstack([target, np.clip(gain, -1, 1) * target])[np.argsort([used[0], other])], used
        return chunk[0], target[np.argsort(used[: len(target)])], used

    def iterate_estimates() -> Iterator[tuple[int, Array]]:
        block_seconds = HIGH_RATE_BLOCK_SECONDS if rate > SAMPLE_RATE else BLOCK_SECONDS
        chunks = split_stream(blocks, block_seconds * rate, OVERLAP_SECONDS * rate)
        for start, target, used in map_in_threads(enhance_chunk, chunks, thread_count):
            if energies is not None:
                energies.update(dict.fromkeys(used, cast(int, compute_rms(target) ** 2 * target.size)))
            yield start, target

    return crossfade_stream(iterate_estimates())


def _enhance_block(block: Array, low_band: Array, rate: int, method: Callable[[Array], Array], stereo: bool) -> Array:
    if not low_band.size:
        return block[: 2 if stereo else 1]
    return restore_rate(block, low_band[:2], np.atleast_2d(method(low_band))[: 2 if stereo else 1], rate, stereo)


def restore_rate(block: Array, low_band: Array, target: Array, rate: int, stereo: bool = False) -> Array:
    """Convert a method's output to the recording's sample rate, with the band above 8 kHz under the method's gain.

    Args:
        block: The recording, shape (one or two channels, samples).
        low_band: The same at 16 kHz.
        target: The method's output, shape (channels, samples), at 16 kHz.
        rate: The sample rate of `block`, in Hz.
        stereo: Return the target at each channel of `block`.

    Returns:
        Shape (channels, samples), of the length of `block`.
    """
    if rate == SAMPLE_RATE and not stereo:
        return target

    centered = remove_dc_offset(low_band)
    signs = detect_channel_signs(centered)
    mixture = apply_channel_signs(centered, signs)
    if stereo and len(target) < len(mixture):
        target = apply_common_mask(mixture, target[0])
    target, length = target[: len(mixture)], block.shape[1]
    if rate > SAMPLE_RATE:
        # The high band is the block minus its low band. Subtracting that at 16 kHz saves one resampling.
        gain = _estimate_high_band_gain(mixture[: len(target)], target)
        correction = target - _interpolate_gain(gain, SAMPLE_RATE, target.shape[1]) * mixture[: len(target)]
        target = block = apply_channel_signs(block, signs)[: len(target)]  # rebinding `block` frees the original
        target *= _interpolate_gain(gain, rate, length)
        target += fit_length(resample_audio(correction, SAMPLE_RATE, rate), length)
    else:
        target = fit_length(resample_audio(target, SAMPLE_RATE, rate), length)
    if not stereo:
        return target
    # Invert the channel preprocessing: restore reversed, duplicate and dead channels.
    return target * (signs if len(mixture) == 2 else centered @ mixture[0] / (mixture[0] @ mixture[0] + TINY))[:, None]


def _estimate_high_band_gain(mixture: Array, target: Array) -> Array:
    """Return each frame's amplitude gain from `mixture` to `target` in `HIGH_BAND_REFERENCE_BINS`."""
    spectra = (compute_stft(audio, FFT_SIZE, HOP_LENGTH)[..., HIGH_BAND_REFERENCE_BINS] for audio in (mixture, target))
    mixture_power, target_power = (compute_power(each).sum(axis=(0, 2)) + TINY for each in spectra)
    return np.sqrt(np.minimum(target_power / mixture_power, 1))


def _interpolate_gain(frame_gains: Array, rate: int, length: int) -> Array:
    centers = np.arange(len(frame_gains)) * (HOP_LENGTH * rate / SAMPLE_RATE)
    seconds = (np.arange(start, min(start + rate, length)) for start in range(0, length, rate))
    return np.concatenate([np.interp(samples, centers, frame_gains).astype(np.float32) for samples in seconds])
