"""How much misspecification a narrow model tolerates, from the information alone (3, 4C, 4F, 5I)."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ..errors import MisspecError
from ..numerics.roots import first_reaching_zero
from ..numerics.typing import Array
from ..rules.quadrature import normal_density

# Both apply to the information scaled to a unit diagonal.
_ASYMMETRY = 1e-6
_SINGULAR = 1e-7  # a diagonal entry of its Cholesky factor


@dataclass(frozen=True, eq=False)
class Tolerance:
    """How much misspecification a narrow model tolerates, from its information matrix.

    Parameters
    ----------
    information : array_like
        J at the narrow model, per observation, with the departures last.
    q : int, default 1
        The number of departures.
    boundary : bool, default False
        Whether only γ ≥ γ₀ is possible. It needs q = 1.

    Examples
    --------
    >>> from misspec.estimators import Tolerance
    >>> tolerance = Tolerance([[1, 1], [1, 5]])
    >>> round(tolerance.kappa(), 6), round(tolerance.a(1.5), 6)
    (0.5, 3.0)
    """

    information: ArrayLike
    q: int = 1
    boundary: bool = False

    def __post_init__(self) -> None:
        matrix = np.array(self.information, dtype=float, ndmin=2)
        object.__setattr__(self, "information", matrix)
        if matrix.shape != (len(matrix), len(matrix)) or not 1 <= self.q <= len(matrix):
            raise MisspecError(
                f"the information must be a square matrix with at least q = {self.q} rows, q ≥ 1"
            )
        if self.boundary and self.q > 1:
            raise MisspecError(
                "the limit theory covers γ₀ at the end of its range only for a single departure"
            )
        _ = self.factor

    @cached_property
    def factor(self) -> Array:
        """The lower triangular L with J = LL′.

        Returns
        -------
        ndarray of shape (p + q, p + q)
        """
        matrix = np.asarray(self.information)
        singular = MisspecError("the information is singular: the data cannot tell all the parameters apart")
        if not (np.isfinite(matrix).all() and (np.diag(matrix) > 0).all()):
            raise singular
        units = np.sqrt(np.diag(matrix))
        correlations = matrix / np.outer(units, units)
        if np.abs(correlations - correlations.T).max() > _ASYMMETRY:
            raise MisspecError("the information must be a symmetric matrix")
        try:
            factor = np.linalg.cholesky(correlations)
        except np.linalg.LinAlgError:
            raise singular from None
        if np.diag(factor).min() < _SINGULAR:
            raise singular
        return units[:, None] * factor

    @property
    def p(self) -> int:
        """The number of the narrow model's parameters.

        Returns
        -------
        int
        """
        return len(self.factor) - self.q

    @cached_property
    def whitener(self) -> Array:
        """The W with W′W = Q⁻¹, so that Z = W·√n(γ̂ − γ₀) has independent components of variance 1.

        Returns
        -------
        ndarray of shape (q, q)
        """
        return self.factor[self.p :, self.p :].T

    @cached_property
    def Q(self) -> Array:
        """J²², the limit variance of √n γ̂. The tolerance ellipsoid is δ′Q⁻¹δ ≤ 1.

        Returns
        -------
        ndarray of shape (q, q)
        """
        root = np.linalg.inv(self.whitener)
        return root @ root.T

    def delta(self, a: float, direction: ArrayLike | None = None) -> Array:
        """The δ that lies at `a` along the direction.

        Parameters
        ----------
        a : float
            The departure in standard errors.
        direction : array_like, optional
            A direction in γ; all ones unless given.

        Returns
        -------
        ndarray of shape (q,)
        """
        towards = np.ones(self.q) if direction is None else self.vector(direction, "direction")
        if not towards.any():
            raise MisspecError("direction must not be all zeros")
        return a * towards / np.linalg.norm(self.whitener @ towards)

    def a(self, delta: ArrayLike) -> float:
        """δ/κ, or for q > 1 the unsigned √(δ′Q⁻¹δ).

        Parameters
        ----------
        delta : array_like
            δ = √n(γ − γ₀), a number for each departure.

        Returns
        -------
        float
        """
        whitened = self.whitener @ self.vector(delta, "delta")
        return float(whitened[0] if self.q == 1 else np.linalg.norm(whitened))

    def kappa(self, direction: ArrayLike | None = None) -> float:
        """κ, or for q > 1 the distance to the tolerance ellipsoid along the direction.

        Parameters
        ----------
        direction : array_like, optional
            A direction in γ; all ones unless given.

        Returns
        -------
        float
        """
        return float(np.linalg.norm(self.delta(1, direction)))

    @property
    def radius(self) -> float:
        """The |δ| up to which narrow beats wide: κ, or 0.84κ in the boundary case.

        Returns
        -------
        float
        """
        return self.kappa() * (boundary_crossing() if self.boundary else 1)

    @property
    def semi_axes(self) -> Array:
        """The principal semi-axes of the tolerance ellipsoid, as rows, longest first.

        Returns
        -------
        ndarray of shape (q, q)
        """
        variances, directions = np.linalg.eigh(self.Q)
        return (directions * np.sqrt(variances)).T[::-1]

    @property
    def d(self) -> float:
        """κ²J₂₂, or for q > 1 its mean over directions, Tr(J₂₂Q)/q.

        Returns
        -------
        float
        """
        return float(np.trace(self._j22 @ self.Q) / self.q)

    @property
    def rho2(self) -> float:
        """The squared maximal correlation of the departure's score with the narrow model's: 1 − 1/d.

        Returns
        -------
        float
        """
        return 1 - 1 / self.d

    def l2_distance(self, direction: ArrayLike | None = None) -> float:
        """n·∫(f − f₀)²/f₀ at a = 1 along the direction: δ′J₂₂δ.

        Parameters
        ----------
        direction : array_like, optional
            A direction in γ; all ones unless given.

        Returns
        -------
        float
        """
        delta = self.delta(1, direction)
        return float(delta @ self._j22 @ delta)

    def kl_distance(self, direction: ArrayLike | None = None) -> float:
        """n times the Kullback-Leibler distance at a = 1 along the direction.

        Parameters
        ----------
        direction : array_like, optional
            A direction in γ; all ones unless given.

        Returns
        -------
        float
        """
        return self.l2_distance(direction) / 2

    def vector(self, values: ArrayLike, name: str) -> Array:
        """`values`, checked to be a finite number for each departure.

        Parameters
        ----------
        values : array_like
            The numbers to check.
        name : str
            What an error message calls them.

        Returns
        -------
        ndarray of shape (q,)
        """
        vector = np.array(values, dtype=float, ndmin=1)
        if vector.shape != (self.q,) or not np.isfinite(vector).all():
            raise MisspecError(f"{name} needs one finite number for each departure, and there are {self.q}")
        return vector

    @property
    def _j22(self) -> Array:
        return np.asarray(self.information)[self.p :, self.p :]


@cache
def boundary_crossing() -> float:
    """The a at which a² equals the wide risk of the boundary case, Φ(a) − aφ(a) + a²Φ(−a)."""
    return first_reaching_zero(lambda a: float((a**2 - 1) * ndtr(a) + a * normal_density(a)), 0, math.sqrt(2))
