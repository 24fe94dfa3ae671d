"""How often a departure shows: in tests, AIC, BIC and the narrow interval's misses (4B, 4D, 4H, 5I).

For q departures, Z² is noncentral χ² with q degrees of freedom and noncentrality a² = δ′Q⁻¹δ.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, chdtri, chndtr

from ..numerics.typing import Array
from .checks import checked

_CERTAIN = 1e3  # an a beyond this is noticed with probability 1, to rounding


def critical_value(level: ArrayLike, q: ArrayLike = 1) -> Array:
    """The cut-off for |Z| of the test of the narrow model at this level.

    Parameters
    ----------
    level : array_like
        The test's significance level.
    q : array_like, default 1
        The number of departures.

    Returns
    -------
    ndarray
        The cut-off, with the arguments broadcast together.
    """
    return np.sqrt(chdtri(_degrees(q), checked(level, "level", 0, 1)))


def significance_level(cutoff: ArrayLike, q: ArrayLike = 1) -> Array:
    """The level of the test that rejects the narrow model when |Z| > cutoff.

    Parameters
    ----------
    cutoff : array_like
        The critical value for |Z|.
    q : array_like, default 1
        The number of departures.

    Returns
    -------
    ndarray
        The probability, with the arguments broadcast together.
    """
    return chdtrc(_degrees(q), checked(cutoff, "cutoff", 0, np.inf) ** 2)


def power(a: ArrayLike, level: ArrayLike = 0.05, q: ArrayLike = 1) -> Array:
    """The chance that the test at this level rejects the narrow model (4.1).

    Parameters
    ----------
    a : array_like
        The departure: δ/κ, or √(δ′Q⁻¹δ) for several.
    level : array_like, default 0.05
        The test's significance level.
    q : array_like, default 1
        The number of departures.

    Returns
    -------
    ndarray
        The probability, with the arguments broadcast together.
    """
    return 1 - _accepted(critical_value(level, q) ** 2, a, q)


def aic_probability(a: ArrayLike, q: ArrayLike = 1) -> Array:
    """The chance that AIC prefers the narrow model to the wide one.

    Parameters
    ----------
    a : array_like
        The departure: δ/κ, or √(δ′Q⁻¹δ) for several.
    q : array_like, default 1
        The number of departures.

    Returns
    -------
    ndarray
        The probability, with the arguments broadcast together.
    """
    return _accepted(2 * _degrees(q), a, q)


def bic_probability(a: ArrayLike, n: ArrayLike, q: ArrayLike = 1) -> Array:
    """The chance that BIC prefers the narrow model to the wide one.

    Parameters
    ----------
    a : array_like
        The departure: δ/κ, or √(δ′Q⁻¹δ) for several.
    n : array_like
        The sample size.
    q : array_like, default 1
        The number of departures.

    Returns
    -------
    ndarray
        The probability, with the arguments broadcast together.
    """
    return _accepted(_degrees(q) * np.log(checked(n, "n", 1, np.inf)), a, q)


def narrow_coverage(bias_ratio: ArrayLike, level: ArrayLike = 0.9) -> Array:
    """The true coverage of the narrow model's interval (4H).

    Parameters
    ----------
    bias_ratio : array_like
        bδ/τ₀, the narrow estimate's bias over its standard deviation.
    level : array_like, default 0.9
        The nominal coverage.

    Returns
    -------
    ndarray
        The probability, with the arguments broadcast together.
    """
    return 1 - power(checked(bias_ratio, "bias_ratio", -np.inf, np.inf), 1 - checked(level, "level", 0, 1))


def _accepted(bound: Array, a: ArrayLike, q: ArrayLike) -> Array:
    size = np.minimum(np.abs(checked(a, "a", -np.inf, np.inf)), _CERTAIN)
    return chndtr(bound, _degrees(q), size**2)


def _degrees(q: ArrayLike) -> Array:
    return checked(q, "q", 1, 1000)
