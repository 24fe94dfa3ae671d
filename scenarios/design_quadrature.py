"""Nodes and weights for expectations over independent standard draws, of which a redrawn design is made."""

import itertools
import math
from functools import cache

import numpy as np
from scipy import special
from scipy.stats import qmc

_NODES = 2**14
_HIGHEST_DEGREE = 6  # of the exact moments of one draw
_FEW_DRAWS = 4  # up to so many, all the moments of that total degree are exact
# Nodes come from a wider law, since the tails carry the high moments. With many draws it is less wide.
_EXTRA_VARIANCE, _EXTRA_MEAN = 1.0, 1.0


@cache
def standard_rule(law: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Quasi-random nodes, one to a row, and weights adjusted so that the law's low moments are exact."""
    u = qmc.Sobol(count, scramble=False).random(_NODES) + 0.5 / _NODES
    widening = min(1.0, _FEW_DRAWS / count)
    if law == "normal":
        variance = 1 + _EXTRA_VARIANCE * widening
        nodes = math.sqrt(variance) * special.ndtri(u)
        log_weights = -(nodes**2) * (1 - 1 / variance) / 2
    elif law == "exponential":
        mean = 1 + _EXTRA_MEAN * widening
        nodes = -mean * np.log(u)
        log_weights = -nodes * (1 - 1 / mean)
    else:
        nodes, log_weights = u, np.zeros_like(u)
    weights = special.softmax(log_weights.sum(axis=1))

    # Every product of orthogonal polynomials but the first, which is 1, must have mean 0.
    polynomials = [_orthonormal(law, degree, nodes.T) for degree in range(_HIGHEST_DEGREE + 1)]
    products = (math.prod(polynomials[d][k] for k, d in term.items()) for term in _terms(count))
    basis = np.array([np.ones(_NODES), *products])
    errors = basis @ weights - np.eye(len(basis))[0]
    return nodes, weights * (1 - np.linalg.solve((basis * weights) @ basis.T, errors) @ basis)


def _orthonormal(law: str, degree: int, x: np.ndarray) -> np.ndarray:
    if law == "normal":
        return special.eval_hermitenorm(degree, x) / math.sqrt(math.factorial(degree))
    if law == "exponential":
        return special.eval_laguerre(degree, x)
    return special.eval_sh_legendre(degree, x) * math.sqrt(2 * degree + 1)


def _terms(count: int) -> list[dict[int, int]]:
    """The degree in each draw of each moment that is made exact. A cross-term's variance is among them."""
    if count <= _FEW_DRAWS:
        degrees = itertools.product(range(_HIGHEST_DEGREE + 1), repeat=count)
        return [dict(enumerate(each)) for each in degrees if 0 < sum(each) <= _HIGHEST_DEGREE]
    alone = [{k: degree} for k in range(count) for degree in range(1, 5)]
    pairs = itertools.product(itertools.combinations(range(count), 2), (1, 2), (1, 2))
    return alone + [{j: a, k: b} for (j, k), a, b in pairs]
