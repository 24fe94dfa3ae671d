"""Numbers as they are printed: an estimate gets the digits that its standard error supports."""

import math

EXACT = "(exact)"
_MOST_DIGITS = 6


def plain(value: float, decimals: int | None = None) -> str:
    """A number that has no standard error."""
    if decimals is not None and math.isfinite(value):
        return with_error(value, 0, decimals=decimals)[0]
    return "" if math.isnan(value) else f"{value + 0.0:.{_MOST_DIGITS}g}"


def with_error(
    value: float, error: float, *, compact: bool = False, decimals: int | None = None
) -> tuple[str, str]:
    """The estimate and its bracketed standard error, which shows as 2 to 19 units of the last digit.

    Given `decimals`, both have that many.
    """
    if not math.isfinite(value) or not math.isfinite(error):
        return rounded_like(value, value, error, decimals=decimals), ""
    exponent = _exponent(value, error)
    if decimals is None:
        place = _last_place(value, error, compact)
    else:
        exponent = max(exponent, 0)
        place = exponent - decimals
    shown = _digits(error, place, exponent) if error else "0"
    if error and not float(shown):
        shown = "<" + _digits(10.0**place, place, exponent)
    return _digits(value, place, exponent), f"({shown})"


def rounded_like(
    other: float, value: float, error: float, *, compact: bool = False, decimals: int | None = None
) -> str:
    """`other` with the digits of an estimate, so that the two can be compared at a glance."""
    if decimals is not None or not math.isfinite(other):
        return plain(other, decimals)
    if not math.isfinite(value) or not math.isfinite(error):
        value, error = other, abs(other) / 50
    elif abs(other) > 1000 * max(abs(value), error):
        value, error = other, 0
    return _digits(other, _last_place(value, error, compact), _exponent(value, error))


def _magnitude(value: float, error: float) -> int:
    magnitude = math.floor(math.log10(max(abs(value), error) or 1) + 1e-9)  # 1 − ε has the digits of 1
    return max(magnitude, -323)  # the next power of ten is 0 as a float


def _last_place(value: float, error: float, compact: bool) -> int:
    magnitude = _magnitude(value, error)
    digits = _MOST_DIGITS if not compact else 4 if magnitude >= 0 else 3
    finest = magnitude + 1 - (digits if error else min(digits, 4))
    return max(finest, math.floor(math.log10(error / 1.95))) if error else finest


def _exponent(value: float, error: float) -> int:
    magnitude = _magnitude(value, error)
    return 0 if -5 < magnitude < 6 else magnitude


def _digits(value: float, place: int, exponent: int) -> str:
    mantissa = round(value / 10.0**exponent, exponent - place) + 0.0
    return f"{mantissa:.{max(exponent - place, 0)}f}" + (f"e{exponent}" if exponent else "")
