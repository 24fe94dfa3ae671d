"""Priors for a. Each is held as point masses; a density becomes its quadrature nodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp

from ..errors import MisspecError
from ..numerics.panels import gauss, refined, series, unresolved
from ..numerics.typing import Array
from .arrays import on_arrays

LARGEST_Z = 1024  # a density is resolved well enough for the posterior at any |z| up to here
EXTENT = LARGEST_Z + 32
UNDERFLOW = -690.0  # the log of a density that has lost its digits

_BLOCK = 64
_NEGLIGIBLE = 45.0  # on the log scale


class Distribution(Protocol):
    """What a prior needs of a continuous SciPy distribution."""

    def logpdf(self, x: Array, /) -> ArrayLike: ...
    def support(self) -> tuple[float, float]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """A prior for a. Given as a rule, it stands for its posterior mean (5.10).

    Make one with `at`, `from_density`, `from_log_density`, `from_distribution` or `mixture`.

    Attributes
    ----------
    points : ndarray
        The values of a that have mass, in increasing order. For a density, its quadrature nodes.
    log_masses : ndarray
        The logarithm of the mass at each.

    Examples
    --------
    >>> from misspec.estimators import Prior, rule
    >>> print(f"{rule(Prior.at([-1, 1])).estimate(0.5):.4f}")  # tanh(0.5)
    0.4621
    """

    points: Array
    log_masses: Array

    @staticmethod
    def at(points: ArrayLike, masses: ArrayLike = 1.0) -> "Prior":
        """A prior of point masses.

        Parameters
        ----------
        points : array_like
            The values of a.
        masses : array_like, optional
            Equal unless given. They need not sum to 1.

        Returns
        -------
        Prior
        """
        places = np.atleast_1d(np.asarray(points, dtype=float))
        if places.ndim != 1 or not np.isfinite(places).all():
            raise MisspecError("a prior's points must be a list of finite numbers")
        return _ordered(places, _log_shares(masses, len(places)))

    @staticmethod
    def from_density(
        density: Callable[..., ArrayLike], low: float = -math.inf, high: float = math.inf
    ) -> "Prior":
        """A prior with this density.

        Parameters
        ----------
        density : callable
            A function of a. It need not integrate to 1, and may have jumps and poles.
        low : float, default -inf
            The support's lower end.
        high : float, default inf
            The support's upper end.

        Returns
        -------
        Prior
        """
        evaluate = on_arrays(density, "the prior's density")

        def log_density(a: Array) -> Array:
            logs = np.log(evaluate(a))
            return np.where(logs < UNDERFLOW, -np.inf, logs)

        return _discretised(log_density, low, high)

    @staticmethod
    def from_log_density(
        log_density: Callable[..., ArrayLike], low: float = -math.inf, high: float = math.inf
    ) -> "Prior":
        """A prior from its log-density, which does not underflow in the tails.

        Parameters
        ----------
        log_density : callable
            A function of a, up to a constant.
        low : float, default -inf
            The support's lower end.
        high : float, default inf
            The support's upper end.

        Returns
        -------
        Prior
        """
        return _discretised(on_arrays(log_density, "the prior's log-density"), low, high)

    @staticmethod
    def from_distribution(distribution: Distribution) -> "Prior":
        """A prior from a SciPy distribution.

        Parameters
        ----------
        distribution : Distribution
            A continuous one, such as `scipy.stats.t(3)`.

        Returns
        -------
        Prior
        """
        if not hasattr(distribution, "logpdf"):
            raise MisspecError(
                f"expected a Prior or a continuous SciPy distribution, not {type(distribution).__name__}"
            )
        return Prior.from_log_density(distribution.logpdf, *map(float, distribution.support()))

    @staticmethod
    def mixture(*parts: tuple[float, "Prior | Distribution"]) -> "Prior":
        """A mixture of priors.

        Parameters
        ----------
        *parts : tuple of (float, Prior or SciPy distribution)
            Each part with its probability.

        Returns
        -------
        Prior
        """
        shares = _log_shares([share for share, _ in parts], len(parts))
        priors = [part if isinstance(part, Prior) else Prior.from_distribution(part) for _, part in parts]
        log_masses = [share + prior.log_masses for share, prior in zip(shares, priors, strict=True)]
        return _ordered(np.concatenate([prior.points for prior in priors]), np.concatenate(log_masses))

    def posterior(self, z: Array) -> tuple[Array, Array]:
        """The mean and variance of a, given Z = z.

        Parameters
        ----------
        z : ndarray
            A flat array of values of Z.

        Returns
        -------
        means, variances : ndarray
            One of each for each z.
        """
        tilted = self.log_masses - self.points**2 / 2
        means, variances = np.empty(len(z)), np.empty(len(z))
        order = np.argsort(z)
        for start in range(0, len(z), _BLOCK):
            block = order[start : start + _BLOCK]
            # The posterior moves up with z, so the block's ends bound the points that matter.
            first, last = (_weighty(tilted + z[end] * self.points) for end in (block[0], block[-1]))
            near = slice(first[0], last[-1] + 1)
            logs = tilted[near] + z[block, None] * self.points[near]
            masses = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), UNDERFLOW))
            masses /= masses.sum(axis=1, keepdims=True)
            means[block] = masses @ self.points[near]
            variances[block] = np.vecdot(masses, (self.points[near] - means[block, None]) ** 2)
        return means, variances


def _weighty(logs: Array) -> NDArray[np.intp]:
    return np.flatnonzero(logs >= logs.max() - _NEGLIGIBLE)


def _log_shares(masses: ArrayLike, count: int) -> Array:
    given = np.asarray(masses, dtype=float)
    if given.shape not in ((), (count,)):
        raise MisspecError(f"a prior with {count} points needs {count} masses, not {given.size}")
    shares = np.broadcast_to(given, count)
    if not (np.isfinite(shares).all() and (shares >= 0).all() and shares.any()):
        raise MisspecError("a prior's masses must be finite, at least 0 and not all 0")
    with np.errstate(divide="ignore"):
        return np.log(shares / shares.sum())


def _ordered(points: Array, log_masses: Array) -> Prior:
    kept = np.flatnonzero(np.isfinite(log_masses))
    if not len(kept):
        raise MisspecError(
            f"the prior has no mass for |a| < {EXTENT}; if its support is short, give low and high"
        )
    kept = kept[np.argsort(points[kept])]
    return Prior(points[kept], log_masses[kept])


def _discretised(log_density: Callable[[Array], Array], low: float, high: float) -> Prior:
    if not low < high:
        raise MisspecError(f"a prior needs low < high, not {low:g} and {high:g}")

    def logs_at(a: Array) -> Array:
        inside = (low < a) & (a < high)
        logs = np.full(a.shape, -np.inf)
        with np.errstate(all="ignore"):
            logs[inside] = log_density(a[inside])
        return logs

    def needs_halving(probes: Array) -> Array:
        logs = logs_at(probes)
        finite = np.isfinite(logs)
        values = np.where(finite, logs, 0)
        curved = np.logical_or(unresolved(values), series(values)[:, 2] > 1)
        # Leave alone what no z can give posterior weight, or a sharp peak's tails would need endless panels.
        tilted = np.where(finite, logs - probes**2 / 2, -np.inf)
        peak = tilted.argmax()
        reachable = tilted + LARGEST_Z * np.abs(probes - probes.flat[peak]) > tilted.flat[peak] - _NEGLIGIBLE
        return reachable.any(axis=1) & (curved | ~finite.all(axis=1))

    # The odd offset keeps kinks off the edges, so that the panels shrink towards them too.
    even = np.arange(-EXTENT - 1, EXTENT + 1) + 1 / math.e
    outer = EXTENT * 2.0 ** np.arange(1, 40)  # only for the total mass, which a mixture needs
    edges = np.concatenate([refined(np.unique(np.clip(even, low, high)), needs_halving), outer, -outer])
    points, widths = gauss(np.unique(np.clip(edges, low, high)))
    log_masses = logs_at(points) + np.log(widths)
    near = np.abs(points) < EXTENT
    if np.isnan(log_masses[near]).any():
        where = min(points[near & np.isnan(log_masses)], key=abs)
        raise MisspecError(
            f"the prior's density is negative or undefined at a = {where:.3g}; give low and high"
        )
    prior = _ordered(points[near], log_masses[near])
    return Prior(prior.points, prior.log_masses - logsumexp(log_masses[np.isfinite(log_masses)]))
