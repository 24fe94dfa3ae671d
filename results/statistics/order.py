"""The exact median and upper tail of a stream of replicates, from a few of them.

Replicates are exchangeable, so the median of all lies within seven standard errors of the median
of any part, with a chance of 1 − 1e-11. Each part keeps that stretch and counts what is below it.
Likewise a part has hardly more than its share of the tail.
"""

import math
from dataclasses import dataclass

import numpy as np

_STANDARD_ERRORS = 7
_SLACK = 1.25  # how many times the needed values may pile up between trims
_LONGEST_TAIL = 3000  # reached at a million replicates; memory then grows no more
Z95 = 1.959963984540054


@dataclass(frozen=True)
class UpperTails:
    """The largest of the `count` values in each row of an array. The values are 0 or more."""

    count: int
    top: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, count: int | None = None) -> "UpperTails":
        """Reorders `values`, which hold at least the largest of `count`."""
        given = int(values.shape[1])
        count = count or given
        return cls(count, _ranked(values, max(given - _top_size(count), 0), given))

    def merged(self, other: "UpperTails") -> "UpperTails":
        count, top = self.count + other.count, np.concatenate([self.top, other.top], axis=1)
        return UpperTails(count, top) if top.shape[1] < 2 * _top_size(count) else UpperTails.of(top, count)

    def among(self, count: int) -> "UpperTails":
        """Only what can be in the tail of `count` or more values, of which these are some."""
        return UpperTails(self.count, np.sort(self.top, axis=1)[:, -share_of_tail(self.count, count) :])

    def tail(self, row: int) -> np.ndarray:
        """A row's largest min(R/5, 3√R, 3,000) values and the one below them, in increasing order."""
        size = int(min(self.count / 5, 3 * math.sqrt(self.count), _LONGEST_TAIL))
        return np.sort(self.top[row])[-1 - size :]


@dataclass(frozen=True)
class Middles:
    """Those near the median of the `count` values in each row of an array. They are 0 or more."""

    count: int
    below: int
    middle: np.ndarray

    @classmethod
    def none(cls, rows: int) -> "Middles":
        return cls(0, 0, np.empty((rows, 0)))

    def merged(self, other: "Middles") -> "Middles":
        if not other.count:
            return self
        count, below = self.count + other.count, self.below + other.below
        middle = np.concatenate([self.middle, other.middle], axis=1)
        low, high = _middle_ranks(count)
        if middle.shape[1] < _SLACK * (high - low):
            return Middles(count, below, middle)
        return Middles(count, low, _ranked(middle, low - below, high - below))

    def median(self) -> tuple[np.ndarray, np.ndarray]:
        """The median of each row, and its standard error from the distribution-free 95% interval."""
        if not self.count:
            return np.full(len(self.middle), np.nan), np.full(len(self.middle), np.nan)
        centre, step = (self.count - 1) / 2, Z95 * math.sqrt(self.count) / 2
        low, high = max(round(centre - step), 0), min(round(centre + step), self.count - 1)
        ranks = np.array([low, math.floor(centre), math.ceil(centre), high]) - self.below
        lower, left, right, upper = np.sort(self.middle, axis=1)[:, ranks].T
        with np.errstate(invalid="ignore", divide="ignore"):
            error = (upper - lower) / (high - low) * math.sqrt(self.count) / 2
        return (left + right) / 2, np.where(np.isfinite(error), error, np.nan)


def middles_and_tails(values: np.ndarray) -> tuple[Middles, UpperTails]:
    """Reorders `values`."""
    count = values.shape[1]
    low, high = _middle_ranks(count)
    middle = _ranked(values, low, high)
    highest = values[:, high:] if count - high >= _top_size(count) else values
    return Middles(count, low, middle), UpperTails.of(highest, count)


def share_of_tail(part: int, count: int) -> int:
    """The most values that a part can have in the tail of `count` or more."""
    mean = _top_size(count) * part / count
    return min(math.ceil(mean + _STANDARD_ERRORS * math.sqrt(mean)) + 24, _top_size(part), part)


def _middle_ranks(count: int) -> tuple[int, int]:
    half = math.ceil(_STANDARD_ERRORS * math.sqrt(count) / 2) + 2
    return max(count // 2 - half, 0), min(count // 2 + half, count)


def _top_size(count: int) -> int:
    return min(math.ceil(4 * math.sqrt(count)) + 16, _LONGEST_TAIL + 1)


def _ranked(values: np.ndarray, low: int, high: int) -> np.ndarray:
    """A copy of the values of ranks low to high − 1 in each row, which are moved to those places."""
    # Such doubles order as their bits do, and NumPy selects faster among integers, one rank at a time.
    bits = values.view(np.int64)
    if low > 0:
        bits.partition(low, axis=1)
    if high < values.shape[1]:
        bits[:, low:].partition(high - low, axis=1)
    return values[:, low:high].copy()
