import pytest

from onevoice import InputError, VerifierSettings
from onevoice.core.settings import apply_overrides


def test_constructor_converts_and_validates():
    assert VerifierSettings(states="4", system="UC") == VerifierSettings(states=4, system="uc")
    with pytest.raises(InputError, match=r"verifier\.states: must be .* 1, not 0\nverifier\.seed: must be"):
        VerifierSettings(states=0, seed=-1)
    with pytest.raises(InputError, match="verifier: lowest_snr_db must not exceed"):
        VerifierSettings(lowest_snr_db=30)


def test_overrides_apply_valid_values_and_collect_the_errors():
    overrides = {"verifier.states": "4", "verifier.gaussians": 99, "verifier.sead": 1}
    updated = apply_overrides({"verifier": VerifierSettings(seed=7)}, overrides, errors := [])
    assert updated == {"verifier": VerifierSettings(seed=7, states=4)}
    assert len(errors) == 2
    assert "verifier.gaussians: must be" in errors[0]
    assert "did you mean 'verifier.seed'" in errors[1]
