"""A root finder for the summary's path, where importing SciPy's would cost more than all the roots."""

from collections.abc import Callable

_TOLERANCE = 1e-13  # in the function's value, and in x as a share of the bracket


def first_reaching_zero(function: Callable[[float], float], low: float, high: float) -> float:
    """The least x in [low, high] at which a non-decreasing function, perhaps with jumps, is at least 0."""
    below, above = function(low), function(high)
    if below >= 0:
        return low
    tolerance = _TOLERANCE * (high - low)
    moved = 0
    # The Illinois method. One end moving thrice in a row hints at a jump, which only halving can find.
    while high - low > tolerance:
        secant = low - below * (high - low) / (above - below)
        x = secant if abs(moved) < 3 and low < secant < high else (low + high) / 2
        value = function(x)
        if abs(value) < _TOLERANCE or not low < x < high:
            return x
        if value > 0:
            high, above, below, moved = x, value, below / (2 if moved > 0 else 1), max(moved, 0) + 1
        else:
            low, below, above, moved = x, value, above / (2 if moved < 0 else 1), min(moved, 0) - 1
    return high
