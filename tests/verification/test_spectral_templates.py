import numpy as np
import pytest

from onevoice.verification.spectral_templates import BAND_COUNT, compute_mismatch_features

STATE_SPECTRA = np.pad(np.random.default_rng(0).normal(0, 2, (12, BAND_COUNT)), ((1, 1), (0, 0)), constant_values=-9)
PATH = np.arange(len(STATE_SPECTRA)).repeat(5)
CHANNEL = np.linspace(-1, 1, BAND_COUNT)
DEFICIT, EXCESS = slice(0, 3), slice(3, 6)


def measure_mismatch(state_spectra, noise_level=-9.0, event=-np.inf):
    noise = np.full(BAND_COUNT, noise_level)
    bands = np.logaddexp(np.logaddexp(state_spectra[PATH] + CHANNEL, noise), event)
    return np.array(compute_mismatch_features(bands, noise, STATE_SPECTRA, PATH))


@pytest.mark.parametrize("noise_level", [-9.0, -2.0, 0.0])
def test_channel_and_stationary_noise_are_no_mismatch(noise_level):
    features = measure_mismatch(STATE_SPECTRA, noise_level)
    assert features[DEFICIT].max() < 0.15 and features[EXCESS].max() < 0.15


def test_other_speech_in_a_quarter_is_found_by_the_worst_span():
    altered = STATE_SPECTRA.copy()
    altered[1:4] = STATE_SPECTRA[1:4, ::-1]
    whole, half, quarter = measure_mismatch(altered)[DEFICIT]
    assert 2 * whole < quarter and whole < half < quarter and quarter > 1


def test_noise_burst_is_excess_energy_and_no_deficit():
    features = measure_mismatch(STATE_SPECTRA, event=np.where(PATH < 3, 1.0, -np.inf)[:, None])
    assert features[EXCESS].max() > 0.8 and features[DEFICIT].max() < 0.25
