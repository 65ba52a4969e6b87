"""Speaker embeddings from the shipped network, on ONNX Runtime."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from onevoice.core.arrays import Array, normalize_rows
from onevoice.dsp.stft import compute_stft
from onevoice.enhancement.network_file import load_network
from onevoice.enhancement.onnx_graph import Graph
from onevoice.enhancement.pretrained.architecture import BIN_COUNT, FFT_SIZE, HOP_LENGTH

EMBEDDING_NETWORK = Path(__file__).with_name("network.npz")


def compute_embedding(segments: Iterable[Array]) -> Array:
    """Return the unit-length mean embedding of `segments`, each a few seconds of shape (samples,)."""
    return compute_mean_embedding(map(compute_amplitudes, segments))


def compute_amplitudes(audio: Array) -> Array:
    """Return the network's input, shape (frames, BIN_COUNT), for `audio`, shape (samples,)."""
    return abs(compute_stft(audio, FFT_SIZE, HOP_LENGTH)[:, :BIN_COUNT])


def compute_mean_embedding(spectra: Iterable[Array]) -> Array:
    """Return the unit-length mean of the embeddings of `spectra`, weighted by their frame counts."""
    return normalize_rows(np.sum([len(each) * embed_spectra(each) for each in spectra], axis=0))


def embed_spectra(amplitudes: Array) -> Array:
    """Return the unit-length embedding of `amplitudes`, shape (frames, BIN_COUNT), which may be in any order."""
    return _load_graph()((amplitudes / (amplitudes.max() or 1))[None].astype(np.float32))[0][0]


@cache
def _load_graph() -> Graph:
    return Graph(load_network(EMBEDDING_NETWORK), "model")
