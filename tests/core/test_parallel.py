import itertools
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from onevoice.core import parallel
from onevoice.core.parallel import map_in_threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(parallel, "count_cores", lambda: 2)


def test_results_keep_their_order_when_a_later_task_ends_first():
    second_is_done = threading.Event()

    def wait_for_second(number):
        if number:
            second_is_done.set()
        return number, second_is_done.wait(30)

    assert list(map_in_threads(wait_for_second, [0, 1])) == [(0, True), (1, True)]


def test_read_ahead_of_an_iterator_is_bounded():
    numbers = itertools.count()
    assert list(itertools.islice(map_in_threads(str, numbers), 5)) == ["0", "1", "2", "3", "4"]
    assert next(numbers) <= 5 + parallel.MAX_THREADS


def test_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_in_threads(lambda number: 1 / number, [1, 0, 2]))


def test_blas_thread_count_is_restored():
    import numpy  # noqa: F401 (loads a BLAS)

    def get_thread_counts(_=None):
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        assert all(1 in during for during in map_in_threads(get_thread_counts, [0, 1]))
        assert get_thread_counts() == {2}
