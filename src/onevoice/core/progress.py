"""Progress bars that appear only for slow operations."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

Item = TypeVar("Item")


@contextmanager
def ignore_broken_pipe() -> Iterator[None]:
    """If a write in the block finds that the reader of the output has gone, as `head` does, discard all output."""
    try:
        yield
    except BrokenPipeError:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class ProgressBar:
    """A tqdm bar that is created after `delay_s`, since importing tqdm is a twentieth of a short command's time.

    Args:
        title: Shown before the bar.
        total: The count at the end.
        delay_s: Seconds before it appears. In a log file, any delay is at least one update interval.
        options: Passed to tqdm.
    """

    def __init__(self, title: str, total: float, delay_s: float = 2, **options: Any) -> None:
        self.count: float = 0
        self._interval_s = 0.2 if sys.stderr.isatty() else 10  # a log file needs fewer updates
        self._start_time = time.monotonic() + (delay_s and max(delay_s, self._interval_s))
        self._options = {"desc": title, "total": total, **options}
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, increment: float = 1) -> None:
        """Add `increment` to `count`."""
        self.count += increment
        if self._bar is not None:
            self._bar.update(increment)
        elif time.monotonic() >= self._start_time:
            self._bar = self._create_bar()

    def iterate_items(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield and count `items`, and then close the bar."""
        with self:
            for item in items:
                yield item
                self.update()

    def close(self) -> None:
        """Finish the bar's line."""
        if self._bar is not None:
            self._bar.close()

    def _create_bar(self) -> Any:
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[type-arg]
            def display(self, msg: str | None = None, pos: int | None = None) -> None:
                with ignore_broken_pipe():  # tqdm would keep its lock after the exception, and the next call would hang
                    super().display(msg, pos)

        return Bar(initial=self.count, mininterval=self._interval_s, miniters=1, **self._options)
