"""Order-preserving parallel maps, over processes and over threads."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from onevoice.core.cleanup import install_cleanup_handlers
from onevoice.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # a forked worker does not repeat the imports
MAX_THREADS = 2  # each thread holds an item in memory and contends for the GIL

_worker_function: Callable[[Any], Any]
_get_blas_controller = cache(ThreadpoolController)  # library discovery takes longer than a short recording


def count_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], process_count: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in input order. On Ctrl-C the workers remove their temporary files.

    Args:
        function: Transferred once per worker process, so it may hold models.
        items: The arguments.
        process_count: The maximum number of workers. Defaults to the number of cores.
    """
    process_count = min(process_count or count_cores(), len(items))
    if process_count <= 1:
        yield from map(function, items)
        return
    other_children = set(multiprocessing.active_children())
    context = multiprocessing.get_context(START_METHOD)
    with ProcessPoolExecutor(process_count, context, _initialize_worker, (function,)) as pool:
        try:
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # until each worker has its handler
            try:
                results = pool.map(_call_worker_function, items)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            yield from results
        except BrokenProcessPool as error:
            raise InputError("a worker process was killed, possibly out of memory; use fewer --cores") from error
        except BaseException:
            for process in set(multiprocessing.active_children()) - other_children:
                process.terminate()
            raise


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in input order, with BLAS limited to one thread.

    Args:
        function: Should release the GIL, as numpy, scipy and compiled kernels do.
        items: The arguments. An iterator is read at most `thread_count` items ahead, so it may be unbounded.
        thread_count: The maximum number of threads. Defaults to `MAX_THREADS`, and is 1 in a worker process.
    """
    thread_count = 1 if os.environ.get("OMP_NUM_THREADS") == "1" else min(thread_count or MAX_THREADS, count_cores())
    with limit_blas_threads():
        if thread_count <= 1:
            yield from map(function, items)
            return
        # A BLAS that is built on OpenMP stores its limit per thread.
        with ThreadPoolExecutor(thread_count, initializer=_set_blas_limit) as pool:
            max_pending = len(items) if isinstance(items, Sized) else thread_count
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > max_pending:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. Its threads gain nothing on small matrices, and halve the speed of a busy machine."""
    with _set_blas_limit():
        yield


def _set_blas_limit() -> AbstractContextManager[object]:
    return _get_blas_controller().limit(limits=1, user_api="blas")


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    os.environ["OMP_NUM_THREADS"] = "1"  # every core already has a process
    install_cleanup_handlers()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def _call_worker_function(item: object) -> Any:
    return _worker_function(item)
