"""How much of a run is done, and how fast it goes."""

import time

# What a replicate costs besides its observations, in observations.
_OVERHEAD = 40


class Workload:
    """Work is replicates weighted by n. Chunks that were found stored do not count towards the rate."""

    def __init__(self) -> None:
        self.made = 0
        self._total = self._done = self._fresh = 0.0
        self._since = time.monotonic()

    def expect(self, n: int, replicates: float) -> None:
        self._total += replicates * (n + _OVERHEAD)

    def count(self, n: int, replicates: int, fresh: bool) -> None:
        work = replicates * (n + _OVERHEAD)
        self._done += work
        if fresh:
            self._fresh += work
            self.made += replicates
        elif not self.made:
            self._since = time.monotonic()

    @property
    def fraction(self) -> float:
        return min(self._done / self._total, 1.0) if self._total > 0 else 1.0

    @property
    def rate(self) -> float:
        """New replicates a second."""
        return self.made / max(time.monotonic() - self._since, 1e-3)

    @property
    def seconds_left(self) -> float | None:
        if not self.made:
            return None
        return max(self._total - self._done, 0.0) / self._fresh * (time.monotonic() - self._since)
