"""A long job's contact with its user: a line of progress, and signals to stop."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from types import TracebackType
from typing import Any


class Console:
    """Inside it, Ctrl-C only sets `signal`, so that the job can end between chunks. A second one raises.

    With `saving`, so does SIGTERM, and the process exits when the block ends.
    """

    def __init__(self, progress: bool | None, saving: bool) -> None:
        self.signal: int | None = None
        self._shows = sys.stderr is not None and sys.stderr.isatty() if progress is None else progress
        self._due = time.perf_counter() + (1.0 if progress is None else 0.0)
        self._signals = [signal.SIGINT, signal.SIGTERM] if saving else [signal.SIGINT]
        self._previous: dict[Any, Any] = {}
        self._status: Any = None

    def __enter__(self) -> "Console":
        if threading.current_thread() is threading.main_thread():
            for number in self._signals:
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._previous[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self._status is not None:
            self._status.stop()
        if self.signal == signal.SIGTERM and kind is None:
            raise SystemExit(128 + signal.SIGTERM)

    def show(self, line: Callable[[], str]) -> None:
        if not self._shows or time.perf_counter() < self._due:
            return
        import rich.console

        screen = rich.console.Console(stderr=True) if self._status is None else self._status.console
        self._due = time.perf_counter() + (0.1 if screen.is_terminal else 10.0)
        if not screen.is_terminal:
            print(line(), file=sys.stderr)
        elif self._status is None:
            self._status = screen.status(line())
            self._status.start()
        else:
            self._status.update(line())

    def _note(self, number: int, frame: Any) -> None:
        if self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = number
