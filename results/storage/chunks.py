"""Where a cell's replicates are cut into chunks, which are summed apart, and into stretches of chunks."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# Round counts of replicates fall on a bound.
_ROUND_SIZES = [digit * 10**power for power in range(1, 6) for digit in (1, 2, 5)]
_FIRST_SIZE = 2000
MOST_ROWS, _MOST_BYTES = 100_000, 32_000_000
_MOST_OBSERVATIONS = 32_000_000
_MOST_OF_UNKNOWN_COST = 5000
_FEWEST_TO_JUDGE = 200  # a chunk's controls are judged by a regression within it
_LONGEST_STRETCH = 512  # chunks

Bounds = tuple[int, int]


class Stretch(NamedTuple):
    turn: int  # one more than that of the stretch before, if that is as long
    stop: int


def most_rows(row_bytes: int) -> int:
    """In one file, and so in one thread's memory."""
    return min(MOST_ROWS, max(_MOST_BYTES // row_bytes, _FEWEST_TO_JUDGE))


def chunk_size(n: int, row_bytes: int = 1, resamples: int = 0, has_unknown_cost: bool = False) -> int:
    """So many replicates that a chunk takes a fraction of a second, unless a user's code is slow."""
    allowed = min(
        most_rows(row_bytes),
        _MOST_OBSERVATIONS // n,
        max(_MOST_OBSERVATIONS // (n * (1 + resamples)), _FEWEST_TO_JUDGE),
        _MOST_OF_UNKNOWN_COST if has_unknown_cost else MOST_ROWS,
    )
    return max((size for size in _ROUND_SIZES if size <= allowed), default=_ROUND_SIZES[0])


@dataclass(frozen=True)
class Grid:
    """The bounds of chunks: 0, 2,000, 5,000, 10,000 and so on up to `size`, and then its multiples."""

    size: int

    @cached_property
    def _first_bounds(self) -> list[int]:
        return [0, *(size for size in _ROUND_SIZES if _FIRST_SIZE <= size < self.size), self.size]

    def floor(self, replicate: int) -> int:
        """The start of its chunk."""
        if replicate >= self.size:
            return replicate - replicate % self.size
        return self._first_bounds[bisect.bisect_right(self._first_bounds, replicate) - 1]

    def after(self, replicate: int) -> int:
        """The end of its chunk."""
        if replicate >= self.size:
            return self.floor(replicate) + self.size
        return self._first_bounds[bisect.bisect_right(self._first_bounds, replicate)]

    def is_bound(self, replicate: int) -> bool:
        return self.floor(replicate) == replicate

    def cut(self, start: int, stop: int) -> Iterator[Bounds]:
        """The chunks from `start` to `stop`, of which the first and the last may be parts."""
        while start < stop:
            yield start, (start := min(self.after(start), stop))

    def stretch(self, replicate: int, fineness: int, longest: int | None = None) -> Stretch:
        """The stretch that holds it. They are single chunks at first, and double after every `fineness`.

        So their number grows with the logarithm of the replicates, until they have the `longest` length.
        """
        if replicate < self.size:
            return Stretch(bisect.bisect_right(self._first_bounds, replicate) - 1, self.after(replicate))
        most = longest // self.size if longest else _LONGEST_STRETCH
        chunks = max(min(replicate // self.size // fineness, most), 1)
        length = self.size << (chunks.bit_length() - 1)
        return Stretch(len(self._first_bounds) - 2 + replicate // length, (replicate // length + 1) * length)
