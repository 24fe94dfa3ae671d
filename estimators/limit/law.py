"""The limit law Λ of √n(μ* − μ) (5.5)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from ..compiled.runtime.jit import entry, inline
from ..errors import MisspecError
from ..numerics.roots import first_reaching_zero
from ..numerics.typing import Array
from ..rules.quadrature import REACH, normal_density

_LEAST_ATOM = 1e-9
_POINT_WIDTH = 1e-4  # in units of sd
_ROUNDING = 1e-13
_FAR = 8.5  # standard deviations, beyond which a normal chance is lost in rounding
_BELOW_NORMAL_MEDIAN = 0.67


def mean_absolute_normal(x: Array) -> Array:
    """The paper's L(x) = E|x + N(0, 1)|."""
    return 2 * (x * ndtr(x) + normal_density(x)) - x


@dataclass(frozen=True, eq=False, repr=False)
class Law:
    """N(0, sd²), plus a mixture of uniform laws on centres ± half_widths; a width of 0 is a point."""

    centres: Array
    half_widths: Array
    probabilities: Array
    sd: float

    def cdf(self, x: ArrayLike) -> Array:
        """The distribution function.

        Parameters
        ----------
        x : array_like
            Values of Λ.

        Returns
        -------
        ndarray
            P(Λ ≤ x), in the shape of `x`.
        """
        return np.vectorize(self._cdf, otypes=[float])(x)[()]

    def pdf(self, x: ArrayLike) -> Array:
        """The density. It leaves out the `atoms`.

        Parameters
        ----------
        x : array_like
            Values of Λ.

        Returns
        -------
        ndarray
            The density, in the shape of `x`.
        """
        return np.vectorize(self._pdf, otypes=[float])(x)[()]

    def ppf(self, probability: ArrayLike) -> Array:
        """The quantile function.

        Parameters
        ----------
        probability : array_like
            Strictly between 0 and 1.

        Returns
        -------
        ndarray
            The quantiles, in the shape of `probability`.
        """
        if not np.all((np.asarray(probability) > 0) & (np.asarray(probability) < 1)):
            raise MisspecError("a quantile needs a probability strictly between 0 and 1")
        bound = float(np.max(np.abs(self.centres) + self.half_widths)) + REACH * self.sd

        def quantile(p: float) -> float:
            return first_reaching_zero(lambda x: self._cdf(x) - p, -bound, bound)

        return np.vectorize(quantile, otypes=[float])(probability)[()]

    def rvs(self, size: int, seed: int | np.random.Generator | None = None) -> Array:
        """Random draws.

        Parameters
        ----------
        size : int
            How many.
        seed : int or Generator, optional
            As for `numpy.random.default_rng`.

        Returns
        -------
        ndarray
            The draws.
        """
        generator = np.random.default_rng(seed)
        chosen = generator.choice(len(self.centres), size, p=self.probabilities / self.probabilities.sum())
        offsets = self.half_widths[chosen] * generator.uniform(-1, 1, size)
        return self.centres[chosen] + offsets + self.sd * generator.standard_normal(size)

    @property
    def atoms(self) -> dict[float, float]:
        """The probability of each value that has one. There are none unless τ₀ = 0.

        Returns
        -------
        dict of float to float
        """
        points = ~self._spread if self.sd == 0 else np.zeros(len(self.centres), dtype=bool)
        unit = np.abs(self.centres).max() or 1.0
        _, firsts, which = np.unique(np.round(self.centres[points] / unit, 11), True, True)
        values = self.centres[points][firsts]
        masses = np.bincount(which, self.probabilities[points])
        return {float(x): float(mass) for x, mass in zip(values, masses, strict=True) if mass > _LEAST_ATOM}

    def within(self, bound: Array | float) -> float:
        """P(|Λ| ≤ bound).

        Parameters
        ----------
        bound : float or ndarray
            One bound, or one for each of the mixture's parts.

        Returns
        -------
        float
        """
        inside = self._shares_below(bound - self.centres) + self._shares_below(bound + self.centres) - 1
        return float(inside @ self.probabilities)

    def mean_absolute(self) -> float:
        """E|Λ|.

        Returns
        -------
        float
        """
        sizes = self.sd * mean_absolute_normal(self.centres / self.sd) if self.sd else np.abs(self.centres)
        return float(sizes @ self.probabilities)

    def median_absolute(self) -> float:
        """The median of |Λ|.

        Returns
        -------
        float
        """
        mean_square = (self.centres**2 + self.half_widths**2) @ self.probabilities + self.sd**2
        # A shift only raises the normal part's own median, and Markov's inequality bounds it above.
        low, high = _BELOW_NORMAL_MEDIAN * self.sd, 1.5 * float(np.sqrt(mean_square))
        return first_reaching_zero(lambda x: self.within(x) - 0.5, low, high)

    @cached_property
    def _spread(self) -> NDArray[np.bool_]:
        """Which parts are too wide to count as points."""
        return self.half_widths > _POINT_WIDTH * self.sd + _ROUNDING * np.abs(self.centres)

    @cached_property
    def _spread_half_widths(self) -> Array:
        return np.where(self._spread, self.half_widths, 0.0)

    def _cdf(self, x: float) -> float:
        if not np.isfinite(x):
            return float(ndtr(x))
        return float(np.clip(self._shares_below(x - self.centres) @ self.probabilities, 0, 1))

    def _shares_below(self, gaps: Array) -> Array:
        """For each part, the chance that it lies at most its gap above its centre."""
        return _uniform_plus_normal_cdf(gaps, self._spread_half_widths, float(self.sd))

    def _pdf(self, x: float) -> float:
        gaps, half = x - self.centres, self.half_widths
        if self.sd == 0:
            # A difference of the distribution function, lest x fall between two parts.
            step = 1e-3 * half.max() or 1.0
            rises = self._shares_below(gaps + step) - self._shares_below(gaps - step)
            densities = self._spread * rises / (2 * step)
        else:
            densities = normal_density(gaps / self.sd) / self.sd
            if self._spread.any():
                masses = ndtr((half - np.abs(gaps)) / self.sd) - ndtr((-half - np.abs(gaps)) / self.sd)
                densities = np.where(self._spread, masses / np.where(self._spread, 2 * half, 1), densities)
        return float(densities @ self.probabilities)


@entry
def _uniform_plus_normal_cdf(x: Array, half_widths: Array, sd: float) -> Array:
    """Compiled, since a median asks a dozen times, and most parts lie too far off to need a function."""
    shares = np.empty(len(x))
    for i in range(len(x)):
        half = half_widths[i]
        if abs(x[i]) >= half + _FAR * sd:
            shares[i] = x[i] >= 0
        elif sd == 0:
            shares[i] = x[i] / (2 * half) + 0.5
        elif half == 0:
            shares[i] = _cdf(x[i] / sd)
        else:
            shares[i] = (
                (_integrated_cdf((x[i] + half) / sd) - _integrated_cdf((x[i] - half) / sd)) * sd / (2 * half)
            )
    return shares


@inline
def _cdf(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


@inline
def _integrated_cdf(x: float) -> float:
    return x * _cdf(x) + math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
