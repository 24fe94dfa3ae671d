"""Least favourable priors, and the minimax rule for |a| ≤ m (5G)."""

import math
from functools import cache

import numpy as np

from ..numerics.threads import one_thread
from ..numerics.typing import Array
from .bayes import posterior_mean
from .priors import Prior
from .quadrature import REACH, normal_density
from .rule import Constant, Curve

_SPACING = 0.04  # of the points that may have mass; the risk is then within 3e-5 of minimax
_MOST_STEPS = 500
_DUALITY_GAP = 1e-8  # relative to the Bayes risk
_Z_STEP = 0.125  # the trapezoid rule converges geometrically for these smooth integrands


def minimax(m: float) -> Curve:
    """Minimax for |a| ≤ m: Bayes, for the least favourable prior (5G)."""
    if m == 0:
        return Constant(0)
    points = _grid(m, _SPACING)
    masses, _ = least_favourable(points, np.ones(len(points)))
    return posterior_mean(symmetric_prior(points, masses))


@cache
def smallest_largest_risk(m: float, spacing: float = _SPACING) -> float:
    """The minimax risk for |a| ≤ m."""
    points = _grid(m, spacing)
    return least_favourable(points, np.ones(len(points)))[1] if m else 0.0


def symmetric_prior(points: Array, masses: Array) -> Prior:
    return Prior.at(np.append(points, -points), np.append(masses, masses))


@one_thread()
def least_favourable(
    points: Array, yardstick: Array, offset: float = 0.0, start: Array | None = None
) -> tuple[Array, float]:
    """The masses at ±points whose Bayes rule minimises max (offset + R(a))/yardstick(a), and that minimum.

    They maximise offset + Bayes risk, which is concave, subject to masses·yardstick = 1. The method is
    primal-dual interior-point. Its barrier follows `start`, so that tiny masses in a tail are accurate too.
    """
    risks_and_curvature = _BayesRisk(points)
    barrier = np.ones(len(points)) if start is None else start
    barrier = barrier / (barrier @ yardstick)
    masses, slack = barrier, yardstick
    for _ in range(_MOST_STEPS):
        risks, curvature = risks_and_curvature(masses)
        gains = offset + risks
        value = float(masses @ gains)
        excess = np.max(gains / yardstick) - value  # the minimum lies between value and value + excess
        if excess < _DUALITY_GAP * (masses @ risks):
            return masses, value
        # The barrier must not fall faster than the worst point's excess, however small its mass.
        target = 0.2 * max(masses @ slack, 2 * excess) * barrier * yardstick
        # A point whose slack has fallen far behind would take wild steps, and the search could cycle.
        slack = np.maximum(slack, np.maximum((value + excess) * yardstick - gains, 0.1 * target / masses))
        # Newton's equations, for relative changes of the masses and scaled to a unit diagonal.
        matrix = curvature * np.outer(masses, masses) + np.diag(masses * slack)
        unit = np.sqrt(np.diag(matrix))
        sides = np.stack([masses * (gains - value * yardstick) + target, masses * yardstick], axis=1)
        ascent, normal = (np.linalg.solve(matrix / np.outer(unit, unit), sides / unit[:, None]).T) / unit
        change = ascent - normal * (sides[:, 1] @ ascent) / (sides[:, 1] @ normal)
        slack_change = target / (masses * slack) - 1 - change
        # No mass more than halves or doubles, since the risks are far from linear in small masses.
        step = 0.9 / max(0.9, -1.8 * change.min(), change.max(), -slack_change.min())
        masses, slack = masses * (1 + step * change), slack * (1 + step * slack_change)
    raise ArithmeticError("the search for the least favourable prior did not converge")


class _BayesRisk:
    """The Bayes risk's gradient in the masses, which is R at each point, and minus its Hessian."""

    def __init__(self, points: Array) -> None:
        z = np.arange(_Z_STEP / 2, points[-1] + REACH, _Z_STEP)  # by symmetry, half of the line will do
        self._points = points[:, None]
        self._above, self._below = normal_density(z - self._points), normal_density(z + self._points)

    def __call__(self, masses: Array) -> tuple[Array, Array]:
        a, above, below = self._points, self._above, self._below
        marginal = masses @ (above + below)
        estimate = masses @ (a * (above - below)) / marginal
        risks = _Z_STEP * (above * (a - estimate) ** 2 + below * (a + estimate) ** 2).sum(axis=1)
        pull = (above * (a - estimate) - below * (a + estimate)) / np.sqrt(marginal)
        return risks, 2 * _Z_STEP * pull @ pull.T


def _grid(m: float, spacing: float) -> Array:
    return np.linspace(0, m, 2 + math.ceil(m / spacing))
