"""Stopping on time. Work runs in the background, as a compiler or a user's code may not answer for long."""

import math
import signal
import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import Any, Self, TypeVar

from ..units import parse_duration

T = TypeVar("T")
_POLL = 0.05
_GRACE = 1.4


class Abandoned(Exception):
    """The work was not done in time. Its thread may still be running."""


class Supervisor:
    """While it is entered, Ctrl-C and SIGTERM only ask for a stop, and `signal` says which came."""

    def __init__(self, max_time: str | float | None = None) -> None:
        self.limit = math.inf if max_time is None else parse_duration(max_time)
        self.signal: int | None = None
        self._deadline = time.monotonic() + self.limit
        self._signalled_at = math.inf
        self._handlers: dict[int, Any] = {}
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._handlers = {s: signal.signal(s, self._on_signal) for s in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def left_work_running(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def seconds_to_work(self, reserve: float) -> float:
        """What is left but for the `reserve`, which may have half of the whole."""
        return self.seconds_left - min(reserve, self.limit / 2)

    def must_stop(self, reserve: float = 0.0) -> bool:
        """Whether a signal came, or only `reserve` seconds are left."""
        return self.signal is not None or self.seconds_to_work(reserve) <= 0

    def is_overdue(self) -> bool:
        """Whether even the time for winding up has passed."""
        return time.monotonic() > min(self._deadline, self._signalled_at) + _GRACE

    def watch(self, work: Callable[[], T], give_up: Callable[[], bool]) -> T:
        """The result of `work`. `give_up` is called many times a second, and may also show progress."""
        future: futures.Future[T] = futures.Future()

        def settle() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(target=settle, name="misspec", daemon=True)
        thread.start()
        while not futures.wait([future], _POLL).done:
            if give_up():
                self._threads.append(thread)
                raise Abandoned
        return future.result()

    def _on_signal(self, number: int, _frame: object) -> None:
        self.signal = self.signal or number
        self._signalled_at = min(self._signalled_at, time.monotonic())
