"""Rules that are solved for, against Armstrong, Kline and Sun's tables and Magnus and De Luca's priors."""

import numpy as np
import pytest
from scipy import interpolate, optimize

from misspec.estimators import best_soft_threshold, max_risk, minimax_risk, regret, risk
from misspec.estimators.rules import regret as adaptive_rules
from misspec.estimators.rules.bayes import WALS_EXPONENT, neutral_weibull
from misspec.estimators.rules.least_favourable import least_favourable


@pytest.mark.parametrize(("m", "published"), [(0.5, 0.19902), (1, 0.44986), (2, 0.64523), (5, 0.85794)])
def test_published_minimax_risks(m, published):
    assert max_risk(f"minimax(m={m})", bound=m).value == pytest.approx(published, abs=1e-3)


@pytest.mark.parametrize("m", [1e-4, 1.06, 2.7, 7.3, 10])
def test_the_largest_risk_meets_the_bayes_risk_that_bounds_it_below(m):
    assert -1e-7 < max_risk(f"minimax(m={m})", bound=m).value - minimax_risk(m) < 3e-5


@pytest.mark.parametrize(
    ("r", "threshold", "soft", "least"), [(0.5370, 0.5199, 1.163, 1.155), (0.7616, 0.6365, 1.443, 1.424)]
)
def test_published_regrets(r, threshold, soft, least):
    assert best_soft_threshold(r) == pytest.approx(threshold, abs=2e-3)
    assert regret("adaptive_soft", r).value == pytest.approx(soft, rel=0.01)
    assert regret("adaptive", r).value == pytest.approx(least, rel=0.01)


def test_the_published_row_for_r_near_one_rests_on_an_extrapolated_oracle():
    """Their spline through m = 0.1, 0.2, ... puts the minimax risk for m = 0 at 0.0013. It is 0."""
    r, a = np.tanh(3), np.linspace(0, 9, 361)
    offset, bounds = 1 / r**2 - 1, np.arange(1, 91) / 10
    their_oracle = offset + interpolate.CubicSpline(bounds, adaptive_rules.minimax_risks(bounds))(a)
    found = optimize.minimize_scalar(
        lambda m: np.max((offset + risk(f"efron_morris(m={m})", a)) / their_oracle), bounds=(1, 2)
    )
    assert found.x == pytest.approx(1.5748, abs=2e-3)
    assert found.fun == pytest.approx(4.294, rel=0.01)
    assert least_favourable(a[::4], their_oracle[::4], offset, np.exp(-a[::4]))[1] == pytest.approx(
        4.109, rel=0.01
    )

    at_zero = 1 + risk("efron_morris(m=1.5748)", 0) / offset
    assert regret("efron_morris(m=1.5748)", r).value == pytest.approx(at_zero)
    assert 4.294 * 1.03 < regret(f"efron_morris(m={best_soft_threshold(r)})", r).value < at_zero


@pytest.mark.parametrize("r", [0.05, 0.6, 0.98, 0.9956, 0.9999])
def test_the_adaptive_rule_is_near_the_lower_bound_and_beats_the_others(r):
    offset, points = 1 / r**2 - 1, np.linspace(0, 12, 97)
    start = np.exp(-best_soft_threshold(r) * points)
    _, bound = least_favourable(points, offset + adaptive_rules.minimax_risks(points), offset, start)
    found = regret("adaptive", r).value
    assert bound <= found < bound * 1.004
    assert found < min(regret(other, r).value for other in ("adaptive_soft", "eb", "pretest", "wals", "wide"))


def test_the_wals_priors():
    assert risk("laplace", 0) == pytest.approx(0.4446, abs=5e-5)
    assert risk("wals", 0) == pytest.approx(0.4228, abs=5e-5)
    assert max_risk("wals").value == pytest.approx(1.3870, abs=5e-5)


def test_the_wals_exponent_has_the_least_regret():
    a = np.linspace(0, 10, 2001)
    below, at, above = (
        np.max(risk(neutral_weibull(WALS_EXPONENT + step), a) - a**2 / (1 + a**2))
        for step in (-1e-3, 0, 1e-3)
    )
    assert at < min(below, above)
