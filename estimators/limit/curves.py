"""The risk curve R(a) = E(â(Z) − a)² of any rule, and its features (5D, 5H, 6)."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MisspecError
from ..numerics.roots import first_reaching_zero
from ..numerics.typing import Array
from ..rules import catalogue
from ..rules.arguments import check_ranges
from ..rules.catalogue import RuleLike
from ..rules.least_favourable import smallest_largest_risk
from ..rules.quadrature import LARGEST_A, risks
from ..rules.regret import regrets
from ..rules.rule import Rule
from ..specs.calls import Call
from .checks import checked

if TYPE_CHECKING:
    import pandas as pd

_FAR = 1e5
_TIED_RISKS = 1e-10
# Relative differences between risks.
_TIED_PEAKS, _LEVEL = 1e-7, 1e-9
_STILL_GROWING = 1.001  # from _FAR/2 to _FAR
USUAL_A = np.linspace(0, 5, 11)


class Peak(NamedTuple):
    """A supremum over a.

    Attributes
    ----------
    value : float
        The supremum.
    a : float
        Where it is reached; infinite if it is only approached.
    """

    value: float
    a: float


def risk(rule: RuleLike, a: ArrayLike, *, boundary: bool = False) -> Array:
    """A rule's limit risk R(a) = E(â(Z) − a)², where Z ~ N(a, 1).

    Parameters
    ----------
    rule : str, Rule, Prior or callable
        A rule, in any form that `rule` takes.
    a : array_like
        The departure in standard errors, δ/κ.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible, so that Z is replaced by max(Z, 0).

    Returns
    -------
    ndarray
        R(a), in the shape of `a`.

    Examples
    --------
    >>> from misspec.estimators import risk
    >>> risk("narrow", [0, 1, 2]).round(3)
    array([0., 1., 4.])
    >>> print(f"{risk('eb', 0):.3f}")
    0.467
    """
    return risks(catalogue.rule(rule).curve, departures(a, boundary), boundary)[()]


def risk_table(
    rules: Sequence[RuleLike] | RuleLike = catalogue.PAPER_RULES,
    a: ArrayLike = USUAL_A,
    *,
    boundary: bool = False,
    n: float | None = None,
    r: float | None = None,
) -> "pd.DataFrame":
    """R(a) for several rules, as a table.

    Parameters
    ----------
    rules : rule or sequence of rules, optional
        By default, the paper's.
    a : array_like, optional
        Values of δ/κ; by default 0, 0.5, ..., 5.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible, so that Z is replaced by max(Z, 0).
    n : float, optional
        The sample size, for the rules that need it.
    r : float, optional
        r = |b|κ/τ, for the rules that need it.

    Returns
    -------
    DataFrame
        The columns `rule`, `a` and `risk`.
    """
    import pandas as pd

    at = departures(a, boundary).ravel()
    resolved = catalogue.several(rules, n=n, r=r)
    return pd.DataFrame(
        [
            (one.name, *pair)
            for one in resolved
            for pair in zip(at, risk(one, at, boundary=boundary), strict=True)
        ],
        columns=["rule", "a", "risk"],
    )


def hodges_risk(theta: ArrayLike, n: ArrayLike) -> Array:
    """The exact n·MSE of the Hodges-Le Cam estimator, X̄ set to 0 if |X̄| ≤ n^(−1/4), for N(θ, 1) data.

    Parameters
    ----------
    theta : array_like
        The true mean.
    n : array_like
        The sample size.

    Returns
    -------
    ndarray
        n·MSE, with `theta` and `n` broadcast together.
    """
    means, sizes = np.broadcast_arrays(checked(theta, "theta", -math.inf, math.inf), checked(n, "n", 1, 1e12))
    # Far beyond the cut-off the risk is 1, whatever the distance.
    a = np.clip(means * np.sqrt(sizes), -_FAR, _FAR)
    values = np.empty(a.shape)
    for size in np.unique(sizes):
        values[sizes == size] = risk(f"hodges(n={size})", a[sizes == size])
    return values[()]


def max_risk(rule: RuleLike, *, bound: float = math.inf, boundary: bool = False) -> Peak:
    """The largest R(a) for |a| ≤ bound.

    Parameters
    ----------
    rule : str, Rule, Prior or callable
        A rule, in any form that `rule` takes.
    bound : float, default inf
        The largest |a|.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible, so that Z is replaced by max(Z, 0).

    Returns
    -------
    Peak
        The largest risk, `value`, and the `a` at which it is reached.
    """
    resolved = catalogue.rule(rule)
    return _supremum(lambda a: risk(resolved, a, boundary=boundary), resolved, bound, boundary)


def regret(rule: RuleLike, r: float) -> Peak:
    """The largest ratio of the rule's n·MSE to that of the minimax rule which knows |a|.

    Parameters
    ----------
    rule : str, Rule, Prior or callable
        A rule, in any form that `rule` takes.
    r : float
        r = |b|κ/τ, between 0 and 1.

    Returns
    -------
    Peak
        The largest ratio, `value`, and the `a` at which it is reached.
    """
    check_ranges(Call("regret", {"r": r}))
    resolved = catalogue.rule(rule, r=r)
    return _supremum(lambda a: regrets(risk(resolved, a), a, r), resolved, math.inf, False)


def minimax_risk(m: ArrayLike) -> Array:
    """The least that any rule's largest risk over |a| ≤ m can be.

    Parameters
    ----------
    m : array_like
        The bound on |a|, at most 30.

    Returns
    -------
    ndarray
        The risk, in the shape of `m`.
    """
    return np.vectorize(smallest_largest_risk, otypes=[float])(checked(m, "m", 0, 30))[()]


def crossings(
    first: RuleLike, second: RuleLike, *, low: float = 0, high: float = 10, boundary: bool = False
) -> list[float]:
    """Each a between low and high at which the two rules' risks cross.

    Parameters
    ----------
    first : str, Rule, Prior or callable
        A rule, in any form that `rule` takes.
    second : str, Rule, Prior or callable
        The rule to compare it with.
    low : float, default 0
        The least a.
    high : float, default 10
        The largest a, at most 2000 above `low`.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible, so that Z is replaced by max(Z, 0).

    Returns
    -------
    list of float
        The crossings, in increasing order.
    """
    one, other = catalogue.rule(first), catalogue.rule(second)
    start, stop = departures([max(low, 0) if boundary else low, high], boundary)
    if not 0 < stop - start <= 2000:
        raise MisspecError(f"crossings needs high above low, by at most 2000, not {low:g} and {high:g}")
    grid = np.linspace(start, stop, 2 + round(20 * (stop - start)))
    return sign_changes(
        lambda a: risk(one, a, boundary=boundary) - risk(other, a, boundary=boundary), grid, _TIED_RISKS
    )


def sign_changes(function: Callable[[Array], Array], grid: Array, negligible: float) -> list[float]:
    """The roots that the grid brackets. Values within `negligible` of 0 are ties, and have no sign."""
    values = function(grid)
    signed = np.abs(values) > negligible
    grid, signs = grid[signed], np.sign(values[signed])
    return [
        float(
            first_reaching_zero(lambda a, i=i: signs[i + 1] * float(function(np.array(a))), *grid[i : i + 2])
        )
        for i in np.flatnonzero(signs[:-1] != signs[1:])
    ]


def departures(a: ArrayLike, boundary: bool) -> Array:
    """The values of a, checked."""
    return checked(
        a, "in the boundary case, a" if boundary else "a", 0 if boundary else -LARGEST_A, LARGEST_A
    )


def _supremum(function: Callable[[Array], Array], rule: Rule, bound: float, boundary: bool) -> Peak:
    reach = min(float(checked(bound, "bound", 0, math.inf)), _FAR)
    near = np.linspace(-12, 12, 241)
    sizes = np.concatenate([*(abs(z) + near for z in {0, *rule.curve.breaks}), np.geomspace(12, _FAR, 80)])
    sizes = np.unique(np.clip(np.round(sizes, 9), 0, reach))
    sides = [sizes] if boundary else [sizes, -sizes]
    peaks = [_peak_on(function, side, unbounded=bound > _FAR) for side in sides]
    # Of equal peaks, report the positive one.
    return peaks[-1] if peaks[-1].value > peaks[0].value * (1 + _TIED_PEAKS) else peaks[0]


def _peak_on(function: Callable[[Array], Array], grid: Array, unbounded: bool) -> Peak:
    values = function(grid)
    if unbounded:
        end, half_way = math.copysign(math.inf, grid[-1]), float(function(grid[-1:] / 2)[0])
        if values[-1] > _STILL_GROWING * half_way:
            return Peak(math.inf, end)
        if values[-1] > values.max() * (1 - _LEVEL) > values[0]:
            # A bounded risk nears its limit as 1/a at the slowest, which this extrapolation removes.
            return Peak(2 * float(values[-1]) - half_way, end)
    if np.ptp(values) <= _LEVEL * values.max():
        return Peak(float(values[0]), 0.0)
    for _ in range(4):
        best = values.argmax()
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 65)
        values = function(grid)
    return Peak(float(values.max()), round(float(grid[values.argmax()]), 7) + 0.0)
