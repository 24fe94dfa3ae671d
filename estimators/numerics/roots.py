"""A root finder for the summary's path, where importing SciPy's would cost more than all the roots."""

import math
from collections.abc import Callable

_TOLERANCE = 1e-13  # in the function's value, and in x as a share of the bracket

_SCANNED = (0.5, 1, 1.5, 2, 3, 4, 6)
_HALVINGS = 5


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


def first_crossing(difference: Callable[[float], float], sign: int) -> float:
    """The root nearest 0 on the side `sign`, or NaN. `difference` may be NaN from some point on."""
    from scipy.optimize import brentq

    inner, at_inner = 0.0, difference(0.0)
    for outer in (sign * a for a in _SCANNED):
        at_outer = difference(outer)
        is_last = math.isnan(at_outer)
        for _ in range(_HALVINGS if is_last else 0):
            # The crossing may lie between here and that point.
            middle = (inner + outer) / 2
            if (at_middle := difference(middle)) * at_inner > 0:
                inner, at_inner = middle, at_middle
            else:
                outer, at_outer = middle, at_middle
        if at_inner * at_outer <= 0 and at_inner != at_outer:
            return float(brentq(difference, inner, outer, xtol=1e-4, full_output=True)[0])
        if is_last:
            break
        inner, at_inner = outer, at_outer
    return math.nan
