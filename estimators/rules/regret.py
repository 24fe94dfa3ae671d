"""Rules that adapt to an unknown bound on |a| (Armstrong, Kline and Sun, "Adapting to Misspecification").

With r = |b|κ/τ, a rule's risk relative to the wide fit is 1 − r² + r²R(a). Its regret at a is the ratio
of that to the same quantity for the minimax rule that knows the bound |a|.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import cast

import numpy as np

from ..numerics.typing import Array
from .formulas import efron_morris
from .least_favourable import least_favourable, smallest_largest_risk, symmetric_prior
from .quadrature import risks
from .rule import Curve
from .table import Table

_LARGEST_BOUND = 16.0
_SPACING = 0.15
_SMALLEST_R = 0.01  # the rules converge as r → 0, and change no further below this
_BLEND_CENTRE = 10.0


def minimax_risks(bounds: Array) -> Array:
    """The minimax risk for |a| ≤ each bound, to 3e-4."""
    # Beyond the solved bounds, Bickel's 1 − π²/m², shifted to join them.
    shift = math.pi / math.sqrt(1 - smallest_largest_risk(_LARGEST_BOUND, _SPACING)) - _LARGEST_BOUND
    solved = _solved_risks()(np.minimum(bounds, _LARGEST_BOUND))
    return np.where(bounds <= _LARGEST_BOUND, solved, 1 - (math.pi / (bounds + shift)) ** 2)


def regrets(risk: Array, a: Array, r: float) -> Array:
    return (1 - r**2 + r**2 * risk) / (1 - r**2 + r**2 * minimax_risks(np.abs(a)))


def adaptive_soft(r: float) -> Curve:
    """Soft thresholding, at the threshold of least regret; r defaults to the cell's own."""
    return efron_morris(best_soft_threshold(r))


@lru_cache(maxsize=256)
def best_soft_threshold(r: float) -> float:
    """The m for which `efron_morris(m)` has the least regret at this r.

    Parameters
    ----------
    r : float
        r = |b|κ/τ, between 0 and 1.

    Returns
    -------
    float
        The threshold m.
    """
    from scipy.optimize import OptimizeResult, minimize_scalar

    a = np.append(np.linspace(0, 10, 401), 1e4)

    def largest_regret(m: float) -> float:
        return regrets(risks(efron_morris(m), a), a, max(r, _SMALLEST_R)).max()

    result = minimize_scalar(largest_regret, bounds=(0.1, 5), method="bounded", options={"xatol": 1e-6})
    return float(cast(OptimizeResult, result).x)


def adaptive(r: float) -> Curve:
    """The rule of least regret; r defaults to the cell's own."""
    offset = 1 / max(r, _SMALLEST_R) ** 2 - 1
    points = np.linspace(0, _LARGEST_BOUND, 161)
    start = np.exp(-best_soft_threshold(r) * points)
    masses, regret = least_favourable(points, offset + minimax_risks(points), offset, start)
    prior = symmetric_prior(points, masses)
    # The grid's end would bound â. So pass gradually, before it, to the translation of the same regret.
    shift = math.sqrt(regret * (offset + float(minimax_risks(np.array(_BLEND_CENTRE - 2)))) - offset - 1)

    def weight(z: Array) -> Array:
        translated = -np.expm1(-((np.minimum(z, 100) / _BLEND_CENTRE) ** 6))
        estimate = prior.posterior(np.minimum(z, 2 * _LARGEST_BOUND))[0]
        return ((1 - translated) * estimate + translated * (z - shift)) / z

    return Table(weight, inner=prior.posterior(np.zeros(1))[1][0], outer=1)


@cache
def _solved_risks() -> Callable[[Array], Array]:
    from scipy.interpolate import CubicSpline

    bounds = np.concatenate(
        [np.arange(0, 2, 0.1), np.arange(2, 5, 0.25), [5, 6, 7, 8, 10, 13, _LARGEST_BOUND]]
    )
    # In units of the best linear rule's risk, which has the right form at both ends.
    ratios = [smallest_largest_risk(m, _SPACING) * (1 + m**-2) if m else 1.0 for m in bounds]
    ratio = CubicSpline(bounds, ratios)
    return lambda m: ratio(m) * m**2 / (1 + m**2)
