import ast
import errno
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import onevoice
from onevoice.core.errors import InputError
from onevoice.io.archive import load_archive, save_archive
from onevoice.io.files import escape_file_name, write_atomically


def test_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "a.txt") as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


@settings(derandomize=True)
@given(st.text("a./\\%2EF:", min_size=1), st.text("a./\\%2EF:", min_size=1))
def test_escaped_names_are_single_components_and_distinct(one, other):
    assert Path("directory", escape_file_name(one)).parts == ("directory", escape_file_name(one))
    assert escape_file_name(one) != ".."
    assert (escape_file_name(one) == escape_file_name(other)) == (one == other)


def test_archive_rejects_pickles_other_kinds_and_newer_formats(tmp_path):
    save_archive(tmp_path / "new.npz", "speaker", 2, {}, {})
    np.savez(tmp_path / "pickle.npz", kind="speaker", format_version=1, header="{}", x=np.array([{}], object))
    for name, kind, cause in [
        ("new", "speaker", "upgrade"),
        ("new", "network", "is a speaker"),
        ("pickle", "speaker", "not a"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_archive(tmp_path / f"{name}.npz", kind, 1)


def test_no_kernel_uses_what_numbas_cache_cannot_see():
    """numba would go on running the old value of a constant or callee that another file has changed."""
    kernels = 0
    for path in Path(onevoice.__file__).parent.rglob("*.py"):
        body = ast.parse(path.read_text()).body
        imports = [node for node in body if isinstance(node, ast.ImportFrom) and node.module.startswith("onevoice")]
        foreign = {alias.asname or alias.name for node in imports for alias in node.names}
        foreign -= {"vector_range", "IS_COMPILED"}
        decorators = {"compile_kernel", "compile_when_hot", "mark_subroutine"}
        for function in (x for x in body if decorators & set(map(ast.unparse, getattr(x, "decorator_list", [])))):
            used = {node.id for line in function.body for node in ast.walk(line) if isinstance(node, ast.Name)}
            assert not used & foreign, f"{path.name}: {function.name}"
            kernels += 1
    assert kernels > 5


def test_full_disk_is_reported_with_the_output(tmp_path):
    with pytest.raises(OSError, match=r"No space left.*voice\.wav"), write_atomically(tmp_path / "voice.wav"):
        raise OSError(errno.ENOSPC, "No space left on device")
