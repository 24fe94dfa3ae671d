"""The limit experiment as a batch of Gaussian fits, to which any rule or interval can be applied.

The narrow estimator's own noise τ₀N is independent of the rest and moves every estimate alike. So it is
left out here and added exactly afterwards, which is right for whatever moves with the estimates.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from ..numerics.typing import Array
from ..rules.combination import Fits
from ..rules.submodels import freed
from .tolerance import Tolerance

_SOBOL_POWER = 17
_SOBOL_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class LimitExperiment:
    """In whitened coordinates, Z ~ N(a, I). The estimand's true value is 0."""

    tolerance: Tolerance
    a: Array
    b: Array
    tau0: float
    n: int

    @property
    def unseen_noise(self) -> float:
        """The standard deviation of what moves every estimate alike, and is left out of the fits."""
        return self.tau0

    def batches(self) -> Iterator[Fits]:
        """Fits at quasi-random points, all equally likely."""
        return (self.fits(noise) for noise in self._noise())

    def fits(self, noise: Array, shift: float = 0.0) -> Fits:
        """The fits for standard normal `noise`, with every estimate moved by `shift`."""
        z, narrow, wide = self._draw(noise)
        q, root_n, count = self.tolerance.q, math.sqrt(self.n), z.shape[1]
        narrow_error, wide_error = self._standard_errors()

        def submodel_estimates() -> Array:
            # What the fits differ by beyond b′Z, which is nothing in the limit, is shared out as b is.
            seen = self._projections @ self.b
            shares = seen @ self.b / (self.b @ self.b or 1)
            return (narrow - seen @ z + np.outer(shares, wide - narrow + self.b @ z)) / root_n + shift

        quantities = _OnDemand(
            se_narrow=lambda: np.full(count, narrow_error / root_n),
            se_wide=lambda: np.full(count, wide_error / root_n),
            submodel_estimate=submodel_estimates,
            submodel_loglik=lambda: ((self._projections @ z) * z).sum(axis=1) / 2,
        )
        statistic = z[0] if q == 1 else np.linalg.norm(z, axis=0)
        return Fits(narrow / root_n + shift, wide / root_n + shift, statistic, self.n, q, quantities)

    def _noise(self) -> list[Array]:
        return quasi_normal(self.tolerance.q)

    def _draw(self, noise: Array) -> tuple[Array, Array, Array]:
        """Z, and the errors of the narrow and the wide estimate on the √n scale."""
        z = self.a[:, None] + noise
        if self.tolerance.boundary:
            z = np.maximum(z, 0)
        narrow = np.full(z.shape[1], self.b @ self.a)
        return z, narrow, narrow - self.b @ z

    def _standard_errors(self) -> tuple[float, float]:
        return self.tau0, math.hypot(self.tau0, *self.b)

    def moves_with_estimates(self, function: Callable[[Fits], Array]) -> bool:
        """Whether adding a constant to every estimate adds it to what `function` gives."""
        noise = self._noise()[0][:, :64]
        shift = math.hypot(self.tau0, *self.b) / math.sqrt(self.n)
        moved = function(self.fits(noise, shift)) - function(self.fits(noise))
        return bool(np.mean(abs(moved - shift) <= 1e-6 * shift) > 0.95)

    def has(self, quantity: str) -> bool:
        return quantity in self.fits(self._noise()[0][:, :1]).quantities

    @cached_property
    def _projections(self) -> Array:
        return submodel_projections(self.tolerance.whitener)


class _OnDemand(Mapping[str, Array]):
    def __init__(self, **makers: Callable[[], Array]) -> None:
        self._makers = {name: cache(maker) for name, maker in makers.items()}

    def __getitem__(self, name: str) -> Array:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __contains__(self, name: object) -> bool:
        return name in self._makers


def submodel_projections(whitener: Array) -> Array:
    """For each submodel, the projection on its departures in whitened coordinates."""
    q = len(whitener)
    bases = (np.linalg.qr(whitener[:, freed(s, q)])[0] for s in range(2**q))
    return np.array([basis @ basis.T for basis in bases])


@cache
def quasi_normal(q: int, power: int = _SOBOL_POWER) -> list[Array]:
    from scipy.stats import qmc

    points = ndtri(qmc.Sobol(q, bits=52, rng=0).random_base2(power)).T
    # Exact first and second moments make the result exact wherever one submodel has all the weight.
    points -= points.mean(axis=1, keepdims=True)
    points = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(points, bias=True))), points)
    return [block.copy() for block in np.hsplit(points, points.shape[1] // _SOBOL_BLOCK)]
