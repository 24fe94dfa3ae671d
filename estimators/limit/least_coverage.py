"""The search for the departure at which an interval covers least."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..rules.combination import Combination, unwrapped
from ..rules.componentwise import Componentwise
from ..rules.quadrature import LARGEST_A
from ..rules.rule import Rule
from ..rules.submodels import SubmodelRule
from .problem import Limit

_SEARCHED_A = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 7, 10, 30, 0.99 * LARGEST_A])


def signs_of_a(limit: Limit, rule: Combination) -> list[int]:
    """Only a user's rule can treat the two signs differently."""
    inner = unwrapped(rule)
    is_odd = isinstance(inner, SubmodelRule | Componentwise)
    if isinstance(inner, Rule):
        is_odd = np.allclose(inner.weight(_SEARCHED_A), inner.weight(-_SEARCHED_A))
    return [1] if limit.tolerance.boundary or is_odd else [1, -1]


def at_worst(limit: Limit, a: float) -> Limit:
    """The problem at `a`, in the direction that biases the estimand most."""
    tolerance = limit.tolerance
    worst = None if tolerance.q == 1 or limit.b_is_zero else tolerance.Q @ limit.b
    return replace(limit, delta=tolerance.delta(a, worst))


def least_coverage(limit: Limit, rule: Combination, coverage: Callable[[Limit], float]) -> float:
    searched = {
        sign * a: coverage(at_worst(limit, sign * a)) for sign in signs_of_a(limit, rule) for a in _SEARCHED_A
    }
    lowest = min(searched, key=lambda a: searched[a])
    near = [lowest + step for step in (-0.3, -0.15, 0.15, 0.3) if 0 < abs(lowest) < 10]
    return min([searched[lowest], *(coverage(at_worst(limit, a)) for a in near)])
