import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from onevoice.dsp.chunking import crossfade_stream, split_stream


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=8), st.integers(0, 50))
def test_crossfade_inverts_the_split(block_lengths, overlap):
    audio = np.random.default_rng(0).standard_normal((2, sum(block_lengths)), np.float32)
    chunks = split_stream(np.split(audio, np.cumsum(block_lengths)[:-1], axis=1), 100, overlap)
    np.testing.assert_allclose(np.hstack(list(crossfade_stream(chunks))), audio, atol=1e-6)


def test_overlaps_fade_linearly_and_gaps_are_zero():
    chunks = [(1, np.full(6, 8.0)), (3, np.zeros(5)), (10, np.ones(1))]
    assert np.concatenate(list(crossfade_stream(chunks))).tolist() == [0, 8, 8, 7, 5, 3, 1, 0, 0, 0, 1]
