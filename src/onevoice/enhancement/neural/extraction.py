"""Inference: the front end and the network, over a recording."""

import numpy as np
import torch

from onevoice.core.arrays import TINY, Array, compute_rms
from onevoice.core.errors import InputError
from onevoice.dsp.chunking import crossfade_chunks
from onevoice.dsp.stft import compute_istft, compute_stft
from onevoice.enhancement.neural.beamformer import (
    FFT_SIZE,
    HOP_LENGTH,
    compute_beamformer_outputs,
    compute_mono_outputs,
    select_rtf,
)
from onevoice.enhancement.neural.model import Extractor, apply_filter, get_stored_name
from onevoice.enhancement.neural.parameters import NEURAL
from onevoice.enhancement.neural.segmentation import detect_change_points, plan_segment_chunks
from onevoice.enhancement.neural.steering import MAX_SEGMENT_SAMPLES, add_swapped_rtfs
from onevoice.enhancement.stage import Product
from onevoice.enhancement.training.device import limit_torch_threads


@limit_torch_threads()
def extract_target(mixture: Array, speaker_features: Product, network: Product) -> Array:
    """Return the target at each channel of `mixture`, shape (channels, samples)."""
    level = compute_rms(mixture)
    if not level or mixture.shape[-1] < NEURAL.min_samples:
        return mixture
    model, audio = network.derive_once(_load_model), mixture / np.float32(level)
    edges = [0, *detect_change_points(audio), audio.shape[-1]]

    def run_network(outputs: Array) -> Array:
        chunks = plan_segment_chunks(edges, NEURAL.network_chunk, NEURAL.network_overlap)
        return crossfade_chunks(chunks, lambda chunk: _filter_chunk(model, speaker_features, outputs[..., chunk]))

    def run_beamformer(chunk: slice) -> Array:
        rtf = select_rtf(audio[:, chunk], mono[:, chunk], speaker_features.derive_once(_list_rtfs))
        return compute_beamformer_outputs(audio[:, chunk], rtf)

    mono = run_network(compute_mono_outputs(audio[:1]))
    if len(audio) == 1:
        return level * mono
    target, (steered_gain, mono_gain) = audio, (0.0, 1.0)
    if len(speaker_features["seats"]):
        chunks = plan_segment_chunks(edges, MAX_SEGMENT_SAMPLES, NEURAL.beamformer_overlap)
        target = run_network(crossfade_chunks(chunks, run_beamformer))
        steered_gain, mono_gain = compute_blend_gains(audio[0], mono[0], target[0])
    if mono_gain:
        target = steered_gain * target + mono_gain * np.vstack([mono, run_network(compute_mono_outputs(audio[1:]))])
    return level * target


def compute_blend_gains(mixture: Array, mono: Array, steered: Array) -> tuple[float, float]:
    """Return the gains of the `steered` and the `mono` estimate of the target in `mixture`, all (samples,).

    Speech from no enrolled position is the speaker after a move, or a similar interferer. The lower its level, the more
    likely the latter, so it is attenuated, but never removed.
    """
    mixture_db, mono_db, steered_db = (20 * np.log10(compute_rms(audio) + TINY) for audio in (mixture, mono, steered))
    moved = float(np.interp(mono_db - steered_db, NEURAL.moved_range_db, (0, 1)))
    gain = float(np.interp(mono_db - mixture_db, NEURAL.moved_level_range_db, (NEURAL.min_moved_gain, 1)))
    return 1 - moved, moved * gain


@torch.inference_mode()
def _filter_chunk(model: Extractor, speaker_features: Product, outputs: Array) -> Array:
    """The target is equal in all outputs, so the filter that is estimated for the first channel serves both."""
    spectra = torch.from_numpy(compute_stft(outputs, FFT_SIZE, HOP_LENGTH))
    coefficients = model(spectra[:1], *(torch.tensor(speaker_features[name])[None] for name in ("spectrum", "pitch")))
    return compute_istft(apply_filter(coefficients, spectra).numpy(), FFT_SIZE, HOP_LENGTH, outputs.shape[-1])


def _load_model(network: Product) -> Extractor:
    with torch.random.fork_rng(devices=[]):
        model = Extractor().eval()
    shapes = {get_stored_name(name): tuple(weight.shape) for name, weight in model.state_dict().items()}
    if shapes != {name: array.shape for name, array in network.arrays.items()}:
        raise InputError("the network's weights do not fit this release; make it again with 'onevoice train'")
    model.load_state_dict({name: torch.tensor(network[get_stored_name(name)]) for name in model.state_dict()})
    return model


def _list_rtfs(speaker_features: Product) -> Array:
    return add_swapped_rtfs(speaker_features["seats"])
