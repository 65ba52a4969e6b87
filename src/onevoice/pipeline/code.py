"""The code that a result depends on: a module, its transitive imports, and the versions of their libraries."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from onevoice.io.files import get_stat_signature, hash_file
from onevoice.pipeline.plan import FileRecord, Node, NodeKind

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
JOBS_DIRECTORY = PACKAGE_DIRECTORY / "pipeline/jobs"
NON_NUMERICAL_LIBRARIES = frozenset({"tqdm", "yaml", "ruamel", "xxhash", "pydantic", "filelock", "threadpoolctl"})
INSTALLATION_DIRECTORIES = frozenset({"site-packages", "dist-packages"})


def create_code_node(name: str, roots: Iterable[Path]) -> Node:
    """Return the node `name`, with a digest for each source file that `roots` import and a version for each library."""
    versions, files = {"Python": f"{sys.version_info.major}.{sys.version_info.minor}"}, dict[str, FileRecord]()
    pending = [(path.resolve(), path.name) for path in roots]
    while pending:
        path, label = pending.pop()
        label = str(path.relative_to(PACKAGE_DIRECTORY.parent)) if path.is_relative_to(PACKAGE_DIRECTORY) else label
        if label not in files:
            files[label] = FileRecord(str(path), get_stat_signature(path))
            sources, libraries = _find_imports(path)
            versions |= libraries
            pending += sources
            if path.is_relative_to(PACKAGE_DIRECTORY):  # shipped weights lie beside the code that loads them
                pending += [(weights, "") for weights in path.parent.glob("*.npz")]
    digests = {label: hash_file(Path(files[label].path)) for label in sorted(files)}
    return Node(NodeKind.CODE, name, digests=digests, versions=dict(sorted(versions.items())), files=files)


@cache
def _find_imports(path: Path) -> tuple[list[tuple[Path, str]], dict[str, str]]:
    """Return the source files that `path` imports, each with a label, and the versions of the libraries."""
    sources, libraries = [], {}
    for level, name in _iterate_imports([] if path.suffix == ".npz" else ast.parse(path.read_bytes()).body):
        top, *_ = parts = name.split(".")
        if not level and (top in sys.stdlib_module_names or top in NON_NUMERICAL_LIBRARIES):
            continue
        if (directory := path.parents[level - 1] if level else _find_source_directory(top)) is None:
            libraries[top] = _get_version(top)
            continue
        # The package's own top-level module only re-exports names, so a submodule does not depend on it.
        for depth in range(2 if top == PACKAGE_DIRECTORY.name and len(parts) > 1 else 1, len(parts) + 1):
            labels = ("/".join(parts[:depth]) + ending for ending in (".py", "/__init__.py"))
            sources += [(directory / label, label) for label in labels if (directory / label).is_file()]
    return sources, libraries


def _iterate_imports(statements: Iterable[ast.AST]) -> Iterator[tuple[int, str]]:
    """Yield each import's level and dotted name, including those inside functions."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from ((0, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            prefix = f"{statement.module}." if statement.module else ""
            yield from ((statement.level, prefix + alias.name) for alias in statement.names)
        else:
            for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _iterate_imports(getattr(statement, block, ()))


@cache
def _find_source_directory(module: str) -> Path | None:
    """Return the directory that holds an editable `module`, or None for an installed library."""
    if module == PACKAGE_DIRECTORY.name:
        return PACKAGE_DIRECTORY.parent
    spec = find_spec(module)
    location = next(iter(spec.submodule_search_locations or [spec.origin or ""])) if spec else ""
    return Path(location).parent if location and not INSTALLATION_DIRECTORIES & set(Path(location).parts) else None


@cache
def _get_version(module: str) -> str:
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:  # its distribution has another name, as scikit-learn does
        return " ".join(map(metadata.version, metadata.packages_distributions().get(module, []))) or "not installed"
