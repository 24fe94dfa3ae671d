"""Absolute in place of squared error (5H), where ρ = |b|κ/τ₀ matters as well as a."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.roots import first_reaching_zero
from ..numerics.typing import Array
from ..rules import catalogue
from ..rules.catalogue import RuleLike
from .checks import checked
from .curves import departures
from .problem import Limit
from .tolerance import Tolerance

_MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)


def l1_risk(rule: RuleLike, a: ArrayLike, rho: ArrayLike, *, boundary: bool = False) -> Array:
    """The risk in absolute error: E|Λ|/τ₀ = E L(ρ(â(Z) − a)), with L(x) = E|x + N(0, 1)|.

    Parameters
    ----------
    rule : str, Rule, Prior or callable
        A rule, in any form that `rule` takes.
    a : array_like
        The departure in standard errors, δ/κ.
    rho : array_like
        ρ = |b|κ/τ₀.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible, so that Z is replaced by max(Z, 0).

    Returns
    -------
    ndarray
        The risk, with `a` and `rho` broadcast together.
    """
    resolved, standard = catalogue.rule(rule), Tolerance(np.eye(2), 1, boundary)

    def at(a: float, rho: float) -> float:
        return Limit(standard, [1, rho], a).mean_absolute_error(resolved)

    return np.vectorize(at, otypes=[float])(departures(a, boundary), checked(rho, "rho", 0, 1e12))[()]


def l1_radius(rho: ArrayLike) -> Array:
    """a₀(ρ), up to which narrow beats wide in absolute error. It falls from 1 to √(2/π).

    Parameters
    ----------
    rho : array_like
        ρ = |b|κ/τ₀.

    Returns
    -------
    ndarray
        a₀, in the shape of `rho`.
    """
    return np.vectorize(_radius, otypes=[float])(np.clip(checked(rho, "rho", 0, np.inf), 1e-8, 1e12))[()]


def _radius(rho: float) -> float:
    # Both sides of L(ρa) = √(1 + ρ²)·L(0), less L(0) and written so that nothing cancels at small ρ.
    wide = _MEAN_ABSOLUTE_NORMAL * rho**2 / (math.hypot(1, rho) + 1)

    def narrow(x: float) -> float:
        return x * math.erf(x / math.sqrt(2)) + _MEAN_ABSOLUTE_NORMAL * math.expm1(-(x**2) / 2)

    return first_reaching_zero(lambda a: narrow(rho * a) / wide - 1, 0.5, 1.5)
