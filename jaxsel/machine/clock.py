"""Ending a call on time, although neither a compilation nor a running program can be stopped.

While a clock runs, compiled programs are called in a second thread. When time is up the caller stops
waiting and goes on with what it has, and the thread finishes its one call unobserved.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

GRACE = 0.5
"""Seconds past a time limit or Ctrl-C in which a search may end in good order."""
THREAD = "jaxsel"
"""The prefix of the names of threads that may outlive their call."""
_POLL = 0.05


class OutOfTime(Exception):
    def __init__(self, interrupted: bool) -> None:
        self.interrupted = interrupted


class Clock:
    """Without `interrupted`, it stops work only between calls, and uses no second thread."""

    def __init__(self, interrupted: Callable[[], bool] | None = None) -> None:
        self._interrupted = interrupted
        self._deadline = self._last_call = float("inf")
        self._thread = None if interrupted is None else ThreadPoolExecutor(1, THREAD)

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        """Allow the block so many seconds, and the grace."""
        self._deadline, token = time.perf_counter() + seconds + GRACE, _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def check(self) -> None:
        now = time.perf_counter()
        if self._interrupted is not None and self._interrupted():
            self._last_call = min(self._last_call, now + GRACE)
        if now >= min(self._deadline, self._last_call):
            raise OutOfTime(interrupted=self._last_call < float("inf"))

    def call(self, function: Callable[[], T], brief: bool = False) -> T:
        self.check()
        if brief or self._thread is None:
            return function()
        future: Future[T] = self._thread.submit(function)
        while not wait([future], _POLL).done:
            self.check()
        return future.result()

    def close(self) -> None:
        if self._thread is not None:
            self._thread.shutdown(wait=False, cancel_futures=True)


_current: ContextVar[Clock] = ContextVar("clock", default=Clock())  # noqa: B039


def current() -> Clock:
    """The clock that is running, or else one that never ends."""
    return _current.get()


def left_running() -> bool:
    """Whether a call that ran out of time is still under way. A process would wait for it at its exit."""
    threads = [thread for thread in threading.enumerate() if thread.name.startswith(THREAD)]
    for thread in threads:
        thread.join(_POLL)
    return any(thread.is_alive() for thread in threads)
