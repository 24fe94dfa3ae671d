"""The paper's closing list and the three further regressions, against derived values and SciPy."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, signal, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess3
from support import laws, profiles

from misspec.estimators import MisspecError
from misspec.estimators.likelihood.fitter import unpacked
from misspec.estimators.status import NO_MAXIMUM, OK
from misspec.scenarios import BUILT_IN, Experiment, Setting
from misspec.scenarios.cells.analysis import Analysis

PINNED = json.loads((Path(__file__).parents[2] / "fixtures" / "other_examples.json").read_text())
every_scenario = pytest.mark.parametrize("name", laws.LOG_DENSITIES)

EXACT, SIMULATED = 1e-7, 0.004  # four million observations give κ a relative standard error below 0.001
REDRAWN = {"distribution": "normal", "redraw": True}
P0, P1 = special.expit([-0.5, 0.5])  # a default chain's chances of a 1; it spends half its time in each state
TABLE = {"alpha_a": 0.3, "alpha_b": -1, "alpha_c": 0, "beta_ab": 1, "beta_ac": -0.5, "beta_bc": 0.2}


def second_order_kappa():
    """γ₀ and γ₁ are log odds ratios of two independent 2 × 2 tables, of the values on either side."""
    chances = np.array([[1 - P0, P0], [1 - P1, P1]])
    variances = [(2 / np.outer(chances[:, last], chances[last])).sum() for last in (0, 1)]
    return np.sqrt(2 / np.sum(1 / np.array(variances)))


def fixed_censoring_kappa(end):
    """The information is the second moments of 1 and log y over the events."""
    m0, m1, m2 = (integrate.quad(lambda y, k=k: np.log(y) ** k * np.exp(-y), 0, end)[0] for k in range(3))
    return (m2 - m1**2 / m0) ** -0.5


@pytest.mark.parametrize(
    ("name", "given", "kappa", "error"),
    [
        ("autoregression", {"theta": {"xi": 5, "sigma": 3}}, 1, SIMULATED),
        ("arma", {}, 2, SIMULATED),
        ("arma", {"theta": {"phi": -0.2, "sigma": 3}}, 5, SIMULATED),
        ("arma", {"theta": {"phi": 0.9}}, 1 / 0.9, SIMULATED),
        ("log_linear", {"theta": TABLE}, np.sum(1 / laws.cell_chances(*TABLE.values(), 0)) ** 0.5, EXACT),
        ("two_way", {"theta": {"sigma": 3}}, 3, EXACT),
        ("two_way(rows=2, columns=2)", {}, 1, EXACT),
        ("anova_variances", {}, 18**0.5, EXACT),
        ("anova_variances(groups=2)", {}, 8**0.5, EXACT),
        ("cross_term", {"x": REDRAWN | {"correlation": 0.5}}, 1.25**-0.5, 1e-4),
        ("markov", {}, 1 / (P0 * P1), SIMULATED),
        ("markov_order", {}, second_order_kappa(), SIMULATED),
        ("contaminated_normal", {}, (np.exp(4) - 1 - 4 - 8) ** -0.5, 1e-6),
        ("contaminated_normal(shift=-1)", {}, (np.e - 2.5) ** -0.5, 1e-6),
        ("frailty", {"theta": {"rate": 7}}, 1, EXACT),
        ("discriminant", {"theta": {"sigma": 2}}, (3 * 4 / (0.5 + 4 + 0.5)) ** 0.5, SIMULATED),
        ("censored_weibull(covariates=0)", {}, 3 / np.pi, SIMULATED),
        ("censored_weibull(covariates=0, censoring='fixed')", {}, fixed_censoring_kappa(2), SIMULATED),
        ("poisson_regression", {"x": REDRAWN}, np.exp(-1 / 16), 1e-4),
        ("negative_binomial(covariates=0)", {}, 2**0.5 / np.e, EXACT),
        (
            "negative_binomial(covariates=0)",
            {"x": {"values": {"exposure": [1, 7]}}},
            2**0.5 / 5 / np.e,
            EXACT,
        ),
    ],
)
def test_kappa(name, given, kappa, error):
    assert Setting(name, 60, **given).tolerance.kappa() == pytest.approx(kappa, rel=error)


def loglik(setting, sample, parameters):
    return laws.LOG_DENSITIES[setting.name](*sample, *setting.design.rows.T, *parameters).sum()


@every_scenario
def test_the_likelihood_and_its_derivatives_are_scipys(name):
    setting = Setting(name, 41)
    point = setting.source.parameters + np.random.default_rng(2).uniform(
        0.1, 0.3, len(setting.model.parameters)
    )
    source = setting.source.at(point)
    (sample,) = source.pilot(1)
    found, size = source.fitter().expansion(sample[None])[:, 0], len(point)

    def expected(at):
        return loglik(setting, sample, at)

    assert found[0] == pytest.approx(expected(point), rel=1e-12)
    assert found[1 : 1 + size] == pytest.approx(approx_fprime(point, expected, centered=True), abs=1e-6)
    assert unpacked(found[1 + size :]) == pytest.approx(
        -approx_hess3(point, expected, 1e-4), rel=1e-4, abs=1e-4
    )


@every_scenario
def test_both_fits_are_stationary_points_of_scipys_likelihood(name):
    setting = Setting(name, 203)
    samples, _ = laws.drawn(setting, 2, 8)
    fits = Analysis(setting, setting.estimands()).of_data(samples).fits
    for fit, size in zip(fits, (len(setting.theta), None), strict=True):
        k = np.flatnonzero(fit.status == OK)[0]
        point = fit.parameters[:, k]

        def expected(free, k=k, point=point):
            return loglik(setting, samples[k], [*free, *point[len(free) :]])

        score = approx_fprime(point[:size], expected, centered=True)
        assert fit.loglik[k] == pytest.approx(expected(point), abs=1e-7)
        assert 0 <= score @ np.linalg.solve(-approx_hess3(point[:size], expected, 1e-4), score) < 1e-8


def share_of_ones(alpha, gamma):
    ones = special.expit([alpha, alpha + gamma])
    return np.linalg.matrix_power(np.transpose([1 - ones, ones]), 200)[0, 1]


def log_odds(*parameters):
    first, second = (law.logpdf([2, -1]) for law in laws.class_laws(*parameters))
    return second - first


def lifetime(a, b, gamma):
    return stats.weibull_min(gamma, scale=np.exp(-a - b))


def count(a, b, gamma):
    return laws.overdispersed(np.exp(a + b), gamma)


ESTIMANDS = {
    "autoregression": {
        "forecast(last=3)": lambda xi, _, rho: rho * 3 + (1 - rho) * xi,
        "mean": lambda *p: p[0],
    },
    "log_linear": {
        "probability(cell=3)": lambda *p: laws.cell_chances(*p)[3],
        "log_odds_ratio": lambda *p: np.log(laws.cell_chances(*p)[1::2]) @ [1, -1, -1, 1],
    },
    "two_way": {
        "cell_mean(row=1, col=2)": lambda *p: laws.cell_means(*p)[1, 2],
        "row_difference(col=1)": lambda *p: laws.cell_means(*p)[:, 1] @ [1, -1],
    },
    "anova_variances": {
        "quantile": lambda *p: stats.norm.ppf(0.9, p[1], p[3] * (1 + p[4]) ** 0.5),
        "sd(group=2)": lambda *p: p[3] * (1 + p[5]) ** 0.5,
    },
    "arma": {
        "impulse_response(steps=3)": lambda phi, _, g: signal.lfilter([1, g], [1, -phi], [1, 0, 0, 0])[3],
        "spectrum(frequency=0.1)": lambda phi, s, g: (
            abs(s * signal.freqz([1, g], [1, -phi], [0.1], fs=1)[1][0]) ** 2
        ),
    },
    "markov": {"transition": lambda a, gamma: special.expit(a + gamma), "share": share_of_ones},
    "markov_order": {"transition(last=0)": lambda *p: special.expit(p[0] + p[2])},
    "contaminated_normal": {
        "centre": lambda *p: p[0],
        "sd": lambda *p: p[1],
        "exceedance": lambda xi, sigma, e: stats.norm.sf(2, [xi, xi + 2 * sigma], sigma) @ [1 - e, e],
    },
    "frailty": {
        "median": lambda *p: laws.lomax(*p).median(),
        "quantile(p=0.9)": lambda *p: laws.lomax(*p).ppf(0.9),
        "survival(t=2)": lambda *p: laws.lomax(*p).sf(2),
        "hazard": lambda *p: laws.lomax(*p).pdf(1) / laws.lomax(*p).sf(1),
    },
    "discriminant": {
        "log_odds(y2=-1)": log_odds,
        "probability(y2=-1)": lambda *p: special.expit(log_odds(*p)),
    },
    "censored_weibull": {
        "median": lambda *p: lifetime(*p).median(),
        "quantile(p=0.2)": lambda *p: lifetime(*p).ppf(0.2),
        "survival(t=0.5)": lambda *p: lifetime(*p).sf(0.5),
        "coefficient(name='x1')": lambda *p: p[1],
    },
    "poisson_regression": {
        "mean(x=[2, -1])": lambda a, b, gamma: np.exp(a + 2 * b - gamma),
        "coefficient(name='x2')": lambda *p: p[2],
    },
    "negative_binomial": {
        "zero_probability": lambda *p: count(*p).pmf(0),
        "variance": lambda *p: count(*p).var(),
        "mean": lambda *p: count(*p).mean(),
        "coefficient(name='intercept')": lambda *p: p[0],
    },
    "cross_term": {
        "mean(x1=2, x2=3)": lambda a, b, c, _, gamma: a + 2 * b + 3 * c + gamma * (2 - 0.5) * (3 - 1),
        "slope(x2=3)": lambda *p: p[1] + p[4] * (3 - 1),
    },
}


@every_scenario
def test_estimands_and_their_gradients(name):
    square = {"values": {"x1": [0, 0, 1, 1], "x2": [0, 2, 0, 2]}} if name == "cross_term" else None
    setting = Setting(name, 40, x=square)
    point = setting.source.parameters + np.random.default_rng(2).uniform(
        0.1, 0.3, len(setting.model.parameters)
    )
    assert {spec.partition("(")[0] for spec in ESTIMANDS[name]} == setting.scenario.menu.keys()
    for spec, expected in ESTIMANDS[name].items():
        focus = setting.estimand(spec)[1]
        slopes = approx_fprime(point, lambda at, expected=expected: expected(*at), centered=True)
        assert focus.value(point) == pytest.approx(expected(*point), rel=1e-9), spec
        assert focus.gradient(point) == pytest.approx(slopes, rel=1e-6, abs=1e-8), spec


@every_scenario
def test_a_cell_keeps_its_id_key_and_draws(name):
    cell = Experiment(Setting(name, 50), {"a": 1})
    assert [cell.id, list(cell.key)] == [PINNED[name]["id"], PINNED[name]["key"]]
    assert cell.sample(0).iloc[:5, 0].tolist() == pytest.approx(PINNED[name]["draws"], rel=1e-9)


def test_every_built_in_has_an_oracle():
    assert {*laws.LAWS, *laws.LOG_DENSITIES} == {*BUILT_IN}


def test_exposure_is_1_unless_a_table_has_it(tmp_path):
    table = {"x1": [0, 1, 0, 1], "x2": [0, 0, 1, 1]}
    (tmp_path / "without.csv").write_text("x1,x2\n0,0\n1,0\n0,1\n1,1\n")
    (tmp_path / "with.csv").write_text("Exposure,x1,x2\n2,0,0\n3,1,0\n4,0,1\n5,1,1\n")
    for x, exposure in [
        (None, [1] * 4),
        (REDRAWN, [1] * 4),
        ({"values": table}, [1] * 4),
        ({"file": "without.csv"}, [1] * 4),
        ({"file": "with.csv"}, [2, 3, 4, 5]),
        ({"values": table | {"exposure": [2, 3, 4, 5]}}, [2, 3, 4, 5]),
    ]:
        cell = Experiment(Setting("poisson_regression", 80, x=x, base=tmp_path), {"a": 1})
        sample = cell.sample(0)
        assert sample.exposure[:4].tolist() == exposure
        fit = sm.Poisson(sample.y, sm.add_constant(sample[["x1", "x2"]]), exposure=sample.exposure).fit(
            disp=0
        )
        assert cell.simulate(0, 1)["wide"][0, 0] == pytest.approx(np.exp(fit.params.sum()), rel=1e-5)


def test_a_chain_that_never_stays_at_1_has_the_limit_of_its_estimates():
    setting = Setting("markov", 8)
    found = Analysis(setting, setting.estimands(["transition", "transition(last=0)"])).of_data(
        np.array([[[0.0, 1, 0, 0, 1, 0, 1, 0]]])
    )
    assert found.fits[-1].status[0] == NO_MAXIMUM
    assert found.values[..., 0] == pytest.approx(np.array([[3 / 8, 3 / 8], [0, 3 / 5]]), abs=1e-6)


@pytest.mark.parametrize("a", [0, 3])
def test_short_chains_give_their_observed_shares_and_a_half_for_a_state_never_reached(a):
    cell = Experiment(Setting("markov_order", 20), {"a": a})
    y, found = cell.source.fitter().draw(cell.key, np.arange(4000))[:, 0], cell.simulate(0, 4000)
    in_state = profiles.earlier(y) * profiles.earlier(y, 2)
    visits = in_state.sum(axis=1)
    shares = np.where(visits, (y * in_state).sum(axis=1) / np.maximum(visits, 1), 0.5)
    assert found["wide"][0] == pytest.approx(shares, abs=1e-4)
    assert set(found["status"][visits == 0]) == {NO_MAXIMUM}


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("two_way(rows=5, columns=5)", {}, "at most 23 cells"),
        ("anova_variances(groups=1)", {}, "groups must be a whole number from 2"),
        ("anova_variances", {"x": {"values": {"group": [1, 2, 3]}}}, "a level from 0 to 2"),
        ("censored_weibull(censoring='interval')", {}, "kind of censoring"),
        ("censored_weibull(follow_up=0)", {}, "follow_up must be above 0"),
        ("contaminated_normal(shift=0)", {}, "shift must be"),
        ("poisson_regression(covariates=['exposure'])", {}, "distinct names"),
        ("negative_binomial", {"x": {"values": {"x1": [0, 1], "exposur": [1, 2]}}}, "exposur"),
        ("negative_binomial", {"x": {"values": {"x1": [0, 1], "exposure": [1, 0]}}}, "above 0"),
        ("arma", {"theta": {"phi": 0}}, "gamma is not identified"),
        ("arma", {"theta": {"phi": 1}}, "constraint"),
    ],
)
def test_bad_settings_are_refused(name, given, message):
    with pytest.raises(MisspecError, match=message):
        Setting(name, 60, **given).tolerance.kappa()
