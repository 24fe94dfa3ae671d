"""The limit experiment as a batch of Gaussian fits, to which any rule or interval can be applied.

The narrow estimator's own noise τ₀N is independent of the rest and moves every estimate alike. So it is
left out here and added exactly afterwards, which is right for whatever moves with the estimates.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np
from scipy.special import ndtri

from ..numerics.typing import Array
from ..rules.combination import Combination, Fits, OnHausman, hausman, unwrapped
from ..rules.componentwise import Componentwise
from ..rules.rule import Rule
from ..rules.submodels import LARGEST_Q, STEMS, SubmodelRule, freed
from .tolerance import Tolerance

_SOBOL_POWER, _ROUGH_POWER = 17, 12
_SOBOL_BLOCK = 2048
_FULL_WORK = 512  # submodels times q², up to which a rule gets all the points


@dataclass(frozen=True, eq=False)
class LimitExperiment:
    """In whitened coordinates, Z ~ N(a, I). The estimand's true value is 0."""

    tolerance: Tolerance
    a: Array
    b: Array
    tau0: float
    n: int
    gamma0: Array | float
    rough: bool

    @property
    def unseen_noise(self) -> float:
        """The standard deviation of what moves every estimate alike, and is left out of the fits."""
        return self.tau0

    @property
    def wide_error(self) -> float:
        """√n times the wide fit's standard error."""
        return self._standard_errors()[1]

    @property
    def r(self) -> float:
        """|b|κ/τ."""
        return min(float(np.linalg.norm(self.b)) / (self.wide_error or 1), 1)

    def batches(self, rule: Combination) -> Iterator[Fits]:
        """Fits at quasi-random points, all equally likely: fewer where the rule has many submodels."""
        q = self.tolerance.q
        excess = (len(rule.members) * q * q - 1) // _FULL_WORK if isinstance(rule, SubmodelRule) else 0
        return (self.fits(noise) for noise in self._noise(min(excess.bit_length(), 3)))

    def fits(self, noise: Array, shift: float = 0.0) -> Fits:
        """The fits for standard normal `noise`, with every estimate moved by `shift`."""
        z, narrow, wide = self._draw(noise)
        q, root_n, count = self.tolerance.q, math.sqrt(self.n), z.shape[1]
        narrow_error, wide_error = self._standard_errors()

        size, whitener = float(np.linalg.norm(self.b)), self.tolerance.whitener
        b = whitener.T @ self.b

        def shares(members: Sequence[int]) -> Array:
            """Of b′Qb, the variance that the wide fit adds."""
            return self._projections(members) @ self.b @ self.b / (size**2 or 1)

        def estimates(members: Sequence[int]) -> Array:
            # What the fits differ by beyond b′Z, which is nothing in the limit, is shared out as b is.
            seen, rest = self._projections(members) @ self.b, wide - narrow + self.b @ z
            return (narrow - seen @ z + np.outer(shares(members), rest)) / root_n + shift

        def logliks(members: Sequence[int]) -> Array:
            if len(members) == 1:
                return np.square(self._projections(members) @ z).sum(axis=1) / 2
            return self._projections(members).reshape(-1, q * q) @ (z[:, None] * z).reshape(q * q, -1) / 2

        def errors(members: Sequence[int]) -> Array:
            variances = narrow_error**2 + shares(members) * (wide_error**2 - narrow_error**2)
            return in_each(np.sqrt(variances) / root_n)

        def in_each(value: Array | float) -> Array:
            return np.broadcast_to(np.expand_dims(value, -1), (*np.shape(value), count))

        def delta_hat() -> Array:
            return np.linalg.inv(whitener) @ z

        quantities = _OnDemand(
            q,
            dict(zip(STEMS, (estimates, logliks, errors), strict=True)),
            se_narrow=lambda: np.full(count, narrow_error / root_n),
            se_wide=lambda: np.full(count, wide_error / root_n),
            r_hat=lambda: in_each(self.r),
            hausman=lambda: hausman(wide - narrow, np.array(size), b),
            delta_hat=delta_hat,
            gamma_hat=lambda: np.reshape(self.gamma0, (-1, 1)) + delta_hat() / root_n,
            Q_hat=lambda: in_each(self.tolerance.Q),
            b_hat=lambda: in_each(b),
        )
        statistic = z[0] if q == 1 else np.linalg.norm(z, axis=0)
        return Fits(narrow / root_n + shift, wide / root_n + shift, statistic, self.n, q, quantities)

    def _noise(self, halvings: int = 0) -> list[Array]:
        return quasi_normal(self.tolerance.q, _ROUGH_POWER if self.rough else _SOBOL_POWER - halvings)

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

    def reported_error(self, rule: Combination) -> float:
        """√n times the root mean square of the rule's standard errors."""
        batches = self.batches(rule) if rule.selects else [self.fits(self._noise()[0][:, :1])]
        return math.sqrt(self.n * np.mean([np.mean(rule.standard_errors(fits) ** 2) for fits in batches]))

    def covers(self, rule: Combination) -> bool:
        """Whether the rule reads only what is here, and moves with the estimates."""
        if isinstance(unwrapped(rule), Rule | SubmodelRule | Componentwise):
            return True
        return self.has(rule.needs) and self.moves_with_estimates(rule.apply)

    def has(self, quantities: Iterable[str]) -> bool:
        offered = self.fits(self._noise()[0][:, :1]).quantities
        return all(name in offered for name in quantities)

    def _projections(self, members: Sequence[int]) -> Array:
        return submodel_projections(self.tolerance, members)


def on_linear_scale(rule: Combination) -> Combination:
    """A rule's scale makes no difference to first order, and here estimates are near 0."""
    if isinstance(rule, Rule | SubmodelRule) and rule.log_scale:
        return replace(rule, log_scale=False)
    if isinstance(rule, Componentwise):
        return replace(rule, rule=replace(rule.rule, log_scale=False))
    return OnHausman(on_linear_scale(rule.inner)) if isinstance(rule, OnHausman) else rule


class _OnDemand(Mapping[str, Array]):
    """`of_submodels` make rows for any submodels, which are asked for all together or as ``name[s]``."""

    def __init__(
        self,
        q: int,
        of_submodels: Mapping[str, Callable[[Sequence[int]], Array]],
        **makers: Callable[[], Array],
    ) -> None:
        self._of_submodels, self._makers, self._known = of_submodels, makers, {}
        if q <= LARGEST_Q["all"]:
            self._makers |= {stem: partial(maker, range(2**q)) for stem, maker in of_submodels.items()}

    def __getitem__(self, name: str) -> Array:
        if name not in self._known:
            stem, _, index = name.rstrip("]").partition("[")
            self._known[name] = self._of_submodels[stem]((int(index),))[0] if index else self._makers[name]()
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __contains__(self, name: object) -> bool:
        stem, bracket, _ = str(name).partition("[")
        return stem in (self._of_submodels if bracket else self._makers)


@lru_cache(maxsize=128)
def submodel_projections(tolerance: Tolerance, members: Sequence[int]) -> Array:
    """For each submodel, the projection on its departures in whitened coordinates."""
    bases = (np.linalg.qr(tolerance.whitener[:, freed(s, tolerance.q)])[0] for s in members)
    return np.array([basis @ basis.T for basis in bases])


@cache
def quasi_normal(q: int, power: int = _SOBOL_POWER) -> list[Array]:
    from scipy.stats import qmc

    points = ndtri(qmc.Sobol(q, bits=52, rng=0).random_base2(power)).T
    # Exact first and second moments make the result exact wherever one submodel has all the weight.
    points -= points.mean(axis=1, keepdims=True)
    points = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(points, bias=True))), points)
    return [block.copy() for block in np.hsplit(points, points.shape[1] // _SOBOL_BLOCK)]
