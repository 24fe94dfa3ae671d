"""Checking the numbers that a user gives to a function of the limit theory."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MisspecError
from ..numerics.typing import Array


def checked(values: ArrayLike, name: str, low: float, high: float) -> Array:
    """`values` as an array, all of it between low and high."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise MisspecError(f"{name} must be a number or an array of numbers, not {values!r}") from None
    outside = ~((low <= array) & (array <= high))
    if outside.any():
        raise MisspecError(f"{name} must be between {low:g} and {high:g}, not {array[outside][0]:g}")
    return array
