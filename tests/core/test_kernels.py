"""A command interprets the kernels of short jobs, and must give what the compiled ones give."""

import os

import numpy as np
import pytest
import soundfile
from command import assert_success, run_onevoice

from onevoice import enhance, score

IMPORT_LOG = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.mark.parametrize("method", ["lsa", "mdp", "spatial"])
def test_short_enhancement_equals_the_compiled_one_and_loads_no_compiler(john, example, tmp_path, method):
    soundfile.write(tmp_path / "noisy.wav", example[1][:16_000], 16_000, "FLOAT")
    arguments = ["enhance", "noisy.wav", "--speaker", john, "--method", method, "-o", "out.wav"]
    imports = assert_success(run_onevoice(*arguments, cwd=tmp_path, env=IMPORT_LOG)).stderr
    assert [name for name in ("numpy", "numba", "scipy") if f" {name}\n" in imports] == ["numpy"]
    expected = enhance(tmp_path / "noisy.wav", john, method=method)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out.wav", dtype="float32")[0], expected)


def test_interpreted_bss_eval_equals_the_compiled_one(example, monkeypatch):
    arguments = (np.tanh(20 * sum(example)), *example, 16_000)
    expected = score(*arguments)
    monkeypatch.setattr("onevoice.core.kernels._interpreter_seconds", 100.0)
    assert score(*arguments) == pytest.approx(expected, abs=1e-6, nan_ok=True)
