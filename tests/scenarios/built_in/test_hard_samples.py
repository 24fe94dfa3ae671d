"""Samples made to trouble a solver: extreme shapes, ends of ranges, several maxima, none, and odd units."""

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats
from support import laws, profiles

from misspec.estimators.likelihood.fitter import AT_TRUTH
from misspec.estimators.status import EDGE, FAILED, NO_MAXIMUM, OK
from misspec.scenarios import Setting
from misspec.scenarios.cells.analysis import Analysis

X = np.arange(1, 21) / 21
SHUFFLED = (np.arange(20) * 7 % 20 + 0.5) / 20
NOISE = stats.norm.ppf(SHUFFLED)


def assert_matches_profile(name, y, status, x=X):
    wide = laws.analysed(name, y, x if Setting(name, 20).model.covariates else None).fits[-1]
    height, parameters = getattr(profiles, name)(np.array([y], float), x[:, None])
    assert wide.status[0] == status
    assert wide.loglik[0] == pytest.approx(height[0], abs=1e-5)
    return wide.parameters[-1, 0], parameters[-1, 0]


@pytest.mark.parametrize("name", ["weibull", "gamma"])
@pytest.mark.parametrize("y", [500 + NOISE / 2, np.exp(20 * NOISE)], ids=["nearly tied", "far apart"])
def test_extreme_shapes(name, y):
    found, expected = assert_matches_profile(name, y, OK)
    assert found == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("name", "y", "narrow_status"),
    [
        ("weibull", np.full(20, 0.1), OK),
        ("gamma", np.full(20, 0.1), OK),
        ("student_t", np.full(20, 0.1), NO_MAXIMUM),
        ("student_t", np.append(np.full(12, 0.1), NOISE[:8]), OK),
        ("quadratic", 0.3 + X - 7 * X**2, OK),
        ("quadratic", 0.3 + X, NO_MAXIMUM),
        ("heteroscedastic", 0.3 + X, NO_MAXIMUM),
        ("power_normal", 0.3 + X, NO_MAXIMUM),
        ("quadratic_heteroscedastic", 0.3 + X - 7 * X**2, OK),
        ("two_sample", np.where(X < 0.3, 0.1, NOISE), OK),
        ("two_sample", np.where(X < 0.3, NOISE, 0.1), OK),
    ],
)
def test_an_exact_fit_has_no_maximum(name, y, narrow_status):
    found = laws.analysed(name, y)
    assert [fit.status[0] for fit in found.fits] == [narrow_status, NO_MAXIMUM]
    assert np.isnan(found.values[:, 0, 0]).tolist() == [narrow_status == NO_MAXIMUM, True]


def test_light_tails_give_exactly_the_normal_fit():
    found = laws.analysed("student_t", SHUFFLED)
    assert (found.fits[-1].status[0], found.fits[-1].parameters[-1, 0], found.z[0]) == (EDGE, 0, 0)
    assert found.values[:, 0, 0] == pytest.approx(stats.norm.ppf(0.99, 0.5, SHUFFLED.std()))


def t_loglik(y, xi, sigma, gamma):
    with mpmath.workdps(50):
        df = 1 / mpmath.mpf(gamma)
        peak = (
            mpmath.loggamma((df + 1) / 2)
            - mpmath.loggamma(df / 2)
            - mpmath.log(mpmath.pi * df * sigma**2) / 2
        )
        return float(sum(peak - (df + 1) / 2 * mpmath.log1p(((each - xi) / sigma) ** 2 / df) for each in y))


@pytest.mark.parametrize("excess", [1e-2, 1e-3])
def test_tails_barely_heavier_than_normal(excess):
    def stretched(by):
        return np.sinh(by * NOISE)

    y = stretched(optimize.brentq(lambda by: stats.kurtosis(stretched(by)) - excess, 0.1, 2))
    wide = laws.analysed("student_t", y).fits[-1]
    assert wide.status[0] == OK
    assert 0 < wide.parameters[-1, 0] < excess
    assert wide.loglik[0] == pytest.approx(t_loglik(y, *wide.parameters[:, 0]), abs=1e-9)
    assert wide.loglik[0] > stats.norm.logpdf(y, y.mean(), y.std()).sum()


@pytest.mark.parametrize("gamma", [1e-12, 1e-8, 1e-4, 0.02, 0.3, 4])
def test_the_t_density_is_accurate_at_any_gamma(gamma):
    fitter = Setting("student_t", 20).source.at([0.2, 1.5, gamma]).fitter()
    _, probed = fitter.fit(3 * NOISE[None, None], [0], [AT_TRUTH])
    assert probed[AT_TRUTH][0, 0] == pytest.approx(t_loglik(3 * NOISE, 0.2, 1.5, gamma), abs=1e-11)


def test_a_tight_cluster_beats_the_normal_fit():
    y = np.append(NOISE[:9] / 50, np.linspace(1, 2, 11) * (-1) ** np.arange(11))
    assert stats.kurtosis(y) < 0  # so the normal fit is a local maximum
    assert assert_matches_profile("student_t", y, OK)[0] > 1


@pytest.mark.parametrize(
    ("name", "y", "end"),
    [
        ("heteroscedastic", NOISE * (1 - X) ** 2, -0.99 / X.max()),
        ("heteroscedastic", NOISE * X**2, 1e5 / X.max()),
        ("power_normal", np.exp(NOISE), 1e100),
        ("power_normal", -np.exp(NOISE), 1e-4),
        ("logistic_power", [0] * 6 + [1, 1, 0] + [1] * 8 + [0, 1, 1], 1e3),
        ("logistic_power", [0, 1] + [0] * 9 + [1, 0] + [1] * 7, 1e-3),
    ],
)
def test_a_supremum_beyond_the_range_is_an_edge(name, y, end):
    assert assert_matches_profile(name, y, EDGE)[0] == pytest.approx(end, rel=1e-12)


def test_a_maximum_just_before_the_spike_is_kept():
    found, _ = assert_matches_profile("heteroscedastic", NOISE[::-1] * np.sqrt(1 - 0.95 * X), OK)
    assert 0.01 < 1 + found * X.max() < 0.1


def test_a_maximum_far_along_the_ridge_is_reached():
    y = stats.norm.ppf(SHUFFLED**0.1)
    assert assert_matches_profile("power_normal", y, OK)[0] > 1e10


def test_a_parabola_that_never_reaches_the_level_has_no_crossing():
    y = X - 6 * laws.bend(X) + NOISE / 10
    found = laws.analysed("quadratic", y, estimands=["crossing(level=1.6)"])
    slope, intercept = np.polyfit(X, y, 1)
    assert found.fits[-1].status[0] == OK
    assert found.values[:, 0, 0] == pytest.approx([(1.6 - intercept) / slope, np.nan], nan_ok=True)


@pytest.mark.parametrize("sign", [1, -1])
def test_separation_by_a_parabola_gives_the_limits(sign):
    y = (abs(X - 0.6) < 0.15) == (sign < 0)
    between = (X[8] + X[9]) / 2
    found = laws.analysed("logistic_quadratic", y, None, [f"probability(x={x})" for x in (0.1, 0.6, between)])
    narrow, wide = found.fits
    assert (narrow.status[0], wide.status[0], wide.loglik[0]) == (OK, NO_MAXIMUM, 0)
    assert wide.parameters[-1, 0] == sign * np.inf
    assert found.z[0] == pytest.approx(sign * np.sqrt(-2 * narrow.loglik[0]))
    np.testing.assert_array_equal(found.values[-1, :, 0], [sign > 0, sign < 0, np.nan])


@pytest.mark.parametrize("name", ["logistic_quadratic", "logistic_power"])
@pytest.mark.parametrize("y", [X > 0.5, X < 0.5, X > 2, X < 2], ids=["rising", "falling", "zeros", "ones"])
def test_separation_by_a_line_gives_z_zero(name, y):
    found = laws.analysed(name, y)
    assert [fit.status[0] for fit in found.fits] == [NO_MAXIMUM, NO_MAXIMUM]
    assert (found.z[0], found.values[0, 0, 0]) == (0, y[0])


def separable(y, terms):
    signed = (2 * y - 1)[:, None] * terms
    return optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7


@pytest.mark.parametrize(
    ("name", "x", "terms"),
    [
        ("logistic_quadratic", None, profiles.parabola),
        ("logistic_quadratic", {"values": {"x": [0.1, 0.4, 0.6, 0.9]}}, profiles.parabola),
        ("logistic_power", {"values": {"x": [0.1, 0.4, 0.6, 0.9]}}, profiles.line),
        ("logistic_regression", None, profiles.line),
    ],
)
def test_separation_agrees_with_linear_programming(name, x, terms):
    """Tied covariates bring quasi-complete separation, where the supremum is below 0."""
    setting = Setting(name, 12, x=x)
    samples, _ = laws.drawn(setting, 0, 150)
    found = Analysis(setting, setting.estimands()).of_data(samples)
    rows = terms(setting.design.rows)
    for fit, columns in zip(found.fits, (rows[:, :2], rows), strict=True):
        expected = [separable(y, columns) for y in samples[:, 0]]
        assert (fit.status == NO_MAXIMUM).tolist() == expected
        assert fit.status.max() < FAILED
    assert 0 < sum(expected) < len(expected)


@pytest.mark.parametrize("unit", [1e8, 1e-8])
@pytest.mark.parametrize(
    "name",
    [name for name in laws.LAWS if not name.startswith("logistic") and name != "normal_mean"],
)
def test_the_unit_of_y_changes_nothing_else(name, unit):
    setting = Setting(name, 50)
    samples, _ = laws.drawn(setting, 1, 200)
    plain, scaled = (Analysis(setting, setting.estimands()).of_data(samples * by) for by in (1, unit))
    np.testing.assert_array_equal(scaled.fits[-1].status, plain.fits[-1].status)
    np.testing.assert_allclose(scaled.z, plain.z, atol=1e-5)
    np.testing.assert_allclose(scaled.values / (1 if name == "two_sample" else unit), plain.values, rtol=1e-5)


@pytest.mark.parametrize(("origin", "unit"), [(1990, 30), (2020, 1), (0, 1e8), (0, 1e-8)])
@pytest.mark.parametrize(
    ("name", "estimand"),
    [
        ("quadratic", "mean"),
        ("power_normal", "median"),
        ("logistic_quadratic", "probability"),
        ("logistic_power", "probability"),
    ],
)
def test_the_origin_and_unit_of_x_change_nothing_else(name, estimand, origin, unit):
    setting = Setting(name, 50)
    y, x = laws.drawn(setting, 0, 200)[0][:, 0], setting.design.rows[:, 0]
    plain = laws.analysed(name, y, x, [f"{estimand}(x=0.3)"])
    moved = laws.analysed(name, y, origin + unit * x, [f"{estimand}(x={origin + unit * 0.3})"])
    same = np.isclose(moved.z, plain.z, rtol=0, atol=1e-4)
    # In logistic_power, rounding can decide whether the highest of several maxima is among the 0.2% missed.
    assert (~same).sum() <= (stats.binom.ppf(0.99, len(y), 0.002) if name == "logistic_power" else 0)
    np.testing.assert_allclose(moved.values[..., same], plain.values[..., same], atol=1e-5)


@pytest.mark.parametrize("unit", [1e8, 1e-8, -1])
@pytest.mark.parametrize("name", ["heteroscedastic", "quadratic_heteroscedastic"])
def test_the_range_of_a_variance_slope_follows_the_unit_of_x(name, unit):
    """The origin does matter to these two, since the variance at x = 0 must be positive."""
    setting = Setting(name, 20)
    y, x = laws.drawn(setting, 0, 200)[0][:, 0], setting.design.rows[:, 0]
    plain, moved = (laws.analysed(name, y, by * x, [f"quantile(x={by * 0.3})"]) for by in (1, unit))
    np.testing.assert_array_equal(moved.fits[-1].status, plain.fits[-1].status)
    np.testing.assert_allclose(moved.values, plain.values, atol=1e-5)
