import numpy as np
import pytest
import scipy.fft

from onevoice.dsp.fft import compute_rfft, find_fast_size, get_dct_basis


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [None, 64, 135, 300])
def test_rfft_equals_scipys_in_value_and_precision(dtype, size):
    signals = np.random.default_rng(0).standard_normal((200, 9)).astype(dtype).T
    for each in (signals, signals.copy(), signals[0]):
        actual, expected = compute_rfft(each, size), scipy.fft.rfft(each, size)
        assert actual.dtype == expected.dtype
        np.testing.assert_allclose(actual, expected, atol=100 * np.finfo(dtype).eps)


def test_fast_size_equals_scipys():
    sizes = [*range(1, 700), *np.random.default_rng(0).integers(1, 10**8, 100).tolist()]
    assert [find_fast_size(size) for size in sizes] == [scipy.fft.next_fast_len(size, real=True) for size in sizes]


def test_dct_basis_equals_scipys_transform():
    np.testing.assert_allclose(get_dct_basis(64, 48), scipy.fft.dct(np.eye(64), norm="ortho")[:, :48], atol=1e-6)
