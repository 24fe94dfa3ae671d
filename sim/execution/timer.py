"""When a task must store what it has made, and leave the rest."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

_LONGER_STEP = 1.25  # how much longer than the last one the next step may take
_SHARE_TO_STORE = 0.1  # of a task's time, for checking its code and writing its file


class TimeLimit(NamedTuple):
    seconds: float = math.inf
    deadline: float = math.inf  # by the calendar, which processes share; workers are stopped soon after


class Timer:
    """Ask it after each step of a task."""

    def __init__(self, limit: TimeLimit, cancelled: Callable[[], bool]) -> None:
        self._limit, self._cancelled = limit, cancelled
        self._began, self._asked_at = time.monotonic(), 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def is_out(self, seconds: float | None = None) -> bool:
        """Whether another step would end too late. `seconds` stands in for the limit's."""
        elapsed = self.elapsed
        step, self._asked_at = _LONGER_STEP * (elapsed - self._asked_at), elapsed
        misses_deadline = time.time() + step + _SHARE_TO_STORE * elapsed > self._limit.deadline
        return self._cancelled() or misses_deadline or elapsed + step > (seconds or self._limit.seconds)
