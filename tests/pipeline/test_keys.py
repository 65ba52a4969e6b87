"""Keys differ whenever results could. These plan runs without running them."""

import dataclasses
from typing import get_args, get_type_hints

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onevoice.pipeline.code import create_code_node
from onevoice.pipeline.config import create_default_sections
from onevoice.pipeline.planning import make_plan


@pytest.fixture
def compute_key(small_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def get_score_key(config):
        plan, _ = make_plan({"corpus": str(small_corpus), "speakers": [1], "methods": "stsa,mdp,spatial", **config})
        (score,) = (key for key in plan.directories if plan.nodes[key].name == "score")
        return score

    return get_score_key


def get_other_value(cls, field):
    hint = get_type_hints(cls)[field.name]
    if field.default is None:
        return "another.npz"
    if get_args(hint):
        return next(choice for choice in get_args(hint) if choice != field.default)
    return not field.default if hint is bool else field.default + 1 if hint is int else field.default * 0.99


def test_every_setting_reaches_the_scores(compute_key):
    classes = {
        name: type(each)
        for name, each in create_default_sections().items()
        if name not in ("verifier", "network", "wer", "report")
    }
    changes = [
        {name: {x.name: get_other_value(cls, x)}} for name, cls in classes.items() for x in dataclasses.fields(cls)
    ]
    assert len({compute_key(change) for change in [{}, *changes]}) == len(changes) + 1 > 30


@settings(derandomize=True, deadline=None, max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_two_settings_that_swap_values_change_the_key_and_their_spelling_does_not(compute_key, one, other):
    key = compute_key({"noise": {"power_smoothing": one, "look_ahead": other}})
    assert key == compute_key({"noise": {"look_ahead": repr(other), "power_smoothing": repr(one)}})
    assert (key == compute_key({"noise": {"power_smoothing": other, "look_ahead": one}})) == (one == other)


def test_code_is_followed_through_functions_and_relative_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_helpers").mkdir()
    (tmp_path / "my_helpers/__init__.py").write_text("from . import deep")
    (tmp_path / "my_helpers/deep.py").write_text("import sklearn.mixture")
    (tmp_path / "mine.py").write_text(
        "import os\ndef f():\n    try:\n        pass\n    finally:\n        import my_helpers"
    )
    node = create_code_node("mine", [tmp_path / "mine.py"])
    assert set(node.digests) == {"mine.py", "my_helpers/__init__.py", "deep.py"}
    assert set(node.versions) == {"Python", "sklearn"}
    assert node.versions["sklearn"][0].isdigit()
