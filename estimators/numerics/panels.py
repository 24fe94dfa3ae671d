"""Composite Gauss-Legendre quadrature, on panels that are halved until a function is smooth on each."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev, legendre

from .typing import Array

ORDER = 12

_NODES, _WEIGHTS = legendre.leggauss(ORDER)
_PROBES = chebyshev.chebpts2(33)
_VALUES_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_PROBES, len(_PROBES) - 1)).T
_MOST_HALVINGS = 60
_MOST_PANELS = 20_000
_RESOLVED = 1e-7  # the size of a Chebyshev coefficient that may be left out
_ROUNDING = 1e-13


def gauss(edges: Array) -> tuple[Array, Array]:
    """Nodes and weights, ORDER of them between each pair of edges along the last axis."""
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], ORDER * (edges.shape[-1] - 1))
    return (edges[..., :-1, None] + half * (1 + _NODES)).reshape(shape), (half * _WEIGHTS).reshape(shape)


def series(values: Array) -> Array:
    """The sizes of the Chebyshev coefficients of each panel, from its row of values at the probes."""
    return np.abs(values @ _VALUES_TO_SERIES)


def unresolved(values: Array) -> Array:
    """Whether each panel's values are too far from a polynomial for `gauss`, whose error is the square."""
    return series(values)[:, ORDER:].max(axis=1) > _RESOLVED + _ROUNDING * np.abs(values).max(axis=1)


def refined(edges: Array, needs_halving: Callable[[Array], Array]) -> Array:
    """Halve panels for as long as `needs_halving` says so of their row of probes, which includes both ends.

    Panels thus shrink geometrically towards each jump, kink or pole, wherever it lies.
    """
    all_edges = [edges]
    low, high = edges[:-1], edges[1:]
    for _ in range(_MOST_HALVINGS):
        middle, half = (low + high) / 2, (high - low) / 2
        halved = np.logical_and(
            needs_halving(middle[:, None] + half[:, None] * _PROBES), half > _ROUNDING * abs(middle)
        )
        all_edges.append(middle[halved])
        low, high = np.append(low[halved], middle[halved]), np.append(middle[halved], high[halved])
        if not 0 < len(low) < _MOST_PANELS:
            break
    return np.unique(np.concatenate(all_edges))
