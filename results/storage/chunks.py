"""Where a cell's replicates are cut into chunks."""

from collections.abc import Sequence
from typing import Any

# Round counts of replicates fall on a bound, so that nothing is simulated in vain.
_ROUND_SIZES = [digit * 10**power for power in range(1, 6) for digit in (1, 2, 5)]
_FIRST_SIZE = 1000
_MOST_REPLICATES = 100_000
_MOST_OBSERVATIONS = 32_000_000

Bounds = tuple[int, int]


def chunk_bounds(n: int, replicates: int) -> Sequence[Bounds]:
    """The (start, stop) of the whole chunks that hold the first `replicates`. Bounds depend on n alone."""
    allowed = min(_MOST_REPLICATES, _MOST_OBSERVATIONS // n)
    cap = max((size for size in _ROUND_SIZES if size <= allowed), default=_ROUND_SIZES[0])
    first = [0, *(size for size in _ROUND_SIZES if _FIRST_SIZE <= size < cap)]
    return _Chunks(first, cap, sum(start < replicates for start in first) + len(range(cap, replicates, cap)))


class _Chunks(Sequence[Bounds]):
    """Lazy, as `replicates` may be only a cap, far beyond what is ever made."""

    def __init__(self, first_starts: list[int], cap: int, count: int) -> None:
        self._first_starts, self._cap, self._indices = first_starts, cap, range(count)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in self._indices[index]]
        place = self._indices[index]
        return self._start(place), self._start(place + 1)

    def _start(self, place: int) -> int:
        beyond = place - len(self._first_starts)
        return self._first_starts[place] if beyond < 0 else (beyond + 1) * self._cap
