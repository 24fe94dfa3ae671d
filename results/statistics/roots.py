"""Where a curve that is known with noise, at a few points, first crosses zero."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

NOT_BRACKETED = "the grid does not bracket a crossing"
_CLEAR = 2.5  # standard errors from zero at which a point's sign is believed
_REACH = 0.8  # how far from the root points still steady the fit
_PASSES = 3
_POINTS = 4  # the fewest that a local fit uses, where there are so many


@dataclass(frozen=True)
class Root:
    """NaN if there is none. `grid_error` is how far a fit of one degree less would move it."""

    place: float = math.nan
    error: float = math.nan
    grid_error: float = math.nan
    note: str = ""


def first_root(x: np.ndarray, y: np.ndarray, errors: np.ndarray, guide: Callable[[float], float]) -> Root:
    """The first crossing from x = 0 upwards, for increasing x and independent errors.

    `guide` is roughly the curve. Only the gap to it is interpolated, so a coarse grid still serves.
    """
    ahead = np.flatnonzero(x >= 0)
    if len(ahead) and ahead[0] > 0 and x[ahead[0]] > 0:
        ahead = np.r_[ahead[0] - 1, ahead]
    signs = np.where(np.abs(y) > _CLEAR * errors, np.sign(y), 0)
    clear = ahead[signs[ahead] != 0]
    if not len(clear):
        return Root(note="the rules do not differ beyond Monte Carlo error")
    opposite = clear[signs[clear] != signs[clear[0]]]
    high = opposite[0] if len(opposite) else ahead[-1]
    low = clear[(clear < high) | (clear == clear[0])][-1]
    if low == high or signs[high] == signs[low]:
        return Root(note=NOT_BRACKETED)
    # A crossing at a grid point, the last one too, is as likely to be estimated just beyond it.
    slack = np.diff(x[low : high + 1]).min() / 4
    bracket = max(x[low] - slack, 0), x[high] + slack
    gaps, degree = y - np.array([guide(each) for each in x]), min(len(x), _POINTS) - 1
    # The window follows the root smoothly. One that jumped with the points' signs would widen its tails.
    place, error, weights = sum(bracket) / 2, math.nan, np.ones(len(x))
    for _ in range(_PASSES):
        weights = _window(np.abs(x - place), bracket[1] - bracket[0], degree)
        place, error = _fitted_root(x, gaps, errors, weights, degree, guide, bracket)
        if math.isnan(place):
            return Root(note=NOT_BRACKETED)
    rougher, _ = _fitted_root(x, gaps, errors, weights, degree - 1, guide, bracket)
    crosses_back = (signs[clear[clear > high]] == signs[low]).any()
    return Root(
        place, error, abs(rougher - place), "the rules cross again further out" if crosses_back else ""
    )


def _window(distances: np.ndarray, bracket_width: float, degree: int) -> np.ndarray:
    """Tricube weights, which reach past the bracket and past as many points as the polynomial needs."""
    reach = max(_REACH, bracket_width, 1.3 * np.sort(distances)[degree])
    return np.maximum(1 - (distances / reach) ** 3, 0) ** 3


def _fitted_root(
    x: np.ndarray,
    gaps: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    degree: int,
    guide: Callable[[float], float],
    bracket: tuple[float, float],
) -> tuple[float, float]:
    """The root of guide + a polynomial fitted to the gaps, and its standard error by the delta method."""
    from scipy.optimize import brentq

    centre, width = sum(bracket) / 2, bracket[1] - bracket[0]
    scales = np.sqrt(weights)
    solver = np.linalg.pinv(np.vander((x - centre) / width, degree + 1) * scales[:, None]) * scales

    def influences(place: float) -> np.ndarray:
        return ((place - centre) / width) ** np.arange(degree, -1, -1) @ solver

    def curve(place: float) -> float:
        return guide(place) + float(influences(place) @ gaps)

    if curve(bracket[0]) * curve(bracket[1]) > 0:
        return math.nan, math.nan
    place, step = brentq(curve, *bracket, xtol=1e-14, full_output=True)[0], 1e-4 * width
    slope = (curve(place + step) - curve(place - step)) / (2 * step)
    return place, float(np.linalg.norm(influences(place) * errors) / abs(slope))
