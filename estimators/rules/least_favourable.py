"""Least favourable priors, and the minimax rule for |a| ≤ m (5G)."""

import math
from functools import cache

import numpy as np

from .bayes import posterior_mean
from .priors import Prior
from .quadrature import REACH, normal_density
from .rule import Array, Constant, Curve

_Z_STEP = 0.125  # the trapezoid rule converges geometrically for these smooth integrands


def minimax(m: float) -> Curve:
    """Minimax for |a| ≤ m: Bayes, for the least favourable prior (5G)."""
    if m == 0:
        return Constant(0)
    points = _grid(m, 0.04)
    masses, _ = least_favourable(points, np.ones(len(points)))
    return posterior_mean(symmetric_prior(points, masses))


@cache
def smallest_largest_risk(m: float) -> float:
    """The minimax risk for |a| ≤ m."""
    points = _grid(m, 0.15)
    return least_favourable(points, np.ones(len(points)))[1] if m else 0.0


def symmetric_prior(points: Array, masses: Array) -> Prior:
    return Prior.at(np.append(points, -points), np.append(masses, masses))


def least_favourable(
    points: Array, yardstick: Array, offset: float = 0.0, start: Array | None = None
) -> tuple[Array, float]:
    """The masses at ±points whose Bayes rule minimises max (offset + R(a))/yardstick(a), and that minimum.

    They maximise offset + Bayes risk, which is concave, subject to masses·yardstick = 1. The method is a
    primal-dual interior-point one. Its barrier follows `start`, so that tiny masses in a tail are accurate too.
    """
    risks_and_curvature = _BayesRisk(points)
    barrier = np.ones(len(points)) if start is None else start
    barrier = barrier / (barrier @ yardstick)
    masses, slack, value = barrier, yardstick.copy(), 0.0
    for _ in range(200):
        risks, curvature = risks_and_curvature(masses)
        gains = offset + risks
        value = float(masses @ gains)
        if np.max(gains / yardstick) - value < 1e-9 * (value - offset * masses.sum()):
            break
        target = 0.2 * (masses @ slack) / barrier.sum() * barrier
        # Newton's equations, for relative changes of the masses and scaled to a unit diagonal.
        matrix = curvature * np.outer(masses, masses) + np.diag(masses * slack)
        unit = np.sqrt(np.diag(matrix))
        sides = np.stack([masses * (gains - value * yardstick) + target, masses * yardstick], axis=1)
        ascent, normal = (np.linalg.solve(matrix / np.outer(unit, unit), sides / unit[:, None]).T) / unit
        change = ascent - normal * (sides[:, 1] @ ascent) / (sides[:, 1] @ normal)
        slack_change = target / (masses * slack) - 1 - change
        step = 0.9 / max(0.9, -change.min(), -slack_change.min())
        masses, slack = masses * (1 + step * change), slack * (1 + step * slack_change)
    return masses, value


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
