"""Short-time objective intelligibility (Taal and others 2011), and its extended form (Jensen and Taal 2016)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array
from onevoice.dsp.chunking import split_stream
from onevoice.dsp.fft import compute_rfft
from onevoice.dsp.stft import add_overlapping_frames, compute_power
from onevoice.metrics.signals import CHUNK_SAMPLES, Signal, compute_energy, iterate_chunks

STOI_RATE = 10_000
FRAME_LENGTH, HOP_LENGTH, FFT_SIZE = 256, 128, 512
SEGMENT = 30  # N, frames over which envelopes are correlated
CHUNK_FRAMES = 4096
DYNAMIC_RANGE_DB = 40
CLIP = 1 + 10 ** (15 / 20)  # from beta, the -15 dB bound on the signal-to-distortion ratio
WINDOW = np.hanning(FRAME_LENGTH + 2)[1:-1].astype(np.float32)
BAND_EDGES = np.rint(150 * 2 ** ((np.arange(16) - 0.5) / 3) * FFT_SIZE / STOI_RATE).astype(int)  # 15 third-octaves


def compute_stoi(reference: Signal, estimates: Sequence[Signal], rate: int = SAMPLE_RATE) -> Array:
    """Compute STOI and ESTOI.

    Args:
        reference: The clean speech.
        estimates: Signals of the same length.
        rate: Their sample rate in Hz.

    Returns:
        Shape (estimates, 2). With under 0.4 s of speech in `reference`, the scores are NaN.
    """
    energy = np.concatenate([[], *(np.square(x).sum(axis=1) for x in _split_frames(_resample_chunks(reference, rate)))])
    is_active = energy > energy.max(initial=0) * 10 ** (-DYNAMIC_RANGE_DB / 10)
    if np.count_nonzero(is_active) <= SEGMENT:
        return np.full((len(estimates), 2), np.nan)
    clean, *processed = (_compute_envelopes(signal, rate, is_active) for signal in (reference, *estimates))
    sums, count = np.zeros((len(estimates), 2)), clean.shape[1] - SEGMENT + 1
    for start in range(0, count, CHUNK_FRAMES):
        expected = _split_segments(clean, start)
        norm, by_time = _compute_norm(expected), _standardize(expected)
        by_band = _standardize(by_time.swapaxes(0, 1))
        for row, envelopes in zip(sums, processed, strict=True):
            estimated = _split_segments(envelopes, start)
            clipped = np.minimum(estimated * (norm / _compute_norm(estimated)), CLIP * expected)  # equation 3
            row[0] += _correlate(clipped, by_time).mean(axis=0).sum()  # equations 5 and 6
            row[1] += _correlate(_standardize(estimated).swapaxes(0, 1), by_band).mean(axis=0).sum()
    return sums / count


def _resample_chunks(signal: Signal, rate: int) -> Iterator[Array]:
    """Yield `signal` at `STOI_RATE` and unit RMS."""
    scale, stream = (len(signal) / (compute_energy(signal) or 1)) ** 0.5, soxr.ResampleStream(rate, STOI_RATE, 1)
    for index, chunk in enumerate(iterate_chunks(signal), 1):
        yield stream.resample_chunk(
            (chunk * scale).astype(np.float32, copy=False), index * CHUNK_SAMPLES >= len(signal)
        )


def _split_frames(blocks: Iterable[Array]) -> Iterator[Array]:
    """Yield windowed frames, shape (frames, FRAME_LENGTH). As in the authors' code, none includes the last sample."""
    overlap = FRAME_LENGTH - HOP_LENGTH + 1
    for _, chunk in split_stream((x[None] for x in blocks), CHUNK_FRAMES * HOP_LENGTH + overlap, overlap):
        if chunk.shape[1] > FRAME_LENGTH:
            yield sliding_window_view(chunk[0, :-1], FRAME_LENGTH)[::HOP_LENGTH] * WINDOW


def _compute_envelopes(signal: Signal, rate: int, is_active: Array) -> Array:
    """Return the band envelopes, shape (bands, frames), of `signal` without its inactive frames (equation 1)."""

    def join_active_frames() -> Iterator[Array]:
        tail = np.zeros(HOP_LENGTH, np.float32)
        for index, frames in enumerate(_split_frames(_resample_chunks(signal, rate))):
            if len(active := frames[is_active[index * CHUNK_FRAMES :][: len(frames)]]):
                joined = add_overlapping_frames(active, HOP_LENGTH)
                joined[:HOP_LENGTH] += tail
                yield joined[:-HOP_LENGTH]
                tail = joined[-HOP_LENGTH:]
        yield tail

    powers = (compute_power(compute_rfft(frames, FFT_SIZE)) for frames in _split_frames(join_active_frames()))
    return np.sqrt(np.vstack([np.add.reduceat(power, BAND_EDGES, axis=1)[:, :-1] for power in powers]).T, order="C")


def _split_segments(envelopes: Array, start: int) -> Array:
    """Return up to `CHUNK_FRAMES` segments from frame `start`, shape (SEGMENT, bands, segments)."""
    chunk = envelopes[:, start : start + CHUNK_FRAMES + SEGMENT - 1]
    return sliding_window_view(chunk, SEGMENT, axis=1).transpose(2, 0, 1).copy()


def _standardize(values: Array) -> Array:
    centered = values - values.mean(axis=0)
    centered /= _compute_norm(centered)
    return centered


def _correlate(values: Array, standardized: Array) -> Array:
    """Return Pearson's correlation along the first axis. `values` is overwritten."""
    values -= values.mean(axis=0)
    return np.einsum("n...,n...->...", values, standardized) / _compute_norm(values)


def _compute_norm(values: Array) -> Array:
    return np.sqrt(np.einsum("n...,n...->...", values, values) + TINY)
