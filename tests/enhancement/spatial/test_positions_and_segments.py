from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from speech import load_utterance, make_noise

from onevoice.core.arrays import SAMPLE_RATE, compute_rms, fit_length
from onevoice.dsp.chunking import crossfade_chunks
from onevoice.dsp.partition import find_optimal_partition
from onevoice.enhancement.spatial.localization import detect_source_position
from onevoice.enhancement.spatial.positions import estimate_source_positions
from onevoice.enhancement.spatial.segmentation import CROSSFADE_SAMPLES, find_segments


def measure_blocking_db(source_position, audio):
    return 20 * np.log10(
        compute_rms(audio) / compute_rms(source_position.create_rotation(2 * audio.shape[-1]).apply_forward(audio)[1])
    )


def test_each_enrolled_position_is_blocked_by_its_rotation():
    source_positions = estimate_source_positions(
        [load_utterance("john", first, position=(None, 1)[first % 2]) for first in range(20, 44)], max_count=2
    )
    expected, other, unknown = (
        [
            measure_blocking_db(source_position, load_utterance("john", 0, position=p))
            for source_position in source_positions
        ]
        for p in (None, 1, 4)
    )
    assert min(max(expected), max(other)) > 20
    assert np.argmax(expected) != np.argmax(other)
    assert max(unknown) < 10


def test_mono_enrolment_has_no_position():
    assert estimate_source_positions([load_utterance("john", 0)[:1]], max_count=3) == []


@pytest.mark.parametrize("length", [1025, 16_384, 50_001])
def test_rotation_keeps_energy_and_is_undone_exactly(length):
    rotation = estimate_source_positions([load_utterance("john", 0)], max_count=1)[0].create_rotation(length)
    audio = np.random.default_rng(0).standard_normal((2, length), np.float32)
    assert compute_rms(rotation.apply_forward(audio)) == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(rotation.apply_inverse(rotation.apply_forward(audio)), audio, atol=1e-4)


def test_boundaries_are_at_noise_position_changes():
    lengths = [30_000, 52_000, 23_000, 41_000]
    noise = np.hstack([make_noise(length, seed=position, position=position) for position, length in enumerate(lengths)])
    starts = [example.start for example in find_segments(noise, 6)]
    np.testing.assert_allclose(starts, np.cumsum([0, *lengths[:-1]]), atol=SAMPLE_RATE // 10)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 50_000), min_size=1, max_size=5), st.floats(2, 6))
def test_crossfaded_segments_reconstruct_the_recording(edges, longest):
    audio = np.random.default_rng(0).standard_normal((2, sum(edges)), np.float32)
    for start, stop in list(pairwise(np.cumsum(edges)))[::2]:
        audio[:, start:stop] = 0
    segments, total = find_segments(audio, longest), np.zeros_like(audio)
    if segments:
        total = fit_length(crossfade_chunks(segments, lambda segment: audio[:, segment]), audio.shape[1])
    for segment in segments:
        assert segment.stop - segment.start <= longest * SAMPLE_RATE + 4 * CROSSFADE_SAMPLES
    np.testing.assert_allclose(total, audio, atol=1e-5)


@pytest.mark.parametrize("position", [None, 0, 3])
def test_only_the_enrolled_position_is_detected(position):
    positions = estimate_source_positions([load_utterance("john", first) for first in range(20, 30)], 1)
    target = load_utterance("john", 0, position=position) / 10 ** (-35 / 20)
    mixture = target + make_noise(target.shape[1], position=5) / 10 ** (-35 / 20)
    assert (detect_source_position(mixture, target, positions) is None) == (position is not None)


@pytest.mark.parametrize("seed", range(5))
def test_partition_has_the_minimum_cost(seed):
    costs = np.random.default_rng(seed).random((12, 12))
    edges = ((0, *cuts, 11) for count in range(5) for cuts in combinations(range(1, 11), count))
    allowed = [each for each in edges if set(np.diff(each)) <= {2, 3, 4}]
    best = min(allowed, key=lambda each: costs[each[:-1], each[1:]].sum())
    assert find_optimal_partition(11, 2, 4, lambda starts, stop, _: costs[starts, stop]) == list(best[1:-1])
