"""Expectations under a true distribution: the information, least false values and sandwich variances."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..compiled.codegen.program import in_lanes, padded, program
from ..compiled.simd.lanes import aligned
from ..compiled.solver.driver import run_kernel
from ..errors import MisspecError
from ..models.model import Model
from .fitter import unpacked

_STEP = 0.07
_ROWS_AT_ONCE = 16_384
_MOST_NODES = {
    "real": 2_000,
    "binary": 2**21,
    "count": 2**21,
    "categorical": 2**21,
}  # on each side of the centre
_NORMAL_IQR = 1.35
_OUTER_FROM = 0.9  # of the nodes' reach
_NEGLIGIBLE_MASS = 1e-14
_MAX_ITERATIONS = 100
_CONVERGED = 1e-12  # a squared Newton decrement
_ROUNDING = 1e-12  # of a mean log-density
_REMOTE_SHARE = 0.02  # information is taken for infinite if this share of it is from the remotest nodes


@dataclass(frozen=True)
class Moments:
    """Means, for one observation, of the log-density's value, score and negative Hessian."""

    value: float
    score: np.ndarray
    information: np.ndarray
    score_variance: np.ndarray  # of the score for θ; NaN if too few samples show it
    diverges: np.ndarray  # for each parameter, whether its information has no finite mean
    mass: float = 1.0

    @classmethod
    def from_packed(
        cls,
        size: int,
        packed: np.ndarray,
        score_variance: np.ndarray,
        diverges: np.ndarray,
        mass: float = 1.0,
    ) -> "Moments":
        return cls(
            packed[0], packed[1 : 1 + size], unpacked(packed[1 + size :]), score_variance, diverges, mass
        )


def diagonal_places(size: int) -> np.ndarray:
    """The places of the information's diagonal in a packed expansion."""
    k = np.arange(size)
    return 1 + size + k * (k + 3) // 2


class Quadrature:
    """Integrates, or sums, over the one data column at each row of the design."""

    def __init__(
        self,
        model: Model,
        constants: Sequence[float],
        design: np.ndarray,
        pilot: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        """`pilot` has draws of y down each column, one column for each row. It only places the nodes.

        The rows have `weights` that sum to 1, by default equal ones.
        """
        self._weights = np.full(len(design), 1 / len(design)) if weights is None else weights
        self._model, self._constants, self._design = model, list(constants), design
        (self._y,) = model.columns
        ordered = np.sort(self._y.unbounded(pilot), axis=0)
        low, self._centre, high = (ordered[len(ordered) * k // 4] for k in (1, 2, 3))
        self._spread = np.ones(len(design)) if self._y.kind != "real" else (high - low) / _NORMAL_IQR
        reach = {"real": 80, "binary": 1, "count": int(30 + 12 * (high - low).max())}
        self._reach = reach.get(self._y.kind) or 2 * self._y.levels

        def generate() -> str:
            from ..compiled.codegen.moments import moments_program

            return moments_program(model)

        self._program = program(f"moments of {model.identity}", generate)
        self._arrays = None

    def moments(self, at: np.ndarray) -> Moments:
        size, p = len(at), len(self._model.theta)
        end = 3 + size * (size + 3) // 2
        remote = end + p * (p + 1) // 2
        totals, variance = np.zeros(remote + size), np.zeros((p, p))
        for start in range(0, len(self._design), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            integrals, weights = self._integrals(at, rows, remote + size), self._weights[rows]
            with np.errstate(all="ignore"):
                integrals[1:] /= integrals[0]
                totals += (integrals * weights).sum(axis=1)
                variance -= (integrals[3 : 3 + p] * weights) @ integrals[3 : 3 + p].T
        diverges = abs(totals[remote:]) > _REMOTE_SHARE * abs(totals[2 + diagonal_places(size)])
        variance += unpacked(totals[end:remote])
        return Moments.from_packed(size, totals[2:end], variance, diverges, totals[0])

    def _integrals(self, at: np.ndarray, rows: slice, count: int) -> np.ndarray:
        centre = self._centre[rows]
        given = in_lanes(
            [
                *(np.full(len(centre), value) for value in at),
                centre,
                self._spread[rows],
                *self._design[rows].T,
            ]
        )
        out = aligned(count, padded(len(centre)))
        while True:
            self._arrays = self._arrays or self._program.arrays(self._constants, self._nodes())
            run_kernel(self._program.address("moments"), self._arrays, given, out)
            if not np.any(out[1] > _NEGLIGIBLE_MASS * out[0]):
                return out[:, : len(centre)]
            if self._reach > _MOST_NODES[self._y.kind]:
                raise MisspecError(
                    f"the density's tails in {self._y} do not die out, so it has no finite mass"
                )
            self._reach, self._arrays = 2 * self._reach, None

    def _nodes(self) -> np.ndarray:
        """Each node's place and width, and whether it is so far out that it should have no mass."""
        k = np.arange(-self._reach, self._reach + 1.0)
        outer = abs(k) > max(_OUTER_FROM * self._reach, 1)
        if self._y.kind != "real":
            return np.column_stack([k, np.ones_like(k), outer])
        return np.column_stack([np.sinh(_STEP * k), _STEP * np.cosh(_STEP * k), outer])

    def least_false(self) -> np.ndarray:
        """The narrow model's parameter that is nearest in Kullback-Leibler distance, or NaN."""
        p = len(self._model.theta)
        point = np.array([*self._constants[:p], *(g.value for g in self._model.gamma)])
        return climbed(self.moments, point, p)


def climbed(
    moments: Callable[[np.ndarray], Moments],
    point: np.ndarray,
    size: int,
    lower: np.ndarray | float = -math.inf,
    upper: np.ndarray | float = math.inf,
) -> np.ndarray:
    """The maximum of the mean log-density over the first `size` parameters, by Newton's method; or NaN."""
    here = moments(point)
    for _ in range(_MAX_ITERATIONS):
        held = np.where(here.score > 0, point >= upper, point <= lower)
        free = np.flatnonzero(~held[:size])
        information = here.information[np.ix_(free, free)]
        if not (np.isfinite(information).all() and information.diagonal().all()):
            break
        scale = abs(information.diagonal()) ** -0.5
        values, vectors = np.linalg.eigh(information * np.outer(scale, scale))
        step = np.zeros_like(point)
        step[free] = scale * (vectors @ (vectors.T @ (scale * here.score[free]) / abs(values)))
        if step @ here.score < _CONVERGED:
            return np.clip(point + step, lower, upper)
        there = moments(np.clip(point + step, lower, upper))
        while not there.value >= here.value - _ROUNDING and abs(step).max() > 0:
            step /= 4
            there = moments(np.clip(point + step, lower, upper))
        point, here = np.clip(point + step, lower, upper), there
    return np.full_like(point, np.nan)
