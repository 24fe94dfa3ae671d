"""Users' models with no hints: their constants, their fits, and the refusal of irregular ones."""

import math
import sys

import numpy as np
import pytest
import sympy
from pytest import approx  # noqa: PT013
from scipy import integrate, optimize, stats
from support.own_models import ROOT
from sympy import Eq, Piecewise, exp, log, oo

from misspec import sim
from misspec.estimators import (
    MisspecError,
    Model,
    Search,
    column,
    covariate,
    exponential,
    normal,
    parameter,
    uniform,
)
from misspec.estimators.functions import expit, log_normal, softplus
from misspec.estimators.status import NO_MAXIMUM, OK
from misspec.scenarios import Experiment, Scenario, Setting

sys.path.insert(0, str(ROOT / "benchmarks"))
import plain_models
import textbook_models as book

y, x = column("y"), covariate("x")
mu, sigma, g = parameter("mu", 0), parameter("sigma", 1, above=0), parameter("g", 0)


def fits_of(scenario, *columns, x=None):
    design = None if x is None else {"values": {"x": list(x)}}
    return Setting(scenario, len(columns[0]), x=design).source.fitter().fit(np.array([columns]), [0, 1])[0]


def failures(scenario):
    table = sim.check(scenario)
    return table.detail[table.result == "failed"].tolist()


@pytest.mark.parametrize("name", ["gev", "box_cox", "hill", "exponential_decay", "censored_weibull"])
def test_small_samples_in_any_units_get_the_maxima_that_scipy_finds(name):
    with np.errstate(all="ignore"):
        counts = plain_models.outcomes(book.MODELS[name](), 15, samples=8)
    assert counts["ok"] > 40
    assert counts["ok"] + counts["no_maximum"] == counts["fits"] == 48


@pytest.mark.parametrize("in_pieces", [False, True])
def test_the_bias_of_a_gumbel_return_level(in_pieces):
    gev = book.gev()
    xi, w = gev.gamma, -math.log(-math.log(0.99))
    growth = (exp(xi * w) - 1) / xi
    level = mu + sigma * (Piecewise((w, Eq(xi, 0)), (growth, True)) if in_pieces else growth)

    def scores(z):
        tail = 1 - math.exp(-z)
        return np.array([tail, z * tail - 1, z * z * tail / 2 - z])

    information = integrate.quad_vec(
        lambda z: np.outer(scores(z), scores(z)) * stats.gumbel_r.pdf(z), -6, 60
    )[0]
    b = information[2, :2] @ np.linalg.solve(information[:2, :2], [1, w]) - w * w / 2
    assert sim.theory(Scenario(gev.scenario().model, gev.sampler, {"level": level})).b[0] == approx(b)


def test_kappa_of_the_box_cox_power_at_the_lognormal():
    assert Setting(book.box_cox().scenario(), 50).tolerance.kappa() == approx(math.sqrt(2 / 3) / 0.8)


def contaminated(k):
    eps = parameter("eps", 0, at_least=0, at_most=0.5)
    density = (1 - eps) * exp(log_normal(y, 0, 1)) + eps * exp(log_normal(y, 0, k**2))
    return Scenario(
        Model(log(density), [], [eps]), normal() * Piecewise((k, uniform() < eps), (1, True)), {"e": eps}
    )


def test_a_contaminated_normal_has_finite_information_only_below_root_two():
    chi_squared = 1 / (1.3 * math.sqrt(2 - 1.3**2)) - 1
    assert Setting(contaminated(1.3), 50).tolerance.kappa() == approx(chi_squared**-0.5)
    with pytest.raises(MisspecError, match="information about eps is infinite"):
        sim.theory(contaminated(math.sqrt(2)))
    assert "information about eps is infinite" in failures(contaminated(3))[0]


@pytest.mark.parametrize("ratio", [2, 3])
def test_exponentials_mixed_with_ones_twice_as_long_have_infinite_information(ratio):
    t, eps = column("y", above=0), parameter("eps", 0, at_least=0, below=1)
    model = Model(log((1 - eps) * exp(-t) + eps * exp(-t / ratio) / ratio), [], [eps])
    sampler = exponential() * Piecewise((ratio, uniform() < eps), (1, True))
    with pytest.raises(MisspecError, match="information about eps is infinite"):
        sim.theory(Scenario(model, sampler, {"eps": eps}))


def test_a_threshold_is_irregular_unless_the_density_vanishes_fast_there():
    shifted = Model(Piecewise((-log(sigma) - (y - g) / sigma, y > g), (-oo, True)), [sigma], [g])
    scenario = Scenario(shifted, g + sigma * exponential(), {"sigma": sigma})
    with pytest.raises(MisspecError, match="irregular at γ₀: an end of the support moves with g"):
        sim.theory(scenario)
    assert "support moves with g" in failures(scenario)[0]

    # A gamma law of shape a has information 1/(a − 2) about its threshold.
    above = column("y", above=0)
    smooth = Model(4 * log(above - g) - (above - g) - math.log(24), [], [g])
    sampler = g + sum(exponential() for _ in range(5))
    assert Setting(Scenario(smooth, sampler, {"g": g}), 50).tolerance.kappa() == approx(math.sqrt(3))


def test_check_passes_a_generalised_pareto():
    assert failures(book.generalised_pareto().scenario()) == []


def second_order(declared):
    def series(rng, n, first, second):
        values = rng.standard_normal(n + 100)
        for i in range(2, n + 100):
            values[i] += first * values[i - 1] + second * values[i - 2]
        return values[100:], values[99:-1], values[98:-2]

    last, before, first, second = (
        column("last"),
        column("before"),
        parameter("first", 0.6),
        parameter("second", 0),
    )
    stationary = (abs(first) < 1 - second) & (second > -1) if declared else None
    model = Model(log_normal(y, first * last + second * before, 1), [first], [second], constraint=stationary)
    return Scenario(model, {(y, last, before): series}, {"first": first})


@pytest.mark.parametrize("declared", [False, True])
def test_check_keeps_an_autoregression_stationary(declared):
    assert failures(second_order(declared)) == []


def test_nothing_is_drawn_where_the_constraint_fails():
    assert "constraint" in Experiment(Setting(second_order(True), 50), {"gamma": 0.5}).skipped
    with pytest.raises(MisspecError, match="break the model's constraint"):
        sim.theory(second_order(True), theta={"first": 1.1})
    with pytest.raises(MisspecError, match="constraint must be a condition on the parameters"):
        Model(log_normal(y, g, 1), [], [g], constraint=y > 0)


def test_check_passes_a_predictor_with_a_lag():
    def chain(rng, n, mu, g):
        states = np.zeros(n + 30)
        for i in range(1, n + 30):
            states[i] = rng.logistic() < mu + g * states[i - 1]
        return states[30:], states[29:-1]

    now, last = column("y", "binary"), column("last", "binary")
    logit = mu + g * last
    model = Model(now * logit - softplus(logit), [mu], [g], predictor=logit)
    assert failures(Scenario(model, {(now, last): chain}, {"stay": expit(mu + g)})) == []


def test_kappa_of_the_three_way_interaction_in_a_table():
    cell, u = column("y", "count", at_most=7), uniform()
    effects = [parameter(f"effect{k}", (-1) ** k * k / 10) for k in range(1, 7)]
    # Effect k acts on the cells whose index has all of k's bits.
    logs = [sum(e for k, e in enumerate([*effects, g], 1) if m & k == k) for m in range(8)]
    total = sum(map(exp, logs))
    density = Piecewise(*((logs[m], Eq(cell, m)) for m in range(7)), (logs[7], True)) - log(total)
    sampler = Piecewise(*((m, u * total < sum(map(exp, logs[: m + 1]))) for m in range(7)), (7, True))
    values = {e: e.value for e in (*effects, g)}
    kappa = math.sqrt(sum((total / exp(each)).subs(values) for each in logs))
    assert sim.theory(Scenario(Model(density, effects, [g]), sampler, {"g": g})).kappa[0] == approx(kappa)


def test_maxima_hundreds_of_standard_errors_from_the_start():
    floods = stats.genextreme(-0.1, 450, 75).rvs(20, random_state=3)
    narrow, wide = fits_of(book.gev().scenario(), floods)
    assert narrow.parameters[:2, 0] == approx(stats.gumbel_r.fit(floods))
    shape, *rest = stats.genextreme.fit(floods, 0, loc=450, scale=75)
    assert wide.parameters[:, 0] == approx([*rest, -shape], rel=1e-3)


def test_a_hill_curve_with_a_placebo_group():
    dose = np.repeat([0, 0.5, 1, 2, 4, 8, 16], 2)

    def curve(dose, top, k, h):
        return top * dose**h / (k**h + dose**h)

    response = curve(dose, 10, 2, 1.4) + np.random.default_rng(1).normal(0, 0.3, 14)
    top, k, _, h = fits_of(book.hill().scenario(), response, x=dose)[1].parameters[:, 0]
    assert [top, k, h] == approx(optimize.curve_fit(curve, dose, response, [10, 2, 1])[0], rel=1e-5)


def test_fit_takes_a_box_cox_power_from_one_across_zero():
    t, centre, lam = column("y", above=0), parameter("mu", 10), parameter("lam", 1)
    model = Model(
        log_normal((t**lam - 1) / lam, centre, sigma**2) + (lam - 1) * log(t), [centre, sigma], [lam]
    )
    sampler, median = ((1 + lam * value) ** (1 / lam) for value in (centre + sigma * normal(), centre))
    data = np.array([2.0, 2.9, 3.6, 4.1, 5.0, 6.3, 7.7, 10.2, 15.5, 24.0])
    table = sim.fit(Scenario(model, sampler, {"median": median}), {"y": data}, rules=["wide"])
    transformed, power = stats.boxcox(data)
    assert power < 0
    assert table.estimate[0] == approx((1 + power * transformed.mean()) ** (1 / power))


def test_a_weibull_whose_one_failure_comes_last_has_no_maximum():
    narrow, wide = fits_of(book.censored_weibull().scenario(), [35, 52, 61, 77, 80], [0, 0, 0, 0, 1])
    assert (narrow.status[0], wide.status[0]) == (OK, NO_MAXIMUM)
    assert narrow.parameters[0, 0] == approx(1 / 305)


def test_a_coefficient_that_runs_off_beside_a_bounded_departure_is_no_maximum():
    count, bounded = column("y", "count"), parameter("g", 0, at_least=-3, at_most=3)
    log_mean = mu * x + bounded
    scenario = Scenario(Model(count * log_mean - exp(log_mean), [mu], [bounded]), 1, {"mu": mu})
    fits = fits_of(scenario, [2, 3, 1, 0, 0, 0], x=[0, 0, 0, 1, 1, 1])
    assert [fit.status[0] for fit in fits] == [NO_MAXIMUM, NO_MAXIMUM]


@pytest.mark.parametrize("distance", [11, 30])
def test_a_mixture_whose_likelihood_at_the_null_is_negligible(distance):
    eps = parameter("eps", 0, at_least=0, below=1)
    density = log((1 - eps) * exp(log_normal(y, 0, 1)) + eps * exp(log_normal(y, distance, 1)))
    wide = fits_of(Scenario(Model(density, [], [eps]), normal(), {"eps": eps}), [0.1, -0.3, 0.5, distance])[1]
    assert (wide.status[0], wide.parameters[0, 0]) == (OK, approx(0.25))


def test_a_wide_fit_is_not_below_the_narrow_one_from_a_bad_start():
    curve = sympy.sin(g * x)
    model = Model(log_normal(y, mu + curve, 1), [mu], [g], wide=Search(start={g: 40}))
    source = Setting(Scenario(model, mu + curve + normal(), {"g": g}), 50).source
    narrow, wide = source.fitter().fit(source.pilot(64), [0, 1])[0]
    assert (wide.loglik >= narrow.loglik - 1e-6).all()


@pytest.mark.parametrize("scenario", ["quadratic", "logistic_quadratic", "heteroscedastic"])
def test_timestamps_as_covariate(scenario):
    seconds, start = np.arange(40) * 90.0, 1.7e9
    setting = Setting(scenario, 40)
    samples = setting.source.pilot(64)
    near, far = (
        Setting(scenario, 40, x={"values": {"x": list(origin + seconds)}})
        .source.fitter()
        .fit(samples, [0, 1])[0]
        for origin in (0, start)
    )
    # The variance 1 + γx spans other curves when the origin moves, so only its narrow fit is the same.
    for k in range(1 if scenario == "heteroscedastic" else 2):
        np.testing.assert_array_equal(far[k].status, near[k].status)
        np.testing.assert_allclose(far[k].loglik, near[k].loglik, atol=1e-6)
    alpha, beta = far[0].parameters[:2]
    np.testing.assert_allclose(alpha + beta * start, near[0].parameters[0], atol=1e-3)


@pytest.mark.parametrize(("law", "variance"), [("normal", 1), ("exponential", 1), ("uniform", 1 / 12)])
@pytest.mark.parametrize("count", [2, 6])
def test_kappa_of_a_cross_term_in_a_redrawn_design(law, variance, count):
    covariates = [covariate(f"x{k}") for k in range(count)]
    slopes = [parameter(f"b{k}", 1) for k in range(count)]
    mean = (
        mu + sum(b * c for b, c in zip(slopes, covariates, strict=True)) + g * covariates[0] * covariates[-1]
    )
    scenario = Scenario(Model(log_normal(y, mean, 1), [mu, *slopes], [g]), mean + normal(), {"g": g})
    setting = Setting(scenario, 50, x={"distribution": law, "redraw": True})
    assert setting.tolerance.kappa() == approx(1 / variance, rel=1e-3)


def test_kappa_with_a_redrawn_exponential_covariate():
    design = {"distribution": "exponential", "redraw": True}
    # x² less its projection on 1 and x is twice the second Laguerre polynomial.
    assert Setting("quadratic", 50, x=design).tolerance.kappa() == approx(1 / 2, rel=1e-3)

    def moment(power):
        return stats.expon.expect(lambda x: stats.logistic.pdf(4 * x - 2) * x**power)

    information = [[moment(i + j) for i in range(3)] for j in range(3)]
    kappa = math.sqrt(np.linalg.inv(information)[2, 2])
    assert Setting("logistic_quadratic", 50, x=design).tolerance.kappa() == approx(kappa, rel=1e-3)


def test_formulas_too_large_to_compile_are_refused():
    nested = g * y
    for _ in range(16):
        nested = sympy.Add(
            sympy.atan(nested, evaluate=False), sympy.cos(nested, evaluate=False), evaluate=False
        )
    with pytest.raises(MisspecError, match="log-density is too large to compile"):
        Model(nested, [], [g])

    weights = [parameter(f"w{k}", 1) for k in range(20)]
    terms = (sum(w * y ** (j + k) for k, w in enumerate(weights)) for j in range(30))
    model = Model(sum(log(g + exp(term)) for term in terms), weights, [g])
    with pytest.raises(MisspecError, match="derivatives, is too large to compile"):
        sim.theory(Scenario(model, uniform(), {"g": g}))
