"""The focused criterion and the weights of least estimated risk, for each sample's own Q̂ and b̂.

Whitened, the departure is estimated by Z and the estimand looks along u, so that b′Qb = |u|². A submodel
keeps the projection of each on its own departures.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compiled.runtime.jit import entry, routine
from ..numerics.typing import Array
from .combination import Fits

NEEDS = ("delta_hat", "Q_hat", "b_hat")
FIC, MALLOWS, PLUG_IN = range(3)
_RIDGE = 1e-10  # many weights give one estimate where submodels outnumber departures; this picks one
_GAIN = 1e-9  # the least fall in the criterion, over its size, for which a submodel gets weight


class _Tree(NamedTuple):
    """Each submodel is its parent with one more departure. Node 0 is the narrow model."""

    parents: np.ndarray
    columns: np.ndarray
    places: np.ndarray  # of the members


def solved(criterion: int, fits: Fits, members: tuple[int, ...]) -> Array:
    """By member and sample: FIC/b′Qb, or the weights that minimise the criterion."""
    delta, b = (np.ascontiguousarray(fits[name].T) for name in ("delta_hat", "b_hat"))
    out, tree = np.empty((len(delta), len(members))), _tree(members)
    sizes = np.array([member.bit_count() for member in members], float)
    _solve_each(criterion, variances(fits), delta, b, tree.parents, tree.columns, tree.places, sizes, out)
    return out.T


def variances(fits: Fits) -> Array:
    """Q̂ by sample, or just once if all samples share it, as in the limit."""
    matrices = fits["Q_hat"]
    return np.array(
        np.moveaxis(matrices[..., :1] if matrices.strides[-1] == 0 else matrices, -1, 0), order="C"
    )


@lru_cache(maxsize=64)
def _tree(members: Sequence[int]) -> _Tree:
    nodes = sorted({member & (2**j - 1) for member in members for j in range(member.bit_length() + 1)})
    place = {node: k for k, node in enumerate(nodes)}
    columns = [max(node.bit_length() - 1, 0) for node in nodes]
    parents = [place[node & ~(1 << j)] for node, j in zip(nodes, columns, strict=True)]
    return _Tree(np.array(parents), np.array(columns), np.array([place[member] for member in members]))


@entry
def _solve_each(
    criterion: int,
    variance: Array,
    delta: Array,
    b: Array,
    parents: np.ndarray,
    columns: np.ndarray,
    places: np.ndarray,
    sizes: Array,
    out: Array,
) -> None:
    q, count, room = delta.shape[1], len(places), delta.shape[1] + 4
    root, whitener, basis = np.zeros((q, q)), np.zeros((q, q)), np.zeros((len(parents), q))
    z, u = np.empty(q), np.empty(q)
    kept_z, kept_u = np.zeros((len(parents), q)), np.zeros((len(parents), q))
    points, costs = np.zeros((count, q + 1)), np.zeros(count)
    active, work = np.empty(room, np.int64), np.empty((room + 3, room))
    for r in range(len(delta)):
        if r < len(variance):
            root[:] = variance[r]
            _cholesky(root, q)
            for j in range(q):
                whitener[j] = 0
                whitener[j, j] = 1
                _forward(root, whitener[j], q)
            _orthogonalise(whitener, parents, columns, basis)
        for i in range(q):
            z[i], u[i] = delta[r, i], 0.0
            for k in range(i, q):
                u[i] += root[k, i] * b[r, k]
        _forward(root, z, q)
        _project(basis, parents, z, kept_z)
        _project(basis, parents, u, kept_u)
        spread, whole_bias = _dot(u, u), _dot(u, z)
        if not np.isfinite(spread + whole_bias):
            out[r] = np.nan
            continue
        for s in range(count):
            node = places[s]
            bias = whole_bias - _dot(kept_u[node], z)
            if criterion == FIC:
                out[r, s] = (bias**2 + 2 * _dot(kept_u[node], u)) / spread if spread > 0 else 0.0
            elif criterion == MALLOWS:
                for i in range(q):
                    points[s, i] = z[i] - kept_z[node, i]
                costs[s] = sizes[s]
            else:
                for i in range(q):
                    points[s, i] = kept_u[node, i]
                points[s, q] = bias
        if criterion != FIC:
            _on_simplex(points, costs, active, work, out[r])


@routine
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@routine
def _cholesky(matrix: Array, size: int) -> None:
    """The lower triangle becomes its factor."""
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(rest) if i == j else rest / matrix[j, j]


@routine
def _forward(factor: Array, vector: Array, size: int) -> None:
    for i in range(size):
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] /= factor[i, i]


@routine
def _backward(factor: Array, vector: Array, size: int) -> None:
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= factor[k, i] * vector[k]
        vector[i] /= factor[i, i]


@routine
def _orthogonalise(directions: Array, parents: np.ndarray, columns: np.ndarray, basis: Array) -> None:
    """The unit vector that each submodel adds to its parent's space."""
    q = len(directions)
    for node in range(1, len(parents)):
        own, ancestor = basis[node], parents[node]
        for i in range(q):
            own[i] = directions[columns[node], i]
        while ancestor:
            shared = _dot(own, basis[ancestor])
            for i in range(q):
                own[i] -= shared * basis[ancestor, i]
            ancestor = parents[ancestor]
        scale = 1 / np.sqrt(_dot(own, own))
        for i in range(q):
            own[i] *= scale


@routine
def _project(basis: Array, parents: np.ndarray, vector: Array, kept: Array) -> None:
    for node in range(1, len(parents)):
        along = _dot(basis[node], vector)
        for i in range(len(vector)):
            kept[node, i] = kept[parents[node], i] + along * basis[node, i]


@routine
def _on_simplex(points: Array, costs: Array, active: np.ndarray, work: Array, weights: Array) -> None:
    """The weights that minimise |Σ w·point|² + 2 Σ w·cost, by Wolfe's active sets."""
    size, least, scale = 1, np.inf, 0.0
    for s in range(len(points)):
        weights[s], alone = 0.0, _dot(points[s], points[s]) + 2 * costs[s]
        scale = max(scale, alone)
        if alone < least:
            least, active[0] = alone, s
    weights[active[0]] = 1.0
    mean = work[-1]
    for _ in range(20 * len(active)):
        for i in range(points.shape[1]):
            mean[i] = 0.0
            for k in range(size):
                mean[i] += weights[active[k]] * points[active[k], i]
        entering, steepest, current = 0, np.inf, 0.0
        for s in range(len(points)):
            slope = _dot(points[s], mean) + costs[s]
            current += weights[s] * slope
            if slope < steepest and weights[s] == 0:
                entering, steepest = s, slope
        if steepest >= current - _GAIN * scale or size == len(active):
            return
        active[size] = entering
        size = _descend(points, costs, active, size + 1, scale, work, weights)


@routine
def _descend(
    points: Array, costs: Array, active: np.ndarray, size: int, scale: float, work: Array, weights: Array
) -> int:
    """Move to the best weights on the active points, dropping any that reach 0. Gives how many remain."""
    free, pull = work[-2], work[-3]
    while True:
        # Since the weights sum to 1, adding `scale` to every product changes only the conditioning.
        for i in range(size):
            for j in range(i + 1):
                work[i, j] = _dot(points[active[i]], points[active[j]]) + scale
            work[i, i] += _RIDGE * scale
            free[i], pull[i] = 1.0, costs[active[i]]
        _cholesky(work, size)
        for vector in (free, pull):
            _forward(work, vector, size)
            _backward(work, vector, size)
        free_sum, pull_sum = 0.0, 1.0
        for i in range(size):
            free_sum, pull_sum = free_sum + free[i], pull_sum + pull[i]
        step, leaving = 1.0, -1
        for i in range(size):
            free[i], now = pull_sum / free_sum * free[i] - pull[i], weights[active[i]]
            if free[i] < 0 and now / (now - free[i]) < step:
                step, leaving = now / (now - free[i]), i
        total = 0.0
        for i in range(size):
            weights[active[i]] += step * (free[i] - weights[active[i]])
            total += weights[active[i]]
        for i in range(size):
            weights[active[i]] /= total
        if leaving < 0:
            return size
        weights[active[leaving]] = 0.0
        size -= 1
        active[leaving] = active[size]
