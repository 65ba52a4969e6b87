import numpy as np
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from onevoice.dsp.stft import compute_istft, compute_stft, get_window


@settings(derandomize=True, deadline=None)
@given(
    length=st.integers(1, 3000),
    half=st.integers(32, 512),
    fraction=st.floats(0.05, 1),
    shape=st.sampled_from(["root-hann", "hann", "hamming"]),
)
def test_istft_inverts_stft_for_any_window_and_hop(length, half, fraction, shape):
    audio = np.random.default_rng(length).standard_normal((2, length), np.float32)
    size, shift = 2 * half, max(1, int(fraction * half))
    np.testing.assert_allclose(
        compute_istft(compute_stft(audio, size, shift, shape), size, shift, length, shape), audio, atol=2e-5
    )


def test_analysis_agrees_with_scipy():
    audio = np.random.default_rng(0).standard_normal(4000, np.float32)
    ours = compute_stft(audio, 512, 128)
    theirs = scipy.signal.ShortTimeFFT(get_window(512).astype(float), 128, 1, phase_shift=None).stft(
        audio, 0, len(ours)
    )
    np.testing.assert_allclose(ours, theirs.T, atol=1e-4)
