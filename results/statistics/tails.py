"""Whether the tail of the squared errors leaves the standard error of their mean any meaning."""

import math

import numpy as np

from .order import OrderStatistics

_FEWEST_EXCESSES = 10
_LEAST_SPAN = 10


def tail_shapes(order: OrderStatistics, squares: np.ndarray, fourths: np.ndarray) -> np.ndarray:
    """For each contender, 0 if its tail is harmless, or else the tail's Pareto shape (above 0.5).

    `squares` and `fourths` are sums of powers of the errors. The shape is inf where one replicate
    outweighs the rest, whatever the others' shape.
    """
    largest = order.top.max(axis=1) ** 2
    shapes = np.zeros(len(largest))
    # While no replicate holds much of the variance, that is well estimated, even if the tail looks long.
    for row in np.flatnonzero(np.isfinite(largest) & (largest**2 > 0.05 * fourths)):
        tail = order.tail(int(row)) ** 2
        excesses = (tail - tail[0])[tail > tail[0] * (1 + 1e-9)]
        # A shrinking rule's errors pile up at a bound, which mimics a long tail in shape but not in span.
        if len(excesses) >= _FEWEST_EXCESSES and tail[-1] > _LEAST_SPAN * tail[0]:
            shape = pareto_shape(excesses)
            # A short tail must show more, as the shape of normal errors (about 0.15) is then poorly known.
            if shape > max(0.5, 0.15 + 4 / math.sqrt(len(excesses))):
                shapes[row] = shape
                continue
        alone = largest[row] ** 2 > 0.5 * fourths[row]
        if alone and largest[row] > max(0.05, 100 / order.count) * squares[row] and tail[0] > 0:
            shapes[row] = math.inf
    return shapes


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
