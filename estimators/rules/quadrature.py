"""Expectations over Z ~ N(a, 1) for any rule, from nodes that all nearby values of a share."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from ..errors import MisspecError
from ..numerics.panels import gauss, refined, unresolved
from ..numerics.typing import Array
from .rule import Curve

LARGEST_A = 1e6
REACH = 9  # standard deviations; the normal law has 2e-19 beyond
_SHARED_WIDTH = 4
_ON_A_KNOT = 1e-200
_KNOTS = _SHARED_WIDTH / 2 * np.sin(np.pi * np.arange(-16, 17) / 32)
_KNOT_SIGNS = (-1.0) ** np.arange(33) * np.r_[0.5, np.ones(31), 0.5]


def normal_density(x: Array | float) -> Array:
    return np.exp(-0.5 * np.square(x)) / math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Nodes:
    """Points z with â(z). In the boundary case the first is 0, and stands for all Z ≤ 0."""

    edges: Array
    z: Array
    widths: Array
    estimates: Array
    boundary: bool

    def probabilities(self, a: Array) -> Array:
        """A row for each a."""
        probabilities = normal_density(self.z - a[:, None]) * self.widths
        if self.boundary:
            probabilities[:, 0] = ndtr(-a)
        return probabilities

    def risks(self, a: Array) -> Array:
        return np.vecdot((self.estimates - a[:, None]) ** 2, self.probabilities(a))


def nodes_near(curve: Curve, a: float, boundary: bool) -> Nodes:
    return _nodes(curve, round(a / _SHARED_WIDTH), boundary)


def risks(curve: Curve, a: Array, boundary: bool = False) -> Array:
    """E(â(Z) − a)² at each a. In the boundary case Z is replaced by max(Z, 0)."""
    flat = a.ravel()
    groups = np.rint(flat / _SHARED_WIDTH)
    values = np.empty(flat.shape)
    for group in np.unique(groups):
        nodes, members = _nodes(curve, int(group), boundary), groups == group
        at = flat[members]
        if len(at) <= len(_KNOTS):
            values[members] = nodes.risks(at)
        else:
            centre = group * _SHARED_WIDTH
            values[members] = _interpolated(nodes.risks(centre + _KNOTS), at - centre)
    return values.reshape(a.shape)


def _interpolated(at_knots: Array, x: Array) -> Array:
    """The barycentric formula. However rough the rule, its risk is so smooth that this loses nothing."""
    gaps = x - _KNOTS[:, None]
    gaps[np.abs(gaps) < _ON_A_KNOT] = _ON_A_KNOT
    terms = _KNOT_SIGNS[:, None] / gaps
    return at_knots @ terms / terms.sum(axis=0)


@lru_cache(maxsize=1024)
def smooth_edges(curve: Curve, low: int, high: int) -> Array:
    """Panels from `low` to `high`, at most 1 wide, on each of which â is smooth."""

    def needs_halving(probes: Array) -> Array:
        return unresolved(finite_estimates(curve, just_inside(probes)))

    return refined(
        np.union1d(np.arange(low, high + 1.0), [z for z in curve.breaks if low < z < high]), needs_halving
    )


def just_inside(rows: Array) -> Array:
    """Each ascending row with its ends moved inwards, to the near side of any jump there."""
    margin = 1e-14 * np.abs(rows[:, [0, -1]]).max(axis=1, keepdims=True)
    return np.clip(rows, rows[:, :1] + margin, rows[:, -1:] - margin)


def finite_estimates(curve: Curve, z: Array) -> Array:
    estimates = curve.estimates(z.ravel()).reshape(z.shape)
    if not np.isfinite(estimates).all():
        where = z[~np.isfinite(estimates)][0]
        raise MisspecError(f"the rule has no finite value at z = {where:.6g}, so it has no risk")
    return estimates


@lru_cache(maxsize=1024)
def _nodes(curve: Curve, group: int, boundary: bool) -> Nodes:
    centre, half = group * _SHARED_WIDTH, _SHARED_WIDTH // 2 + REACH
    low, high = centre - half, centre + half
    edges = smooth_edges(curve, max(low, 0), max(high, 1)) if boundary else smooth_edges(curve, low, high)
    z, widths = gauss(edges)
    if boundary:
        z, widths = np.append(0.0, z), np.append(0.0, widths)
    return Nodes(edges, z, widths, finite_estimates(curve, z), boundary)
