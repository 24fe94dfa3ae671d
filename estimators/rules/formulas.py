"""The rules that the paper gives by a formula, each as its weight c(z) for z > 0."""

import math

import numpy as np

from ..errors import MisspecError
from ..numerics.panels import gauss
from ..numerics.typing import Array
from .rule import Constant, Curve
from .table import Table


def narrow() -> Curve:
    """The narrow fit alone."""
    return Constant(0)


def wide() -> Curve:
    """The wide fit alone."""
    return Constant(1)


def linear(c: float) -> Curve:
    """The fixed weight c on the wide fit (5B)."""
    return Constant(c)


def pretest(m: float = 1) -> Curve:
    """Wide if |z| > m, else narrow (5.1)."""
    return Table(np.ones_like, inner=0, outer=1, cut=m) if m else wide()


def aic(*, q: int) -> Curve:
    """Akaike's choice: wide if z² > 2q (4D)."""
    return pretest(math.sqrt(2 * q))


def bic(n: float, *, q: int) -> Curve:
    """Schwarz's choice: wide if z² > q log n (4D)."""
    return pretest(math.sqrt(q * math.log(n)))


def hodges(n: float) -> Curve:
    """The Hodges-Le Cam estimator: wide if |z| > n^(1/4)."""
    return pretest(n**0.25)


def eb() -> Curve:
    """Empirical Bayes: weight z²/(1 + z²) (5.3)."""
    return Table(lambda z: z**2 / (1 + z**2), inner=0, outer=1, scale=1.5)


def eb_ml() -> Curve:
    """Empirical Bayes by maximum likelihood: weight max(z² − 1, 0)/z² (5F)."""
    return Table(lambda z: 1 - 1 / z**2, inner=0, outer=1, cut=1, scale=1)


def james_stein(*, q: int) -> Curve:
    """The positive-part James-Stein rule: weight max(0, 1 − (q − 2)/z²), for q ≥ 3."""
    if q < 3:
        raise MisspecError(f"james_stein needs at least 3 departures in z, not {q}; eb_ml serves for fewer")
    cut = math.sqrt(q - 2)
    return Table(lambda z: 1 - (cut / z) ** 2, inner=0, outer=1, cut=cut, scale=cut)


def qhat(eps: float = 0.05) -> Curve:
    """Empirical Bayes with a vague prior on [eps, 1] for the weight (5.11)."""
    # With q = 1 − tanh²v, both integrands are smooth, on v from 0 to `top`.
    top = math.log((1 + math.sqrt(1 - eps)) / math.sqrt(eps))
    nodes, widths = gauss(np.linspace(0, 1, 3 + math.ceil(top)))

    def weight(z: Array) -> Array:
        with np.errstate(divide="ignore"):
            negligible_from = np.arctanh(np.minimum(8.5 / z, 1))
        shrinkage = np.tanh(np.minimum(top, negligible_from)[:, None] * nodes) ** 2
        posterior = np.exp(-0.5 * z[:, None] ** 2 * shrinkage)
        return 1 - (posterior * shrinkage) @ widths / (posterior @ widths)

    return Table(weight, inner=weight(np.zeros(1))[0], outer=1)


def eps_bayes(eps: float, sigma: float) -> Curve:
    """Bayes, for a = 0 with probability 1 − eps and else N(0, sigma²) (5.12)."""
    return Table(
        lambda z: _epsilon_weight(z, eps, sigma**2),
        inner=float(_epsilon_weight(0.0, eps, sigma**2)),
        outer=sigma**2 / (1 + sigma**2),
    )


def eps_bayes_empirical(eps: float) -> Curve:
    """The same, with sigma² estimated by z²/eps (5F)."""
    return Table(lambda z: _epsilon_weight(z, eps, z**2 / eps), inner=0, outer=1)


def restricted(m: float) -> Curve:
    """Maximum likelihood given |a| ≤ m: z clipped to [−m, m] (5.14)."""
    return Table(lambda z: m / z, inner=1, outer=0, cut=m, scale=m) if m else narrow()


def efron_morris(m: float = 0.502) -> Curve:
    """Limited translation, or soft thresholding: z moved by m towards 0 (5.15)."""
    return Table(lambda z: 1 - m / z, inner=0, outer=1, cut=m, scale=m) if m else wide()


def arctan(m: float = 0.502) -> Curve:
    """Smooth limited translation: z − m(2/π) arctan z (5.16)."""
    slope = 2 * m / math.pi
    return Table(lambda z: 1 - slope * np.arctan(z) / z, inner=1 - slope, outer=1, scale=1.5)


def _epsilon_weight(z: Array | float, eps: float, variance: Array | float) -> Array:
    share = variance / (1 + variance)
    bayes_factor = np.sqrt(1 + variance) * np.exp(-0.5 * share * z**2)
    return share * eps / (eps + (1 - eps) * bayes_factor)
