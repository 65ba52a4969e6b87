"""The network on audio of any length, with the speaker embedding's checks of what it removes and keeps."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, TINY, Array, compute_rms, fit_length, normalize_rms
from onevoice.dsp.chunking import crossfade_chunks, find_nonzero_spans, plan_chunks
from onevoice.dsp.stft import compute_istft, compute_power, compute_stft
from onevoice.enhancement.embedding.network import compute_amplitudes
from onevoice.enhancement.onnx_graph import Graph
from onevoice.enhancement.pretrained.architecture import ACTIVE_FRAME_RATIO, BIN_COUNT, FFT_SIZE, HOP_LENGTH
from onevoice.enhancement.pretrained.bandwidth import compute_matching_gains, extend_estimate, find_passband
from onevoice.enhancement.pretrained.recovery import find_lost_frames
from onevoice.enhancement.pretrained.turns import find_other_turns

CHUNK_SAMPLES = 6 * SAMPLE_RATE
OVERLAP_SAMPLES = SAMPLE_RATE // 2
MIN_SILENCE_SAMPLES = 14_336  # digital silence of this length separates chunks
# If the network keeps this fraction of a chunk's power, what it kept joins the enrolment, and it runs again. That
# restores the parts of nearly clean speech that differ from the enrolment.
ADAPTATION_RANGE = (0.6, 0.998)
MIN_ADAPTATION_FRAME_RATIO = 0.3
OTHER_TURN_GAIN = 0.05


class TargetExtractor:
    """A network, conditioned on a speaker.

    Args:
        encoder: The graph that encodes `spectra`.
        separator: The graph that estimates the mask.
        spectra: The speaker's amplitudes, shape (count, BIN_COUNT).
        embeddings: From `compute_variant_embeddings`. A speaker file of format 1 has none, and gets no checks.
    """

    def __init__(self, encoder: Graph, separator: Graph, spectra: Array, embeddings: Array | None) -> None:
        self._encoder, self._separator, self._passband = encoder, separator, find_passband(spectra)
        self._embeddings = embeddings
        self._spectra = self._limit_band(spectra[None].astype(np.float32))
        self._conditioning = encoder(self._spectra)
        self._mean_power = np.square(spectra).mean(axis=0)

    def extract_target(self, audio: Array) -> Array:
        """Estimate a filter from the first channel of `audio`, shape (channels, samples), and apply it to all."""
        spans = find_nonzero_spans(audio, MIN_SILENCE_SAMPLES)
        chunks = [chunk for start, stop in spans for chunk in plan_chunks(start, stop, CHUNK_SAMPLES, OVERLAP_SAMPLES)]
        if not chunks:
            return audio
        target = fit_length(crossfade_chunks(chunks, lambda x: self._filter_chunk(audio[:, x])), audio.shape[-1])
        if self._embeddings is None:
            return target
        level = np.float32(compute_rms(audio[0]) or 1)
        estimate, mixture = (self._limit_band(compute_amplitudes(x[0] / level)) for x in (target, audio))
        if not (is_other := find_other_turns(estimate, np.vecdot(mixture, mixture), self._embeddings)).any():
            return target
        gains = np.where(is_other, OTHER_TURN_GAIN, 1)
        return target * np.interp(np.arange(audio.shape[-1]) / HOP_LENGTH, range(len(gains)), gains).astype(np.float32)

    def _filter_chunk(self, audio: Array) -> Array:
        if not (level := np.float32(compute_rms(audio[0]))):
            return audio
        spectra = compute_stft(audio / level, FFT_SIZE, HOP_LENGTH)[..., :BIN_COUNT]
        inputs = self._limit_band(spectra)
        gains = compute_matching_gains(self._mean_power, compute_power(spectra[0]).mean(axis=0))
        estimate = self._run_separator(inputs, None if gains.min() == 1 else self._spectra * gains)
        if len(own := self._select_adaptation_spectra(inputs[0], estimate[0])):
            exemplars = np.hstack([normalize_rms(self._spectra * gains), normalize_rms(own[None])])
            estimate = self._run_separator(inputs, exemplars)
        return level * compute_istft(
            extend_estimate(spectra, estimate, self._passband), FFT_SIZE, HOP_LENGTH, audio.shape[-1]
        )

    def _limit_band(self, spectra: Array) -> Array:
        limited = np.zeros_like(spectra)
        limited[..., self._passband] = spectra[..., self._passband]
        return limited

    def _select_adaptation_spectra(self, mixture: Array, estimate: Array) -> Array:
        """Return the amplitudes that join the enrolment, if any. The arguments have shape (frames, BIN_COUNT)."""
        kept, observed = (compute_power(x).sum(axis=1) for x in (estimate, mixture))
        is_kept = kept > np.maximum(MIN_ADAPTATION_FRAME_RATIO * observed, ACTIVE_FRAME_RATIO * observed.mean())
        if self._embeddings is not None and (is_lost := find_lost_frames(mixture, estimate, self._embeddings)).any():
            return abs(mixture[is_lost | is_kept])
        is_nearly_clean = ADAPTATION_RANGE[0] < kept.sum() / (observed.sum() + TINY) < ADAPTATION_RANGE[1]
        return abs(estimate[is_kept & is_nearly_clean])

    def _run_separator(self, spectra: Array, exemplars: Array | None) -> Array:
        conditioning = self._conditioning if exemplars is None else self._encoder(exemplars)
        real, imaginary, _ = self._separator(spectra.real[None].copy(), spectra.imag[None].copy(), *conditioning)
        return real[0] + 1j * imaginary[0]
