"""Splitting audio into chunks, and joining processed chunks with cross-fades."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from onevoice.core.arrays import Array, fit_length


def split_segments(recordings: Iterable[Array], max_samples: int) -> list[Array]:
    """Split each of `recordings`, shape (..., samples), into equal segments of at most `max_samples`."""
    return [x for audio in recordings for x in np.array_split(audio, -(-audio.shape[-1] // max_samples), axis=-1)]


def find_nonzero_spans(audio: Array, min_gap: int) -> list[list[int]]:
    """Return the start and stop of each span of `audio`, shape (channels, samples), between `min_gap` zeros or more."""
    edges = np.flatnonzero(np.diff(audio.any(axis=0), prepend=False, append=False))
    gaps = edges[1:-1].reshape(-1, 2)
    long_gaps = gaps[gaps[:, 1] - gaps[:, 0] >= min_gap]
    return np.concatenate([edges[:1], long_gaps.ravel(), edges[-1:]]).reshape(-1, 2).tolist()


def plan_chunks(start: int, stop: int, max_samples: int, overlap: int) -> list[slice]:
    """Cover `start` to `stop` with the fewest equal slices of at most `max_samples` that overlap by `overlap`."""
    count = max(-(-(stop - start - overlap) // (max_samples - overlap)), 1)
    length = -(-(stop - start + (count - 1) * overlap) // count)
    return [slice(offset, offset + length) for offset in np.linspace(start, stop - length, count).astype(int)]


def split_stream(blocks: Iterable[Array], size: int, overlap: int) -> Iterator[tuple[int, Array]]:
    """Regroup a stream of blocks into overlapping chunks.

    Args:
        blocks: Consecutive audio, each of shape (channels, samples).
        size: The chunk length in samples. The last chunk is shorter, but longer than `overlap` unless it is the first.
        overlap: The number of samples that consecutive chunks share.

    Yields:
        Each chunk's start sample, and the chunk.
    """
    start, buffer, length = 0, list[Array](), 0
    for block in blocks:
        buffer.append(block)
        length += block.shape[1]
        while length > size:
            joined = np.hstack(buffer)
            buffer = [joined[:, size - overlap :].copy()]
            yield start, joined[:, :size]
            start, length = start + size - overlap, length - size + overlap
    if buffer:
        yield start, np.hstack(buffer)


def crossfade_stream(chunks: Iterable[tuple[int, Array]]) -> Iterator[Array]:
    """Join chunks with a linear cross-fade over each overlap, and zeros in each gap.

    Args:
        chunks: Each chunk's start sample and its audio, shape (..., samples). Starts and ends must ascend.

    Yields:
        Consecutive blocks of the joined audio, from sample 0 to the end of the last chunk.
    """
    position, pending = 0, None
    for start, chunk in chunks:
        previous = chunk[..., :0] if pending is None else pending
        if start > position:
            yield fit_length(previous, start - position)
        tail = previous[..., start - position :]
        position, pending, overlap = start, np.array(chunk, np.float32), tail.shape[-1]
        fade_in = (np.arange(overlap, dtype=np.float32) + 0.5) / max(overlap, 1)
        pending[..., :overlap] = tail + fade_in * (pending[..., :overlap] - tail)
    if pending is not None:
        yield pending


def crossfade_chunks(slices: Iterable[slice], process: Callable[[slice], Array]) -> Array:
    """Join `process(chunk)`, shape (..., samples), for each of `slices`, as `crossfade_stream` does."""
    return np.concatenate(list(crossfade_stream((chunk.start, process(chunk)) for chunk in slices)), axis=-1)
