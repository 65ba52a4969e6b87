"""Loops compiled by numba.

numba's cache misses an edit to another file, so a kernel shares its file with the kernels and constants that it uses.
"""

import inspect
import time
from collections.abc import Callable, Iterable
from functools import cache, wraps
from types import FunctionType
from typing import Any, TypeVar, cast

from onevoice.core.errors import logger

Function = TypeVar("Function", bound=Callable[..., Any])
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

NUMBA_LOAD_SECONDS = 0.6  # to import it and load the first kernel
IS_COMPILED = False  # true inside a compiled kernel

_interpreter_seconds = 0.0


def compile_kernel(function: Function) -> Function:
    """Compile `function` on its first call and cache the machine code on disk. Sums may be reordered to vectorize.

    numba is imported only at that call, because planning a run imports every stage and calls none.
    """

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        return _link_kernel(function, True)(*arguments)

    return mark_subroutine(cast(Function, call_kernel))


def compile_when_hot(function: Function) -> Function:
    """Like `compile_kernel`, for a `function` whose inner loops use `vector_range`; see `enable_interpreter`.

    Elementwise arithmetic is not reordered, so it gives the same bits when interpreted.
    """

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        global _interpreter_seconds
        if _interpreter_seconds <= 0:
            return _link_kernel(function, False)(*arguments)
        import numpy as np  # the command line imports this module before it limits NumPy's threads

        start = time.thread_time()
        with np.errstate(all="ignore"):
            result = function(*arguments)
        _interpreter_seconds -= time.thread_time() - start
        return result

    return cast(Function, call_kernel)


def vector_range(count: int) -> Iterable[Any]:
    """Index `count` independent elements: one at a time when compiled, and with a single slice when interpreted."""
    return (slice(count),)


def mark_subroutine(function: Function) -> Function:
    """Compile `function` together with the kernels of its module, which call it."""
    vars(function)["is_kernel"] = True
    return function


def enable_interpreter() -> None:
    """In a process that may be short-lived, interpret `compile_when_hot` kernels until that costs as much as numba."""
    global _interpreter_seconds
    _interpreter_seconds = NUMBA_LOAD_SECONDS


def disable_interpreter() -> None:
    """Compile from now on. A caller that knows its input to be long saves the time that interpreting would waste."""
    global _interpreter_seconds
    _interpreter_seconds = 0.0


@cache
def _link_kernel(function: Any, is_reordered: bool) -> Any:
    """Return the dispatcher of a copy of `function`, in whose namespace the kernels that it calls are dispatchers."""
    namespace = function.__globals__ | {"vector_range": range, "IS_COMPILED": True}
    for name in function.__code__.co_names:
        if inspect.isfunction(value := namespace.get(name)) and vars(value).get("is_kernel"):
            namespace[name] = _link_kernel(inspect.unwrap(value), is_reordered)
    function = FunctionType(function.__code__, namespace)
    numba, options = _import_numba(), {"nogil": True, "error_model": "numpy", "fastmath": is_reordered and FAST_MATH}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the installation nor the user's cache directory is writable
        return numba.njit(function, **options)


@cache
def _import_numba() -> Any:
    import numba
    from numba.core import event

    disable_interpreter()  # there is no loading left to save

    class CompilationListener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            _log_compilation()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", CompilationListener())
    return numba


@cache
def _log_compilation() -> None:
    logger.info("Compiling for this machine, which happens once and takes a few seconds.")
