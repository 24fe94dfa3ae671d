"""What the paper prints about Examples A to G, beside the same quantities from the built-in scenarios."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from ...estimators.limit.detection import bic_probability, critical_value
from ...estimators.limit.tolerance import Tolerance
from ...scenarios.cells.setting import Setting
from ..studies.inspection import theory
from .claims import Claim
from .methods import l1_distance

_FINE = 2**14  # midpoints that stand for a uniform covariate, to 1e-8 in κ


def example_claims() -> Iterator[Claim]:
    for example in (_section_4, _a, _b, _c, _d, _e, _f, _g):
        yield from example()


def _section_4() -> Iterator[Claim]:
    weibull = Setting("weibull", 100).tolerance
    (j11, j12), (_, j22) = np.asarray(weibull.information)
    why = "The L₁ distance is κE|V|, and the printed figure is about E|V| alone."
    yield Claim("l1_border", "4C", "√n·L₁ distance, Weibull", "0.923", l1_distance("weibull"), why)
    kappa, mean = weibull.kappa(), j22 - j12**2 / j11
    why = "The efficient score's mean is +δ/κ². The paper goes on to square it."
    yield Claim("aic_limit_mean", "4D", "efficient score's mean, Weibull, δ = 1", -(kappa**-2), mean, why)
    switch = kappa * critical_value(1 - bic_probability(0, 100))
    why = "BIC switches at κ√(log n), which is printed with δ for κ (here δ = 1)."
    yield Claim("schwarz_distance", "4D", "δ where BIC switches, n = 100", math.log(100) ** 0.5, switch, why)
    why = "The formula J₂₁J₁₁⁻¹J₁₂ for ρ² lacks its divisor J₂₂."
    yield Claim("rho2_middle_formula", "4F", "ρ² of the Weibull, by (4.3)", j12**2 / j11, weibull.rho2, why)


def _a() -> Iterator[Claim]:
    j12 = np.asarray(Setting("weibull", 100).tolerance.information)[0, 1]
    yield Claim("a_euler", "7A", "Euler's constant, as 1 − J₁₂", "0.577", 1 - j12)
    for name, kappa2, kappa, d, rho2 in (
        ("weibull", 6 / math.pi**2, "0.779", "1.109", "0.098"),
        ("gamma", 1 / (math.pi**2 / 6 - 1), "1.245", "2.551", "0.608"),
    ):
        found = Setting(name, 100).tolerance
        yield Claim(f"a_{name}_kappa2", "7A", f"κ² of {name}", kappa2, found.kappa() ** 2)
        yield Claim(f"a_{name}_kappa", "7A", f"κ of {name}", kappa, found.kappa())
        yield Claim(f"a_{name}_d", "7A", f"d of {name}", d, found.d)
        yield Claim(f"a_{name}_rho2", "7A", f"ρ² of {name}", rho2, found.rho2)


def _b() -> Iterator[Claim]:
    radius = Setting("student_t", 100).tolerance.radius
    yield Claim("b_radius", "7B", "radius of student_t", "0.686", radius)
    yield Claim("b_df", "7B", "degrees of freedom there, over √n", "1.458", 1 / radius)


def _c() -> Iterator[Claim]:
    kappa, stretched = (_uniform_kappa("quadratic", high) for high in (1, 2))
    why = "The intercept absorbs the mean of (x − x̄)², so its variance counts: κ = √180, not √80."
    yield Claim("c_kappa", "7C", "κ of quadratic, x on [0, 1]", math.sqrt(80), kappa, why)
    yield Claim("c_radius", "7C", "its radius", "8.94", kappa, why)
    why = "For x on [0, b] the radius falls as 1/b², not as 1/b."
    yield Claim(
        "c_radius_power_of_b", "7C", "radius on [0, 2], as a share of it", 0.5, stretched / kappa, why
    )
    crossed = {"values": {"x1": [-1, -1, 1, 1], "x2": [-3, 3, -3, 3]}}
    omitted = Setting("linear_regression", 100, {"sigma": 2}, crossed).tolerance.kappa()
    yield Claim("c_extra_covariate", "7C", "κ of a covariate with sd 3, σ = 2", 2 / 3, omitted)


def _d() -> Iterator[Claim]:
    kappa = _uniform_kappa("heteroscedastic", 1)
    yield Claim("d_kappa", "7D", "κ of heteroscedastic, x on [0, 1]", math.sqrt(24), kappa)
    yield Claim("d_radius", "7D", "its radius", "4.90", kappa)
    b = theory("heteroscedastic", estimands="slope")["b"].item()
    why = "The slope has b = 0, so weighted and ordinary least squares tie in the limit at every δ."
    yield Claim("d_slope_b", "7D", "b of the slope: not 0", lambda b: b != 0, b, why)


def _e() -> Iterator[Claim]:
    # The parameters are α, β, σ and λ. Leaving out a row and its column takes that one as known.
    centred = Setting("power_normal", 100, x={"low": -1, "high": 1}).tolerance
    information = np.asarray(centred.information)
    constant, no_intercept = (Tolerance(information[np.ix_(kept, kept)]) for kept in ([0, 2, 3], [1, 2, 3]))
    yield Claim("e_a", "7E", "E N log Φ(N)", "0.9032", information[0, 3])
    yield Claim("e_b", "7E", "1 + E N² log Φ(N)", "-0.5956", information[2, 3])
    yield Claim("e_kappa_constant", "7E", "κ of power_normal, constant mean", "12.090", constant.kappa())
    yield Claim("e_rho2", "7E", "its ρ²", "0.993", constant.rho2)
    why = "With an intercept, κ is the same for every design. The printed κ is that of a line without one."
    yield Claim("e_kappa_centred", "7E", "κ for α + βx, x centred", "1.103", centred.kappa(), why)
    yield Claim("e_kappa_no_intercept", "7E", "κ for βx, x centred", "1.103", no_intercept.kappa())


def _f() -> Iterator[Claim]:
    """The paper gives only formulas for the information, so each is checked in one entry."""
    x = np.arange(1, 11) / 11
    p = expit(3 * x - 1)
    for name, terms in (("quadratic", p * (1 - p) * (x - 0.5) ** 4), ("power", p / (1 - p) * np.log(p) ** 2)):
        found = np.asarray(Setting(f"logistic_{name}", 10, {"alpha": -1, "beta": 3}).tolerance.information)
        yield Claim(f"f_{name}_j_33", "7F", f"J₂₂ of logistic_{name}, n = 10", terms.mean(), found[2, 2])


def _g() -> Iterator[Claim]:
    uneven, even = (Setting("two_sample", 100, options={"share": share}).tolerance for share in (0.3, 0.5))
    yield Claim("g_kappa2", "7G", "κ² of two_sample, sizes 30 and 70", 2 / (0.3 * 0.7), uneven.kappa() ** 2)
    yield Claim("g_d", "7G", "its d", 100 / 30, uneven.d)
    yield Claim("g_radius2", "7G", "its largest γ²", 2 * 100 / (30 * 70), uneven.radius**2 / 100)
    yield Claim("g_radius_equal", "7G", "the largest |γ|, sizes 50 and 50", 2 / 50**0.5, even.radius / 10)


def _uniform_kappa(scenario: str, high: float) -> float:
    midpoints = high * (np.arange(_FINE) + 0.5) / _FINE
    return Setting(scenario, _FINE, x={"values": {"x": midpoints}}).tolerance.kappa()
