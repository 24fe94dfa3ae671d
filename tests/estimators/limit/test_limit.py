"""Tolerance and Limit, against exact values, SciPy's quadrature and draws from the limit experiment."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from misspec.estimators import Limit, MisspecError, Tolerance, aic_probability, risk, rule, submodel_rule

ONE_LESS_EULER = 1 - np.euler_gamma
WEIBULL = Tolerance([[1, ONE_LESS_EULER], [ONE_LESS_EULER, np.pi**2 / 6 + ONE_LESS_EULER**2]])
MEDIAN = np.log(2) * np.array([-1, -np.log(np.log(2))])
DRAWS = 400_000


def random_problem(p, q, seed, boundary=False):
    generator = np.random.default_rng(seed)
    root = generator.normal(size=(p + q, p + q + 3))
    tolerance = Tolerance(root @ root.T, q, boundary)
    return Limit(
        tolerance, generator.normal(size=p + q), tolerance.delta(1.4, generator.uniform(0.1, 1, q)), n=80
    )


def fits(limit, subsets):
    """Draws of (5.2): each submodel's error and log-likelihood, and the wide model's γ, from the scores."""
    information, p = limit.tolerance.information, limit.tolerance.p
    truth = np.append(np.zeros(p), limit.delta)
    scores = np.random.default_rng(7).multivariate_normal(information @ truth, information, DRAWS).T
    errors, logliks = [], []
    for subset in subsets:
        free = [*range(p), *(p + j for j in subset)]
        fitted = np.linalg.solve(information[np.ix_(free, free)], scores[free])
        errors.append(limit.gradient[free] @ fitted - limit.gradient @ truth)
        logliks.append((fitted * scores[free]).sum(axis=0) / 2)
    return np.array(errors), np.array(logliks), np.linalg.solve(information, scores)[p:]


def assert_mean(values, predicted, standard_errors=4):
    assert abs(np.mean(values) - predicted) <= standard_errors * np.std(values) / DRAWS**0.5 + 1e-9


def assert_predicts(limit, made, errors, weights):
    assert_mean(errors**2, limit.n_mse(made))
    assert_mean(errors, limit.bias(made))
    assert_mean(np.abs(errors), limit.mean_absolute_error(made))
    assert_mean(weights, limit.wide_share(made))
    assert_mean(errors <= 0.1, limit.law(made).cdf(0.1))
    median, slack = limit.median_absolute_error(made), 4 * 0.5 / DRAWS**0.5
    assert (
        np.mean(np.abs(errors) < median - 1e-9) - slack
        < 0.5
        < np.mean(np.abs(errors) < median + 1e-9) + slack
    )
    assert_mean(np.abs(errors) <= stats.norm.ppf(0.9) * limit.tau, limit.coverage(made, 0.8, "wide"))
    half = stats.norm.ppf(0.95) * ((1 - weights) * limit.tau0 + weights * limit.tau)
    assert_mean(2 * half, limit.interval_length(made))
    assert_mean((np.abs(errors) > half) + 0.3 * 2 * half, limit.interval_risk(made, 0.9, 0.3))


def test_the_weibull_median():
    limit = Limit(WEIBULL, MEDIAN, WEIBULL.delta(1.5))
    assert (limit.b[0], limit.tau0, limit.a) == pytest.approx((-0.5470991674, np.log(2), 1.5))
    assert limit.n_mse("wide") == pytest.approx(0.6624162336)
    assert limit.n_mse("eb") == pytest.approx(0.6663209524)
    assert limit.n_mse("linear(c=0.3)") == pytest.approx(0.6974441534)
    assert limit.mean_absolute_error("wide") == pytest.approx(0.6493899228)
    assert (WEIBULL.kl_distance(), WEIBULL.l2_distance()) == pytest.approx((0.5543324494, 1.108664899))
    best = optimize.minimize_scalar(lambda c: limit.n_mse(f"linear(c={c})"), bounds=(0, 1))
    assert best.x == pytest.approx(0.6923076923)
    assert limit.crossings("narrow", "wide") == pytest.approx([-1, 1])


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(0, 3), st.integers(1, 4), st.integers(0, 1000))
def test_constants_follow_their_definitions_in_any_units(p, q, seed):
    plain = random_problem(p, q, seed)
    information, gradient = plain.tolerance.information, plain.gradient
    narrow = np.linalg.solve(information[:p, :p], gradient[:p])
    np.testing.assert_allclose(plain.b, information[p:, :p] @ narrow - gradient[p:], atol=1e-10)
    np.testing.assert_allclose(plain.tolerance.Q, np.linalg.inv(information)[p:, p:], atol=1e-10)
    assert plain.n_mse("wide") == pytest.approx(gradient @ np.linalg.solve(information, gradient))
    assert plain.n_mse("narrow") == pytest.approx(gradient[:p] @ narrow + (plain.b @ plain.delta) ** 2)
    assert [plain.tolerance.a(axis) ** 2 for axis in plain.tolerance.semi_axes] == pytest.approx([1] * q)

    units = 10.0 ** np.random.default_rng(seed).integers(-8, 9, p + q)
    scaled = Limit(
        Tolerance(information * np.outer(units, units), q), gradient * units, plain.delta / units[p:]
    )
    assert (scaled.a, scaled.n_mse("eb"), scaled.tolerance.d) == pytest.approx(
        (1.4, plain.n_mse("eb"), plain.tolerance.d)
    )


@pytest.mark.parametrize("spec", ["narrow", "wide", "aic", "eb", "efron_morris"])
@pytest.mark.parametrize(
    ("p", "q", "boundary"),
    [(2, 1, False), (0, 1, False), (2, 1, True), (0, 1, True), (1, 2, False), (0, 3, False)],
)
def test_rules_in_z_against_draws(spec, p, q, boundary):
    limit, made = random_problem(p, q, 3, boundary), rule(spec, q=q)
    (narrow, wide), logliks, gamma = fits(limit, [(), range(q)])
    z = np.sqrt(2 * np.abs(logliks[1] - logliks[0])) * (np.sign(gamma[0]) if q == 1 else 1)
    if boundary:
        wide, z = np.where(z > 0, wide, narrow), np.maximum(z, 0)
    assert_predicts(limit, made, made.combine(narrow, wide, z), made.weight(z))


@pytest.mark.parametrize("spec", ["submodel(include=[v])", "aic_select", "bic_select", "smoothed_aic"])
@pytest.mark.parametrize(("p", "names"), [(2, "uv"), (0, "uvw")])
def test_submodel_rules_against_draws(spec, p, names):
    q = len(names)
    limit, made = random_problem(p, q, 5), submodel_rule(spec, n=80, gamma_names=list(names))
    subsets = [[j for j in range(q) if s >> j & 1] for s in range(2**q)]
    errors, logliks, _ = fits(limit, subsets)
    scores = logliks - np.array([[len(s)] for s in subsets]) * (np.log(80) / 2 if "bic" in spec else 1)
    chosen = np.full(DRAWS, 2) if "include" in spec else scores.argmax(axis=0)
    weights = special.softmax(scores, axis=0) if "smoothed" in spec else np.eye(2**q)[:, chosen]
    combined = (weights * errors).sum(axis=0)
    np.testing.assert_allclose(made.combine(errors, logliks), combined, atol=1e-12)
    assert_predicts(limit, made, combined, weights[-1])


@pytest.mark.parametrize("q", [2, 6])
def test_independent_departures_are_selected_one_by_one(q):
    a, names = np.linspace(0.5, 2, q), list("uvwxyz"[:q])
    limit = Limit(Tolerance(np.eye(q), q), np.eye(q)[-1], a)
    assert limit.risk(submodel_rule("aic_select", gamma_names=names)) == pytest.approx(
        risk("aic", 2), rel=1e-3
    )
    smoothed = risk(lambda z: z * special.expit(z**2 / 2 - 1), 2)
    assert limit.risk(submodel_rule("smoothed_aic", gamma_names=names)) == pytest.approx(smoothed, rel=1e-3)


def test_submodels_that_failed_or_have_no_weight():
    estimates = np.array([[1, 1, 1], [2, 2, 2], [np.nan, 3, 3], [4, 4, 4]])
    logliks = np.array([[0, 0, 0], [5, np.nan, np.inf], [0, 0, 0], [5, 0, 0]])

    def combined(spec):
        return submodel_rule(spec, gamma_names=["u", "v"]).combine(estimates, logliks)

    np.testing.assert_array_equal(combined("aic_select"), [2, np.nan, 2])
    np.testing.assert_array_equal(combined("smoothed_aic"), [np.nan, np.nan, 2])
    np.testing.assert_array_equal(combined("submodel(include=u)"), [2, 2, 2])
    np.testing.assert_array_equal(combined("submodel(include=[])"), [1, 1, 1])


@pytest.mark.parametrize(("q", "a"), list(itertools.product([2, 3, 20], [0, 1, 4, 60])))
def test_many_departures_against_the_noncentral_chi_square(q, a):
    """E c(|Z|)Z and E c(|Z|)²ZZ′ follow from noncentral χ² laws with q + 2 and q + 4 degrees of freedom."""
    tolerance = Tolerance(np.eye(q + 1), q)
    limit = Limit(tolerance, np.append(1, np.arange(q)), tolerance.delta(a))
    along = limit.b @ limit.delta / np.sqrt(limit.spread)
    two, four = (stats.ncx2.sf(2 * q, q + more, a**2) for more in (2, 4))
    assert limit.risk("aic") == pytest.approx(two + along**2 * (1 - 2 * two + four), abs=1e-7)
    assert limit.wide_share("aic") == pytest.approx(1 - aic_probability(a, q), abs=1e-8)


def test_the_band_of_an_estimand():
    limit = random_problem(2, 3, 1)
    edge = limit.band(limit.delta)
    assert limit.crossings("narrow", "wide") == pytest.approx([-edge, edge])
    assert limit.band(limit.tolerance.Q @ limit.b) == pytest.approx(1)
    assert limit.band(np.cross(limit.b, [1, 0, 0])) == np.inf
    assert Limit(Tolerance(WEIBULL.information, boundary=True), MEDIAN, 0).band() == pytest.approx(
        0.8399236757
    )


@pytest.mark.parametrize("tau0", [1, 0.3, 0.05, 0.002])
@pytest.mark.parametrize("spec", ["pretest", "eb"])
def test_the_law_against_quadrature(spec, tau0):
    law, made = Limit(Tolerance(np.eye(2)), [tau0, -1], 0.8).law(spec), rule(spec)
    z = np.concatenate([np.linspace(*ends, 100_001) for ends in ((-9, -1 - 1e-12), (-1, 1), (1 + 1e-12, 10))])
    for x in (-1.5, 0.1, 0.8):
        given_z = stats.norm(0.8 - made.estimate(z), tau0)
        assert law.cdf(x) == pytest.approx(
            np.trapezoid(given_z.cdf(x) * stats.norm.pdf(z - 0.8), z), abs=1e-5
        )
        assert law.pdf(x) == pytest.approx(
            np.trapezoid(given_z.pdf(x) * stats.norm.pdf(z - 0.8), z), rel=1e-3, abs=1e-9
        )
    assert law.cdf(law.ppf([0.01, 0.6])) == pytest.approx([0.01, 0.6])
    assert law.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert stats.kstest(law.rvs(500, seed=1), law.cdf).pvalue > 0.001


def test_without_narrow_variance_a_pretest_has_an_atom():
    limit = Limit(Tolerance([[1]]), [1], 0.4)
    law, mass = limit.law("pretest"), stats.norm.cdf(0.6) - stats.norm.cdf(-1.4)
    assert law.atoms == pytest.approx({-0.4: mass})
    assert limit.median_absolute_error("pretest") == pytest.approx(0.4)
    assert sorted(limit.law("restricted(m=1)").atoms.values()) == pytest.approx(stats.norm.cdf([-1.4, -0.6]))
    assert integrate.trapezoid(law.pdf(np.linspace(-6, 6, 2401)), dx=0.005) == pytest.approx(
        1 - mass, abs=2e-3
    )


def test_debiasing_gives_back_the_wide_estimator():
    for q in (1, 3):
        limit = random_problem(2, q, 2)
        (narrow, wide), _, gamma = fits(limit, [(), range(q)])
        np.testing.assert_allclose(limit.debiased(narrow, gamma.T.squeeze()), wide, atol=1e-10)


def test_where_b_is_zero_all_rules_tie():
    limit = Limit(Tolerance(np.eye(2)), [2, 1e-9], 3)
    assert limit.b_is_zero
    assert np.isnan(limit.risk("eb"))
    assert limit.crossings("narrow", "wide") == []
    for spec in ("narrow", "pretest", "adaptive"):
        assert (limit.n_mse(spec), limit.coverage(spec)) == pytest.approx((4, 0.9))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tolerance(np.ones((2, 2))), "singular"),
        (lambda: Tolerance([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Tolerance(np.eye(2), q=3), "square matrix"),
        (lambda: Tolerance(np.eye(3), q=2, boundary=True), "single departure"),
        (lambda: Tolerance(np.eye(3), q=2).delta(1, [0, 0]), "all zeros"),
        (lambda: Limit(WEIBULL, [1], 0), "gradient needs"),
        (lambda: Limit(WEIBULL, MEDIAN, [1, 2]), "delta needs"),
        (lambda: Limit(WEIBULL, MEDIAN, 1).coverage("eb", 90), "level must be"),
        (lambda: submodel_rule("aic_select", gamma_names=list("abcdefghijk")), "up to 10 departures"),
        (lambda: submodel_rule("submodel(include=[x3])", gamma_names=["x2", "z"]), "valid: x2, z"),
    ],
)
def test_bad_problems_get_one_line(call, message):
    with pytest.raises(MisspecError, match=message):
        call()


def test_a_rule_in_several_departures_is_the_wide_fit_very_far_out():
    assert Limit(Tolerance(np.eye(4), q=3), [1, 1, 0, 0], [3e4, 3e4, 0]).risk("eb") == pytest.approx(
        1, abs=1e-4
    )
