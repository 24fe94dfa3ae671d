"""Sums whose bits do not depend on the order of their terms, so that files may hold any runs of chunks.

Each is kept as two doubles along the first axis: its value, and what rounding has left out of that.
"""

import math

import numpy as np

from ...estimators.compiled.runtime.jit import entry


def exactly(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, *values.shape))
    sums[0] = values
    return sums


def added(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Exact while the terms lie within about 2⁵⁰ of each other, and else good to 32 digits."""
    if not first.size:
        return first
    total = np.array(first, float, order="C")
    _add(total.reshape(2, -1), np.array(second, float, order="C").reshape(2, -1))
    return total


@entry
def _add(total: np.ndarray, term: np.ndarray) -> None:
    for i in range(total.shape[1]):
        rounded = total[0, i] + term[0, i]
        lost = 0.0
        if math.isfinite(rounded):
            # Knuth's two-sum, twice: to find what was lost, and to move all that it can into the value.
            part = rounded - total[0, i]
            lost = (total[0, i] - (rounded - part)) + (term[0, i] - part) + total[1, i] + term[1, i]
            value = rounded + lost
            part = value - rounded
            rounded, lost = value, (rounded - (value - part)) + (lost - part)
        total[0, i], total[1, i] = rounded, lost
