"""Template scoring: an HMM per cohort model, with cosine emissions.

Frames are whitened by their within-state covariance over utterances and augmented copies (WCCN). A state is a unit
vector, and a frame scores its squared cosine to it. So a frame that noise has masked adds nothing to the score, where
under a Gaussian it would subtract without bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from onevoice.core.arrays import TINY, Array, normalize_rows
from onevoice.models.hmm import compute_viterbi_scores, decode_viterbi, estimate_self_loops
from onevoice.models.kmeans import compute_label_means
from onevoice.verification.cohort import CohortModel
from onevoice.verification.parameters import FUSION

HMMS_PER_BATCH = 32


class Alignment(NamedTuple):
    scores: Array  # (frames, states)
    path: Array  # (frames,), by Viterbi
    durations: Array  # (states,), their means in frames


@dataclass(frozen=True)
class Templates:
    whitening: Array  # (coefficients, coefficients)
    directions: Array  # (states of all HMMs, coefficients)
    self_loops: Array  # (states of all HMMs,)
    starts: Array  # (cohort + 1,), the first state of each HMM

    @classmethod
    def from_hmms(cls, whitening: Array, hmms: Sequence[tuple[Array, Array]]) -> Self:
        """Concatenate `hmms`, the outputs of `estimate_template`. All share one background state."""
        starts = np.cumsum([0, *(len(self_loops) for _, self_loops in hmms)])
        directions, self_loops = (np.concatenate(arrays).astype(np.float32) for arrays in zip(*hmms, strict=True))
        background = np.concatenate([starts[:-1], starts[1:] - 1])
        directions[background] = directions[background].mean(axis=0)
        return cls(whitening, normalize_rows(directions), self_loops, starts)

    def whiten_features(self, features: Array) -> Array:
        """Return `features`, shape (frames, coefficients), whitened and of unit norm."""
        return normalize_rows(features @ self.whitening)

    def score_models(self, frames: Array, model_count: int) -> Array:
        """Return the per-frame Viterbi score of whitened `frames` for the first `model_count` models, at least 0."""
        scores = []
        for first in range(0, model_count, HMMS_PER_BATCH):
            starts = self.starts[first : min(first + HMMS_PER_BATCH, model_count) + 1]
            states = slice(starts[0], starts[-1])
            emissions = FUSION.emission_scale * self._score_states(frames, states)
            scores.append(compute_viterbi_scores(emissions, self.self_loops[states], starts - starts[0]))
        return np.maximum(np.concatenate(scores) / (FUSION.emission_scale * len(frames)), 0)

    def align_frames(self, frames: Array, model_index: int) -> Alignment:
        """Align whitened `frames` with a model."""
        states = self.get_states(model_index)
        scores, self_loops = self._score_states(frames, states), self.self_loops[states]
        return Alignment(scores, decode_viterbi(FUSION.emission_scale * scores, self_loops)[1], 1 / (1 - self_loops))

    def get_states(self, model_index: int) -> slice:
        """Return the rows of a model's states."""
        return slice(self.starts[model_index], self.starts[model_index + 1])

    def compute_phrase_features(
        self, frames: Array, amplitudes: Array, alignment: Alignment, cohort: Array
    ) -> list[float]:
        """Measure whether an utterance holds the whole phrase of a model.

        Args:
            frames: Whitened features, shape (frames, coefficients).
            amplitudes: Each frame's, shape (frames,).
            alignment: With the claimed model.
            cohort: The indices of the other models of its phrase.

        Returns:
            `_compute_order_match`; and the logarithms of the score of the loud frames, of the duration of the most
            shortened third of the phrase, and of the score of its best third against the cohort's.
        """
        scores, path, durations = alignment
        aligned = scores[np.arange(len(path)), path]
        cosines = np.einsum("tc,mtc->mt", frames, self.directions[self.starts[cohort, None] + path])

        def sum_thirds(per_state: Array) -> Array:
            return np.convolve(per_state[1:-1], np.ones(max((len(durations) - 2) // 3, 1)), "valid") + 0.01

        occupancy, own, others = (
            np.bincount(path, x, len(durations)) for x in (None, aligned, np.square(np.maximum(cosines, 0)).mean(0))
        )
        return [
            self._compute_order_match(scores, path, durations),
            np.log(aligned @ amplitudes / (amplitudes.sum() + TINY) + 1e-3),
            np.log(np.min(sum_thirds(np.minimum(occupancy, durations)) / sum_thirds(durations))),
            np.log(np.max(sum_thirds(own) / sum_thirds(others))),
        ]

    @staticmethod
    def _compute_order_match(scores: Array, path: Array, durations: Array) -> float:
        """Return about 1 if the output of `align_frames` is that of the whole phrase in order, and otherwise less.

        It is the score along the Viterbi path over that of the same states in any order, which normalizes for the
        speaker and the noise: that of the utterance times that of its worse half. A weak or short half lowers it.
        """
        time = np.arange(len(path))
        # Frames far beyond a state's duration are scored as background, which fits a pause but not a sustained sound.
        max_durations = FUSION.max_duration_ratio * durations[path] + FUSION.duration_margin_frames
        aligned, free = (
            scores[time, np.where(time - np.searchsorted(path, path) > max_durations, 0, path)],
            scores.max(1),
        )
        halves = np.array_split(np.arange(1, len(durations) - 1), 2)

        def sum_halves(per_state: Array) -> Array:
            return np.array([per_state[half].sum() + TINY for half in halves])

        occupancy, aligned_sums, free_sums = (np.bincount(path, x, len(durations)) for x in (None, aligned, free))
        order = aligned.sum() / (free.sum() + TINY) * np.min(sum_halves(aligned_sums) / sum_halves(free_sums))
        strengths = sum_halves(aligned_sums / np.maximum(occupancy / durations, 1)) / sum_halves(durations)
        coverage = np.min(sum_halves(np.minimum(occupancy, durations)) / sum_halves(durations))
        return float(order * (coverage * strengths.min() / strengths.max()) ** FUSION.completeness_exponent)

    def _score_states(self, frames: Array, states: slice) -> Array:
        cosines = frames @ self.directions[states].T
        return np.square(np.maximum(cosines, 0, out=cosines), out=cosines)


def fit_whitening(models: Sequence[CohortModel]) -> Array:
    """Return the transform, shape (coefficients, coefficients), that whitens the within-state scatter of `models`."""
    scatters = []
    for model in models:
        features, path = np.concatenate(model.utterances, axis=1), np.concatenate(model.paths)
        residuals = features - compute_label_means(features.mean(axis=0), path, model.state_count + 2)[path]
        speech = residuals[:, (path > 0) & (path <= model.state_count)].reshape(-1, features.shape[-1])
        scatters.append(speech.T @ speech)
    variances, axes = np.linalg.eigh(np.sum(scatters, axis=0, dtype=np.float64))
    return (axes * np.sqrt(variances[-1] / (variances + 1e-6 * variances[-1]))).astype(np.float32)


def estimate_template(model: CohortModel, whitening: Array) -> tuple[Array, Array]:
    """Return the state directions of `model`, shape (states, coefficients), and its self-loop probabilities."""
    frames = normalize_rows(np.concatenate(model.utterances, axis=1) @ whitening).mean(axis=0)
    directions = compute_label_means(frames, np.concatenate(model.paths), model.state_count + 2)
    return directions, estimate_self_loops(model.paths, model.state_count)
