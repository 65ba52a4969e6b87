"""The default verifier: a fusion of T-normalized template and supervector scores, UC and the speaker embedding.

An utterance is scored against every cohort model. T-normalization (Auckenthaler, Carey and Lloyd-Thomas 2000) uses the
other models of the claimed phrase on that same utterance, so the effect of noise cancels and no other trial is used.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from onevoice.core.arrays import TINY, Array
from onevoice.enhancement.embedding.network import compute_embedding
from onevoice.verification.cohort import AugmentedEnrolmentSet
from onevoice.verification.compensation import UniversalCompensation
from onevoice.verification.features import (
    HOP_LENGTH,
    append_deltas,
    compute_deltas,
    compute_mfcc_spectra,
    compute_mfccs,
)
from onevoice.verification.parameters import CALIBRATION, FORMAT_1_CALIBRATION, FUSION, Calibration
from onevoice.verification.settings import VerifierSettings
from onevoice.verification.spectral_templates import (
    compute_log_bands,
    compute_mismatch_features,
    estimate_noise_floor,
    estimate_state_spectra,
)
from onevoice.verification.supervectors import Supervectors, compute_training_supervectors, fit_ubm
from onevoice.verification.templates import Templates, estimate_template, fit_whitening

MIN_PHRASE_MARGIN = -1.0


class Evidence(NamedTuple):
    """What one utterance shows about one claim. Higher scores support it."""

    speaker_score: float  # before the threshold is subtracted
    other_phrase_margin: float  # against the enrolled phrase that fits next best
    # `Templates.compute_phrase_features`, the T-normalized score, and `compute_mismatch_features`.
    phrase_features: Array

    def compute_score(self, calibration: Calibration) -> float:
        """Return the speaker's score, which is held below zero if the phrase does not match."""
        if (score := self.speaker_score - calibration.threshold) < MIN_PHRASE_MARGIN:
            return score
        logit = float(self.phrase_features @ calibration.phrase_weights) + calibration.phrase_bias
        margin = min(max(FUSION.phrase_margin_scale * logit, MIN_PHRASE_MARGIN), self.other_phrase_margin)
        return min(score, margin) if margin < 0 else score


@dataclass(frozen=True)
class Fusion:
    templates: Templates
    supervectors: Supervectors
    compensation: UniversalCompensation
    speakers: Array  # (models,), indices
    phrases: Array  # (models,), indices
    embeddings: Array  # (models, size); zero in a file of format 1
    state_spectra: Array  # (states of the models, bands); empty in a file of format 1

    @classmethod
    def train(cls, models: Sequence[Sequence[Array]], speakers: Array, phrases: Array, seed: int) -> Self:
        """Train on each model's utterances in `models`, given its index in `speakers` and in `phrases`."""
        cohort = AugmentedEnrolmentSet(models, speakers, phrases, seed)
        selected = np.random.default_rng(seed).permutation(len(cohort))[: FUSION.sampled_models]
        sample = {index: cohort[index] for index in selected.tolist()}
        whitening, ubm = fit_whitening([*sample.values()]), fit_ubm([*sample.values()])
        hmms, examples = [], []
        for index in range(len(cohort)):
            model = sample.pop(index, None) or cohort[index]
            hmms.append(estimate_template(model, whitening))
            examples.append(compute_training_supervectors(ubm, model, len(cohort)))
        settings = VerifierSettings(system="uc", snr_step_db=FUSION.uc_snr_step_db, seed=seed)
        compensation = UniversalCompensation.train(cohort.models, settings)
        embeddings = np.array([compute_embedding(utterances) for utterances in cohort.models])
        templates = Templates.from_hmms(whitening, hmms)
        spectra = np.vstack([_estimate_spectra(templates, index, each) for index, each in enumerate(cohort.models)])
        return cls(templates, Supervectors.train(ubm, examples), compensation, speakers, phrases, embeddings, spectra)

    def score(self, utterance: Array, model_indices: Sequence[int]) -> Array:
        """Score `utterance` for each of `model_indices`. A score is positive only if speaker and phrase both match."""
        calibration = CALIBRATION if self.state_spectra.size else FORMAT_1_CALIBRATION
        # The phrase check cannot change a score below its lowest margin, so most impostors need none.
        evidence = self.compute_evidence(utterance, model_indices, calibration.threshold)
        return np.array([each.compute_score(calibration) for each in evidence])

    def compute_evidence(
        self, utterance: Array, model_indices: Sequence[int], threshold: float = -np.inf
    ) -> Iterator[Evidence]:
        """Yield the evidence of `utterance` for each of `model_indices`. Far below `threshold` it has no features."""
        spectra = compute_mfcc_spectra(utterance)
        mfccs = compute_mfccs(spectra)
        start, stop = self._locate_phrase(mfccs)
        features = append_deltas(mfccs[start:stop])
        whitened = self.templates.whiten_features(features)
        template_scores = self.templates.score_models(whitened, len(FUSION.speeds) * len(self.speakers))
        similarities = np.stack([template_scores, self.supervectors.score_models(features)]).astype(np.float64)
        speech = utterance[start * HOP_LENGTH : stop * HOP_LENGTH]
        amplitudes = np.linalg.norm(spectra[start:stop], axis=1)
        noise = estimate_noise_floor(bands := compute_log_bands(spectra))
        cosines = self.embeddings @ compute_embedding([speech])
        embedding_scores = FUSION.embedding_weight * (
            cosines - FUSION.embedding_threshold * self.embeddings.any(axis=1)
        )
        for index, uc_score in zip(model_indices, self._compute_uc_scores(speech, model_indices), strict=True):
            normalized = self._compute_t_normalized_score(similarities, index)
            speaker_score = normalized + uc_score + embedding_scores[index]
            is_same = self.phrases == self.phrases[index]
            margin = template_scores[index] / (template_scores[: len(is_same)][~is_same].max(initial=0) + TINY) - 1
            if speaker_score - threshold < MIN_PHRASE_MARGIN:
                yield Evidence(speaker_score, margin, np.empty(0))
                continue
            cohort = np.flatnonzero(np.tile(is_same, len(FUSION.speeds)))
            alignment = self.templates.align_frames(whitened, index)
            phrase = self.templates.compute_phrase_features(whitened, amplitudes, alignment, cohort[cohort != index])
            own = self.state_spectra[self.templates.get_states(index)]
            mismatch = compute_mismatch_features(bands[start:stop], noise, own, alignment.path) if own.size else []
            yield Evidence(speaker_score, margin, np.array([*phrase, normalized, *mismatch]))

    def _compute_t_normalized_score(self, similarities: Array, model_index: int) -> float:
        """Return how far the model's `similarities`, shape (2, cohort), exceed its cohort's, in standard deviations."""
        phrases = np.tile(self.phrases, len(FUSION.speeds))
        is_own = np.tile(self.speakers == self.speakers[model_index], len(FUSION.speeds))
        is_distant = np.repeat(np.abs(np.log(FUSION.speeds)) > FUSION.impostor_log_speed, len(self.speakers))
        is_same_phrase = phrases == self.phrases[model_index]
        cohort, others = is_same_phrase & (~is_own | is_distant), ~is_same_phrase & ~is_own
        mean = similarities[:, cohort].mean(axis=1)
        prior_std = np.array([FUSION.prior_template_std * mean[0], FUSION.prior_supervector_std])
        squares, count = _sum_squared_deviations(similarities[:, cohort], phrases[cohort])
        other_squares, other_count = _sum_squared_deviations(similarities[:, others], phrases[others])
        squares += FUSION.prior_degrees_of_freedom * prior_std**2
        squares += FUSION.other_phrase_weight * np.square(FUSION.other_phrase_scales) * other_squares
        degrees_of_freedom = count + FUSION.prior_degrees_of_freedom + FUSION.other_phrase_weight * other_count
        std = np.sqrt(squares / degrees_of_freedom * (1 + 1 / cohort.sum()) + TINY)
        offset = FUSION.own_cohort_offset * is_own[cohort].mean()
        return float(np.dot(FUSION.score_weights, (similarities[:, model_index] - mean) / std) + offset)

    def _compute_uc_scores(self, utterance: Array, model_indices: Sequence[int]) -> Array:
        """Return each model's UC score, relative to the other models of its phrase. Without any it is zero."""
        scored = np.flatnonzero(np.isin(self.phrases, self.phrases[list(model_indices)]))
        scores = np.zeros(len(self.phrases))
        scores[scored] = np.maximum(self.compensation.score(utterance, scored.tolist()), FUSION.uc_min_score)
        cohorts = ((scores[i], scores[self.phrases == self.phrases[i]]) for i in model_indices)
        return np.array([own - each.mean() - FUSION.uc_threshold * (1 - 1 / len(each)) for own, each in cohorts])

    def _locate_phrase(self, mfccs: Array) -> tuple[int, int]:
        """Return the frame range of `mfccs` that holds the best-fitting enrolled phrase."""
        length = round(FUSION.frames_per_state * (np.diff(self.templates.starts).mean() - 2))
        if len(mfccs) < 1.25 * length:
            return 0, len(mfccs)
        # The mean of a long recording is that of its background, so mean normalization uses a sliding window.
        sums = np.cumsum(np.vstack([0 * mfccs[0], mfccs]), axis=0)
        first = np.clip(np.arange(len(mfccs)) - length // 2, 0, len(mfccs) - length)
        centered = mfccs - (sums[first + length] - sums[first]) / length
        whitened = self.templates.whiten_features(np.hstack([centered, compute_deltas(mfccs)]).astype(np.float32))
        best = int(self.templates.score_models(whitened, len(self.speakers)).argmax())
        _, path, durations = self.templates.align_frames(whitened, best)
        start, stop = np.searchsorted(path, [1, len(durations) - 1])
        return max(int(start) - FUSION.margin_frames, 0), int(stop) + FUSION.margin_frames


def _estimate_spectra(templates: Templates, model_index: int, utterances: Sequence[Array]) -> Array:
    """Return the spectra of a model's states, from its clean `utterances`."""
    spectra = [compute_mfcc_spectra(utterance) for utterance in utterances]
    frames = (templates.whiten_features(append_deltas(compute_mfccs(each))) for each in spectra)
    alignments = [templates.align_frames(each, model_index) for each in frames]
    pairs = zip(map(compute_log_bands, spectra), (each.path for each in alignments), strict=True)
    return estimate_state_spectra(pairs, len(alignments[0].durations))


def _sum_squared_deviations(values: Array, groups: Array) -> tuple[Array, int]:
    """Return each row's sum of squares around the means of its `groups`, and the degrees of freedom."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(members, row) for row in values]) / sizes
    return np.square(values - means[:, members]).sum(axis=1), len(groups) - len(sizes)
