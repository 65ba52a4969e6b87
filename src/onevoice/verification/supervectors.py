"""GMM supervector scoring, which ignores the order of the frames.

A universal background model (UBM) is fitted to all enrolled speech. An utterance's supervector is the shift of the
UBM's means under MAP adaptation (Reynolds, Quatieri and Dunn 2000). Each cohort model is the direction that ridge
regression finds between its own augmented copies and all others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from onevoice.core.arrays import Array, normalize_rows
from onevoice.models.gmm import Gmm
from onevoice.models.gmm_training import fit_gmm
from onevoice.verification.cohort import CohortModel
from onevoice.verification.features import MFCC_COUNT
from onevoice.verification.parameters import FUSION

SELECTED_COEFFICIENTS = np.r_[: FUSION.supervector_mfccs, MFCC_COUNT : MFCC_COUNT + FUSION.supervector_mfccs]


@dataclass(frozen=True)
class Supervectors:
    ubm: Gmm
    directions: Array  # (cohort, gaussians * coefficients)

    @classmethod
    def train(cls, ubm: Gmm, examples: Sequence[Array]) -> Self:
        """Train on `examples`: the output of `compute_training_supervectors` for each cohort model."""
        matrix = np.concatenate(examples)
        labels = np.eye(len(examples), dtype=np.float32).repeat([len(each) for each in examples], axis=0)
        gram = matrix @ matrix.T
        gram[np.diag_indices(len(gram))] += FUSION.ridge
        duals = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram.T, overwrite_a=True), labels)
        return cls(ubm, normalize_rows(duals.T @ matrix))

    def score_models(self, features: Array) -> Array:
        """Return the cosine, shape (cohort,), between each model and `features`, shape (frames, coefficients)."""
        return self.directions @ _compute_supervector(self.ubm, features)


def fit_ubm(models: Sequence[CohortModel]) -> Gmm:
    """Fit the UBM to an evenly spaced subset of the frames of `models`."""
    copies = [copy for model in models for copy in model.copies]
    stride = max(sum(map(len, copies)) // FUSION.ubm_frames, 1)
    frames = np.concatenate([copy[i % stride :: stride, SELECTED_COEFFICIENTS] for i, copy in enumerate(copies)])
    return fit_gmm(frames, FUSION.ubm_size, 6, variance_floor=0.05, shortlist=8, rescore_every=3)


def compute_training_supervectors(ubm: Gmm, model: CohortModel, cohort_size: int) -> Array:
    """Return the supervectors of the copies of `model`, averaged in groups to `max_examples / cohort_size` rows."""
    vectors = np.array([_compute_supervector(ubm, copy) for copy in model.copies])
    groups = np.array_split(vectors, np.clip(FUSION.max_examples // cohort_size, 1, len(vectors)))
    return np.array([group.mean(axis=0) for group in groups])


def _compute_supervector(ubm: Gmm, features: Array) -> Array:
    features = features[:, SELECTED_COEFFICIENTS]
    scores = ubm.compute_log_joint(features)
    posteriors = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))  # subnormals would be slow
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    counts = posteriors.sum(axis=0)[:, None]
    shifts = (posteriors.T @ features - counts * ubm.means) / (counts + FUSION.relevance_factor)
    return normalize_rows((shifts * ubm.weights[:, None] ** 0.25 / np.sqrt(ubm.variances)).ravel())
