"""The three systems of Ming, Hazen, Glass and Reynolds (2007): BSLN-Cln, BSLN-Mul and universal compensation (UC).

With states `s`, training conditions `l` and `U_M` as in `union`, a frame's score for a state and a trial's score are

    f_t(s) = sum_l max_M [ P(l|s) U_M(s, l) / sum_{s', l'} P(l'|s') U_M(s', l') ]
    score  = max over the claimed model's paths of (ln P(path) + sum_t ln f_t) / T

The denominator sums over the states of every enrolled model. BSLN-Mul fixes `M` at all streams, and BSLN-Cln also has
only the clean condition. `P(l|s)` is uniform, so it cancels.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from onevoice.augmentation.noise import add_noise, generate_low_pass_noise
from onevoice.core.arrays import TINY, Array, compute_log_sum_exp
from onevoice.models.gmm import Gmm
from onevoice.models.gmm_training import fit_gmm
from onevoice.models.hmm import align_utterances, decode_viterbi, estimate_self_loops, stack_emissions
from onevoice.models.kmeans import cluster_kmeans
from onevoice.verification.features import compute_subband_features, create_uniform_path
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.union import UnionModel, pool_gaussians

EM_ITERATIONS = 3
CHUNK_FRAMES = 256  # scored at once, which bounds the memory
MODELS_PER_BATCH = 8  # their states share the union model's vector lanes, which one model would not fill
UNDERFLOW = 1e-12  # a denominator this close to the union model's floor cannot win the maximum over `M`


@dataclass(frozen=True)
class StateGmms:
    """A GMM for each state and condition."""

    weights: Array  # (states, conditions, gaussians)
    means: Array  # (states, conditions, gaussians, coefficients)
    variances: Array

    @classmethod
    def fit(cls, states: Sequence[Array], gaussian_count: int, floor: Array) -> Self:
        """Fit to the frames of `states`, each (conditions, frames, coefficients), with the variance `floor`."""
        shape = (len(states), len(states[0]), gaussian_count, len(floor))
        weights, means, variances = np.full(shape[:3], TINY), np.zeros(shape), np.zeros(shape)
        for state, condition in np.ndindex(shape[:2]):
            gmm = fit_gmm(states[state][condition], gaussian_count, EM_ITERATIONS, variance_floor=0.3)
            index = (state, condition, slice(len(gmm.weights)))  # Gaussians without frames keep zero weight
            weights[index], means[index], variances[index] = gmm.weights, gmm.means, gmm.variances
        return cls(*(array.astype(np.float32) for array in (weights, means, np.maximum(variances, floor))))

    @cached_property
    def flat(self) -> Gmm:
        size = self.weights.size
        return Gmm(self.weights.ravel(), self.means.reshape(size, -1), self.variances.reshape(size, -1))

    def compute_log_likelihoods(self, features: Array) -> Array:
        """Return `ln sum_l U_M(s, l)` with `M` at all streams, shape (frames, states), of `features`."""
        return compute_log_sum_exp(self.flat.compute_log_joint(features).reshape(len(features), len(self.weights), -1))

    def to_union_model(self, floor: Array, states: Array | slice = slice(None)) -> UnionModel:
        """Return the union model of `states`, with one mixture per state and condition."""
        weights, means, variances = (
            x[states].reshape(-1, *x.shape[2:]) for x in (self.weights, self.means, self.variances)
        )
        return UnionModel.from_gaussians(weights, means, variances, floor)


@dataclass(frozen=True)
class Baseline:
    """BSLN-Cln and BSLN-Mul, which differ in their training conditions."""

    phrases: StateGmms  # the states of all models, concatenated
    background: StateGmms
    self_loops: Array  # (models, states + 2)
    variance_floor: Array  # (coefficients,)

    @classmethod
    def train(cls, models: Sequence[Sequence[Array]], settings: VerifierSettings) -> Self:
        """Train on each model's utterances in `models`. A clean utterance's alignment serves all its conditions."""
        rng, state_count = np.random.default_rng(settings.seed), settings.states
        features = [[_compute_condition_features(x, settings, rng) for x in utterances] for utterances in models]
        floor = settings.variance_floor * np.mean([x.var(axis=(0, 1)) for model in features for x in model], 0)
        state_frames, background_frames, self_loops = [], [], []
        for utterances, conditions in zip(models, features, strict=True):
            paths = [create_uniform_path(utterance, state_count) for utterance in utterances]
            paths = align_utterances([each[0] for each in conditions], paths, state_count, floor)
            frames, path = np.concatenate(conditions, axis=1), np.concatenate(paths)
            state_frames += [frames[:, path == state + 1] for state in range(state_count)]
            is_background = path % (state_count + 1) == 0
            is_background[[0, -1]] = True  # so that tightly cut utterances still provide background frames
            background_frames.append(frames[:, is_background])
            self_loops.append(estimate_self_loops(paths, state_count))
        frames = np.concatenate(background_frames, axis=1)
        labels = cluster_kmeans(frames[0], settings.background_states)
        background = StateGmms.fit(
            [frames[:, labels == x] for x in np.unique(labels)], settings.background_gaussians, floor
        )
        return cls(StateGmms.fit(state_frames, settings.gaussians, floor), background, np.array(self_loops), floor)

    def score(self, utterance: Array, model_indices: Sequence[int]) -> Array:
        """Return the score of `utterance`, shape (samples,), for each of `model_indices`."""
        features = compute_subband_features(utterance)
        starts = range(0, len(features), CHUNK_FRAMES)
        chunks = [self.score_frames(features[start : start + CHUNK_FRAMES], model_indices) for start in starts]
        background, *claimed = (np.concatenate(scores) for scores in zip(*chunks, strict=True))
        # The background states follow one another in any order, with equal probability.
        background = background.max(axis=1) - np.log(background.shape[1], dtype=np.float32)
        hmms = zip((stack_emissions(x, background) for x in claimed), self.self_loops[list(model_indices)], strict=True)
        return np.array([decode_viterbi(*hmm)[0] for hmm in hmms]) / len(features)

    def score_frames(self, features: Array, model_indices: Sequence[int]) -> list[Array]:
        """Return `ln f_t(s)` of `features`, shape (frames, states), for the background and each of `model_indices`."""
        phrases, background = (x.compute_log_likelihoods(features) for x in (self.phrases, self.background))
        denominator = compute_log_sum_exp(np.hstack([phrases, background]))[:, None]
        return [background - denominator, *(phrases[:, self._get_states(i)] - denominator for i in model_indices)]

    def _get_states(self, model_index: int) -> slice:
        state_count = self.self_loops.shape[1] - 2
        return slice(model_index * state_count, (model_index + 1) * state_count)


class UniversalCompensation(Baseline):
    """UC: multi-condition models, scored in each frame on the number of streams that fits best."""

    @cached_property
    def _denominator_model(self) -> UnionModel:
        gmms = (self.phrases.flat, self.background.flat)
        weights, means, variances = (np.concatenate([getattr(gmm, x.name) for gmm in gmms]) for x in fields(Gmm))
        return pool_gaussians(weights, means, variances, self.variance_floor)

    @cached_property
    def _background_model(self) -> UnionModel:
        return self.background.to_union_model(self.variance_floor)

    def score_frames(self, features: Array, model_indices: Sequence[int]) -> list[Array]:
        denominator = self._denominator_model.compute_likelihoods(features).sum(axis=2, keepdims=True)
        inverse, shape = 1 / (denominator + np.float32(UNDERFLOW)), (len(features), -1, self.phrases.weights.shape[1])

        def score_states(model: UnionModel) -> Array:
            return np.log((model.compute_likelihoods(features) * inverse).max(axis=1).reshape(shape).sum(axis=2) + TINY)

        scores = [score_states(self._background_model)]
        for first in range(0, len(model_indices), MODELS_PER_BATCH):
            batch = model_indices[first : first + MODELS_PER_BATCH]
            states = np.concatenate([np.r_[self._get_states(index)] for index in batch])
            scores += np.hsplit(score_states(self.phrases.to_union_model(self.variance_floor, states)), len(batch))
        return scores


def _compute_condition_features(utterance: Array, settings: VerifierSettings, rng: np.random.Generator) -> Array:
    """Return the features in each training condition, shape (conditions, frames, coefficients), the clean one first."""
    versions = [utterance]
    if settings.uses_training_noise:
        narrow, wide = settings.cutoff_hz, None
        cutoffs: dict[str, list[float | None]] = {"narrow": [narrow], "wide": [wide], "mixed": [narrow, wide]}
        snrs_db = np.arange(settings.lowest_snr_db, settings.highest_snr_db + 1e-6, settings.snr_step_db)
        for cutoff_hz, snr_db in itertools.product(cutoffs[settings.training_noise], snrs_db):
            versions.append(add_noise(utterance, generate_low_pass_noise(len(utterance), cutoff_hz, rng), snr_db))
    return np.stack([compute_subband_features(version) for version in versions])
