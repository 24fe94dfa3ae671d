"""What the paper prints about rules and tests, beside the same quantities computed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.stats import halfnorm

from ...estimators.limit.absolute_error import l1_radius
from ...estimators.limit.curves import crossings, max_risk, risk
from ...estimators.limit.detection import (
    aic_probability,
    critical_value,
    narrow_coverage,
    power,
    significance_level,
)
from ...estimators.limit.problem import Limit
from ...estimators.limit.tolerance import Tolerance
from ...estimators.rules.catalogue import rule


@dataclass(frozen=True)
class Claim:
    """`printed` is the paper's digits as text, the value of its formula, or a test of what its words say."""

    id: str
    section: str
    quantity: str
    printed: str | float | Callable[[float], bool]
    computed: ArrayLike
    erratum: str = ""  # why the paper is wrong, shown only if it is

    def row(self) -> dict[str, object]:
        computed = np.asarray(self.computed, dtype=float).item()
        if callable(self.printed):
            printed, agrees = math.nan, self.printed(computed)
        else:
            printed = float(self.printed)
            agrees = abs(computed - printed) <= self._rounding()
        return {
            "id": self.id,
            "section": self.section,
            "quantity": self.quantity,
            "printed": printed,
            "computed": computed,
            "agrees": bool(agrees),
            "note": "" if agrees else self.erratum or "The paper's last digits are off.",
        }

    def _rounding(self) -> float:
        if not isinstance(self.printed, str):
            return 1e-6
        return 10.0 ** int(Decimal(self.printed).as_tuple().exponent) / 2


def theory_claims() -> Iterator[Claim]:
    yield from _tests()
    yield from _selection()
    yield from _other_criteria()
    yield from _priors()
    yield from _risks()
    yield from _crossings()
    yield from _hodges_note()


def _tests() -> Iterator[Claim]:
    yield Claim("cutoff_5pct", "4B", "cut-off at level 0.05", "1.96", critical_value(0.05))
    yield Claim(
        "power_border", "4B", "power at a = 1, cut-off 1.96", "0.170", power(1, significance_level(1.96))
    )
    for section, a, powers in (
        ("4B", 1, {1: "0.057", 10: "0.264", 20: "0.400", 29: "0.500"}),
        ("5D", 3, {5: "0.851", 10: "0.912"}),
        ("5D", 4, {5: "0.979", 10: "0.991"}),
    ):
        for percent, printed in powers.items():
            quantity = f"power at a = {a}, level {percent}%"
            yield Claim(f"power_level{percent:02}_a{a}", section, quantity, printed, power(a, percent / 100))
    half = _root(lambda level: power(1, level) - 0.5, 0.01, 0.9)
    yield Claim("level_half_power", "4B", "level with power 1/2 at a = 1", "0.29", half)
    for q, printed in ((2, "0.133"), (3, "0.116")):
        yield Claim(f"power_border_q{q}", "5I", f"power at a = 1, q = {q}", printed, power(1, q=q))
    yield Claim("cutoff_10pct", "5A", "cut-off at level 0.10", "1.645", critical_value(0.1))
    yield Claim("level_cutoff_1", "5A", "level of the cut-off 1", "0.317", significance_level(1))
    yield Claim("level_aic", "5A", "level of AIC", "0.157", significance_level(math.sqrt(2)))


def _selection() -> Iterator[Claim]:
    for place, a, chances in (
        ("null", 0, ("0.843", "0.865", "0.888", "0.908")),
        ("border", 1, ("0.653", "0.731", "0.788", "0.830")),
    ):
        for q, printed in enumerate(chances, 1):
            quantity = f"AIC picks narrow, a = {a}, q = {q}"
            yield Claim(
                f"aic_{place}_q{q}", "4D" if q == 1 else "5I", quantity, printed, aic_probability(a, q)
            )


def _other_criteria() -> Iterator[Claim]:
    level = 1 - significance_level(1.645)
    for percent, printed in ((85, "0.54"), (80, "0.77")):
        ratio = _root(lambda s, covered=percent / 100: narrow_coverage(s, level) - covered, 0, 2)
        yield Claim(f"coverage_{percent}", "4H", f"bδ/τ₀ at {percent}% coverage", printed, ratio)
    yield Claim("a0_rho_zero", "5H", "L₁ radius a₀(0)", "1.00", l1_radius(0))
    yield Claim("a0_rho_infinite", "5H", "L₁ radius a₀(∞)", "0.7979", l1_radius(math.inf))
    two = Tolerance(np.eye(3), q=2)
    why = "The trace Tr(J₂₂J²²)/2 is q times the mean distance over directions."
    yield Claim("kl_border_q2", "5I", "n·KL to the border, q = 2, J = I", 1.0, two.kl_distance(), why)


def _priors() -> Iterator[Claim]:
    why = "The text gives the prior the range [ε, 1 − ε], but (5.11) and Section 6 use [ε, 1]."
    yield Claim(
        "qhat_prior_range", "5F", "c(1.5) of qhat", _announced_qhat(1.5), rule("qhat").weight(1.5), why
    )
    why = "q̂ beats the q̃ rules only from about q = 0.25."
    for shift, other in enumerate(("eb", "eb_ml")):
        start = _root(partial(_weight_error_gap, "qhat", other), 0.1, 0.5)
        yield Claim(
            f"qhat_beats_qtilde_l{shift}", "5F", f"q from which qhat beats {other}", "0.20", start, why
        )
    largest = _root(lambda m: np.diff(risk(f"tanh(m={m})", [0, m]))[0], 0.5, 1.5)
    yield Claim("tanh_minimax", "5G", "largest m with tanh minimax", "1.05", largest)
    why = "The uniform prior's risks at 0 and m reach 1 only as m → ∞."
    for m in (1, 2, 3):
        for place, a in (("0", 0), ("m", m)):
            value = risk(f"uniform(m={m})", a)
            yield Claim(f"uniform_m{m}_at_{place}", "6(viii)", f"R({a}) of uniform(m={m})", 1.0, value, why)
    highest = max_risk("uniform(m=2)", bound=2).value
    yield Claim("uniform_below_one", "6(viii)", "its maximum for m = 2: below 1", lambda x: x < 1, highest)
    why = (
        "An admissible rule's slope is a posterior variance. That of eb is 0 at z = 0, so it is inadmissible."
    )
    yield Claim(
        "eb_admissible", "6(v)", "â′(0) of eb: admissible", lambda x: x > 0, rule("eb").weight(0), why
    )


def _risks() -> Iterator[Claim]:
    for name, section, spec, printed in (
        ("eb_text", "6(v)", "eb", "0.46"),
        ("qhat", "6(v)", "qhat", "0.37"),
        ("wide", "Figure", "wide", "1.00"),
        ("narrow", "Figure", "narrow", "0.00"),
        ("eb_figure", "Figure", "eb", "0.47"),
        ("pretest", "Figure", "pretest(m=1)", "0.80"),
        ("em", "Figure", "efron_morris", "0.42"),
        ("atan", "Figure", "arctan", "0.63"),
    ):
        yield Claim(f"r0_{name}", section, f"R(0) of {spec}", printed, risk(spec, 0))
    for name, section, spec, printed in (
        ("sup_em", "6(vii)", "efron_morris", "1.252"),
        ("sup_atan", "6(vii)", "arctan", "1.252"),
        ("max_qhat", "6(v)", "qhat", "1.476"),
        ("max_eb", "6", "eb", "1.252"),
    ):
        yield Claim(name, section, f"largest risk of {spec}", printed, max_risk(spec).value)
    peak = max_risk("eb")
    yield Claim("argmax_eb", "6", "the a at which eb has it", "2.70", peak.a)
    yield Claim("sqrt_max_eb", "6", "its square root", "1.119", math.sqrt(peak.value))
    yield Claim("m_matching_eb", "6", "m with 1 + m² equal to it", "0.502", math.sqrt(peak.value - 1))


def _crossings() -> Iterator[Claim]:
    for name, section, first, second, printed in (
        ("narrow_wide", "3", "narrow", "wide", 1.0),
        ("pre1_pre1645", "6(iii)", "pretest(m=1)", "pretest(m=1.645)", "0.83"),
        ("qhat_eb", "6(v)", "qhat", "eb", "1.83"),
        ("narrow_eb", "6", "narrow", "eb", "0.84"),
        ("eb_wide", "6", "eb", "wide", "1.45"),
    ):
        yield Claim(f"cross_{name}", section, f"{first} meets {second}", printed, crossings(first, second)[0])
    why = "The 1.45 given later in Section 6 is right."
    yield Claim("cross_eb_wide_early", "6(v)", "eb meets wide", "1.40", crossings("eb", "wide")[0], why)
    yield Claim("cross_pre1_eb", "6", "pretest(m=1) meets eb", "2.17", crossings("pretest(m=1)", "eb")[0])


def _hodges_note() -> Iterator[Claim]:
    standard = Limit(Tolerance([[1]]), [1], 0).law("wide")
    why = "The note defines Φ by exp(−u²), for exp(−u²/2)/√(2π). Its program has the right Φ."
    yield Claim("hodges_phi_definition", "Hodges", "Φ(0)", math.sqrt(math.pi) / 2, standard.cdf(0), why)


def _announced_qhat(z: float, eps: float = 0.05) -> float:
    """(5.11), but on the range that the text announces."""

    def moment(power: int) -> float:
        return quad(lambda q: q**power * math.exp((q - 1) * z**2 / 2) / math.sqrt(1 - q), eps, 1 - eps)[0]

    return moment(0) / moment(-1)


def _weight_error_gap(first: str, second: str, q: float) -> float:
    """How much larger E|c(Z) − q| is for the first rule, when Z is N(0, 1/(1 − q))."""
    z = np.linspace(0, 12, 120_001)
    gaps = np.abs(rule(first).weight(z) - q) - np.abs(rule(second).weight(z) - q)
    return float(np.trapezoid(gaps * halfnorm.pdf(z, scale=(1 - q) ** -0.5), z))


def _root(function: Callable[..., ArrayLike], low: float, high: float) -> float:
    return np.asarray(brentq(function, low, high)).item()
