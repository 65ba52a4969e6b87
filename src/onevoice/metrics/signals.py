"""Signals that the metrics read in chunks, so that their memory does not grow with the duration."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from onevoice.core.arrays import Array

CHUNK_SAMPLES = 128 * 7680  # a multiple of the hops of BSS Eval and of the segmental SNR


@dataclass(frozen=True)
class LazySignal:
    """A signal of `length` samples. `read` returns the samples of a slice."""

    length: int
    read: Callable[[slice], Array]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, samples: slice) -> Array:
        return self.read(slice(*samples.indices(self.length)[:2]))


Signal = Array | LazySignal


def iterate_chunks(signal: Signal, overlap: int = 0) -> Iterator[Array]:
    """Yield `signal` in chunks that start `CHUNK_SAMPLES` apart, each with `overlap` samples of the next."""
    return (signal[start : start + CHUNK_SAMPLES + overlap] for start in range(0, len(signal), CHUNK_SAMPLES))


def transform_signals(function: Callable[..., Array], *signals: Signal) -> Signal:
    """Apply the elementwise `function` to `signals`, lazily if they are longer than one chunk."""
    result = LazySignal(len(signals[0]), lambda samples: function(*(signal[samples] for signal in signals)))
    return result if len(result) > CHUNK_SAMPLES else result[:]


def compute_energy(signal: Signal) -> float:
    """Return the sum of the squares of `signal`."""
    return sum(float(x @ x) for x in (chunk.astype(np.float64, copy=False) for chunk in iterate_chunks(signal)))


def is_constant(signal: Signal) -> bool:
    """Return whether all samples of `signal` are equal, as in digital silence with or without a DC offset."""
    return not any(np.ptp(chunk) for chunk in iterate_chunks(signal, overlap=1))


def subtract_mean(signal: Signal) -> Signal:
    """Return `signal` without its DC offset."""
    mean = sum(float(chunk.sum(dtype=np.float64)) for chunk in iterate_chunks(signal)) / len(signal)
    return transform_signals(lambda samples: samples - mean, signal)


def spool_signal(blocks: Iterable[Array], file: Any) -> LazySignal:
    """Write `blocks`, shape (samples,), to the empty binary `file`, and return the signal that reads them from it."""

    def read_samples(samples: slice) -> Array:
        file.seek(4 * samples.start)
        return np.frombuffer(file.read(4 * max(samples.stop - samples.start, 0)), np.float32)

    return LazySignal(sum(file.write(block.astype(np.float32).tobytes()) for block in blocks) // 4, read_samples)
