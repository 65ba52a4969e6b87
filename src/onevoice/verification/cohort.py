"""The training data of `fusion`: each model's utterances, augmented and speed-perturbed.

At another speed, speech has another pitch and vocal tract length, and serves as an impostor's. So the cohort is five
times as large as the set of enrolled models.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onevoice.augmentation.augmenter import Augmenter
from onevoice.augmentation.speed import perturb_speed
from onevoice.core.arrays import TINY, Array
from onevoice.models.hmm import align_utterances
from onevoice.verification.features import (
    HOP_LENGTH,
    append_deltas,
    compute_mfcc_spectra,
    compute_mfccs,
    create_uniform_path,
    detect_endpoints,
)
from onevoice.verification.parameters import FUSION


@dataclass(frozen=True)
class CohortModel:
    """One enrolled model at one speed."""

    utterances: Sequence[Array]  # the features of each, shape (copies, frames, coefficients)
    paths: Sequence[Array]  # each utterance's state path, shape (frames,)
    state_count: int

    @property
    def copies(self) -> list[Array]:
        return [copy for utterance in self.utterances for copy in utterance]


class AugmentedEnrolmentSet:
    """Item `n` is model `n % len(models)` at speed `n // len(models)`, computed on access to bound the memory."""

    def __init__(self, models: Sequence[Sequence[Array]], speakers: Array, phrases: Array, seed: int) -> None:
        self.models = [[_trim_to_endpoints(utterance) for utterance in utterances] for utterances in models]
        self._speakers, self._phrases = speakers, phrases
        self._augmenter = Augmenter(compute_mfcc_spectra, np.random.default_rng(seed))

    def __len__(self) -> int:
        return len(FUSION.speeds) * len(self.models)

    def __getitem__(self, index: int) -> CohortModel:
        speed, model = divmod(index, len(self.models))
        utterances = [perturb_speed(utterance, FUSION.speeds[speed]) for utterance in self.models[model]]
        interferers = self._select_utterances(self._speakers != self._speakers[model])
        # All models of a phrase have the same number of states, so that their scores are comparable.
        lengths = [len(x) // HOP_LENGTH for x in self._select_utterances(self._phrases == self._phrases[model])]
        state_count = int(min(round(np.median(lengths) / FUSION.frames_per_state), min(lengths) / max(FUSION.speeds)))
        features = []
        for clean in utterances:
            noisy = (
                self._augmenter.augment_utterance(clean, interferers) for _ in range(FUSION.copy_counts[speed] - 1)
            )
            features.append(np.stack([append_deltas(compute_mfccs(x)) for x in (compute_mfcc_spectra(clean), *noisy)]))
        coarse = [append_deltas(each[0, :, : FUSION.alignment_mfccs]) for each in features]
        paths = [create_uniform_path(utterance, state_count) for utterance in utterances]
        floor = 0.3 * np.concatenate(coarse).var(axis=0) + TINY
        return CohortModel(features, align_utterances(coarse, paths, state_count, floor), state_count)

    def _select_utterances(self, is_selected: Array) -> list[Array]:
        return [utterance for model in np.flatnonzero(is_selected) for utterance in self.models[model]]


def _trim_to_endpoints(utterance: Array) -> Array:
    start, stop = detect_endpoints(utterance)
    return utterance[max(start - FUSION.margin_frames, 0) * HOP_LENGTH : (stop + FUSION.margin_frames) * HOP_LENGTH]
