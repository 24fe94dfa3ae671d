"""Whether the tail of the squared errors leaves the standard error of their mean any meaning."""

import math

import numpy as np

from .order import UpperTails

_FEWEST_EXCESSES = 10
_LEAST_SPAN = 10
_NO_VARIANCE = 0.5  # the Pareto shape from which there is none
# While no replicate holds this share of a variance, that is well estimated, even if the tail looks long.
_NOTABLE_SHARE = 0.05


def tail_shapes(tails: UpperTails, squares: np.ndarray, fourths: np.ndarray) -> np.ndarray:
    """For each method, 0 if the tail of its squared errors is harmless, or else its Pareto shape.

    `squares` and `fourths` are sums of powers of the errors. The shape is inf where one replicate
    outweighs the rest, whatever the others' shape.
    """
    largest = tails.top.max(axis=1) ** 2
    shapes = np.zeros(len(largest))
    for row in np.flatnonzero(np.isfinite(largest) & (largest**2 > _NOTABLE_SHARE * fourths)):
        tail = tails.tail(int(row)) ** 2
        alone = largest[row] ** 2 > 0.5 * fourths[row]
        if shape := _heavy_shape(tail):
            shapes[row] = shape
        elif alone and largest[row] > max(_NOTABLE_SHARE, 100 / tails.count) * squares[row] and tail[0] > 0:
            shapes[row] = math.inf
    return shapes


def has_long_tail(tails: UpperTails, row: int, squares: float) -> bool:
    """Whether values of order 1, whose squares have this sum, may have no variance.

    It asks for less proof than `tail_shapes`, since a false alarm costs only a control variate.
    """
    largest = tails.top[row].max()
    is_notable = largest > 1 and largest**2 > _NOTABLE_SHARE * squares
    return bool(is_notable and largest > _LEAST_SPAN * tails.tail(row)[0])


def _heavy_shape(tail: np.ndarray) -> float:
    """The Pareto shape of sorted values if it rules out a variance, and else 0."""
    excesses = (tail - tail[0])[tail > tail[0] * (1 + 1e-9)]
    # A shrinking rule's errors pile up at a bound, which mimics a long tail in shape but not in span.
    if len(excesses) < _FEWEST_EXCESSES or tail[-1] <= _LEAST_SPAN * tail[0]:
        return 0
    shape = pareto_shape(excesses)
    # A short tail must show more, as the shape of normal errors (about 0.15) is then poorly known.
    return shape if shape > max(_NO_VARIANCE, 0.15 + 4 / math.sqrt(len(excesses))) else 0


def pareto_shape(excesses: np.ndarray) -> float:
    """The generalised Pareto shape of sorted positive values, by Zhang and Stephens's (2009) estimator."""
    count = len(excesses)
    points = 30 + math.isqrt(count)
    quartile = excesses[int(count / 4 + 0.5) - 1]
    grid = 1 / excesses[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    grid = grid[grid != 0]
    shapes = np.log1p(-np.outer(grid, excesses)).mean(axis=1)
    profile = count * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max())
    return float(np.log1p(-(weights @ grid / weights.sum()) * excesses).mean())
