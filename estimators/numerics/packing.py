"""A symmetric matrix that is kept as its lower triangle, row by row."""

import math
from functools import cache

import numpy as np


@cache
def packed_places(length: int) -> np.ndarray:
    """For each entry of the matrix, its place in a triangle of that length."""
    i, j = np.indices([math.isqrt(2 * length)] * 2)
    return np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j)
