"""Fits and test statistics on random samples, against profiles, SciPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess3
from support import laws, profiles

from misspec.estimators.status import EDGE, FAILED, OK
from misspec.scenarios import BUILT_IN, Experiment, Setting
from misspec.scenarios.cells.analysis import Analysis

every_scenario = pytest.mark.parametrize("name", BUILT_IN)
papers_scenarios = pytest.mark.parametrize("name", laws.LAWS)


def fitted(setting, samples, **options):
    return Analysis(setting, setting.estimands(), **options).of_data(samples)


@every_scenario
def test_the_highest_maximum_is_found(name):
    gaps = []
    for n, a, count in [(20, 0, 400), (50, 0, 200), (50, 3, 200), (200, 1, 40)]:
        setting = Setting(name, n)
        if Experiment(setting, {"a": a}).skipped:
            continue
        samples, _ = laws.drawn(setting, a, count)
        height, _ = getattr(profiles, name)(*samples.swapaxes(0, 1), setting.design.rows)
        gaps += [*height - fitted(setting, samples).fits[-1].loglik]
    assert np.sum(~(np.abs(gaps) < 1e-3)) <= stats.binom.ppf(0.99, len(gaps), 0.002)


@every_scenario
def test_no_fit_fails(name):
    for a in (0, 3):
        if (cell := Experiment(Setting(name, 20), {"a": a})).skipped:
            cell = Experiment(cell.setting, {"a": 1})
        rows = cell.simulate(0, 4000)
        assert max(rows["status"].max(), rows["status_narrow"].max()) < FAILED


def polished(loglik, start):
    """SciPy's maximum, and the matrix that turns a step from it into standard errors."""
    whitener = np.linalg.cholesky(-approx_hess3(start, loglik)).T
    found = optimize.minimize(
        lambda u: -loglik(start + np.linalg.solve(whitener, u)),
        np.zeros(len(start)),
        jac="3-point",
        options={"gtol": 1e-6},
    )
    return start + np.linalg.solve(whitener, found.x), whitener


@papers_scenarios
def test_fits_agree_with_scipy(name):
    setting = Setting(name, 1000 if "power" in name else 100)
    samples, true = laws.drawn(setting, 1, 16)
    narrow, wide = fitted(setting, samples).fits
    _, starts = getattr(profiles, name)(samples[:, 0], setting.design.rows)
    p, null = len(setting.theta), setting.source.parameters
    # Far along a ridge, differences in the natural parameters cannot give the Hessian.
    near = (wide.status == OK) & (abs(starts[-1] - true[-1]) < 2 * setting.tolerance.kappa() / setting.n**0.5)
    assert near.sum() >= 2
    for k in np.flatnonzero(near)[:2]:

        def loglik(free, y=samples[k, 0]):
            return laws.log_density(setting, [*free, *null[len(free) :]], y).sum()

        for fit, start in [(wide, starts[:, k]), (narrow, narrow.parameters[:p, k] + 1e-3)][: 1 + bool(p)]:
            best, whitener = polished(loglik, start)
            assert np.linalg.norm(whitener @ (fit.parameters[: len(best), k] - best)) < 1e-4
            assert fit.loglik[k] == pytest.approx(loglik(best), abs=1e-7)


@pytest.mark.parametrize("name", ["quadratic", "logistic_quadratic"])
def test_parabolas_and_their_standard_errors_agree_with_statsmodels(name):
    setting = Setting(name, 80, x={"distribution": "exponential", "mean": 0.5})
    samples, _ = laws.drawn(setting, 1, 10)
    found, x = fitted(setting, samples, standard_errors=True), setting.design.rows
    at = 0.9 if name == "quadratic" else 0.1
    point, terms = np.array([1, at, (at - x.mean()) ** 2]), profiles.parabola(x)
    for k, y in enumerate(samples[:, 0]):
        for side, size in enumerate((2, 3)):
            if name == "quadratic":
                scale = sm.OLS(y, terms[:, :size]).fit().ssr / len(y)
                model = sm.GLM(y, terms[:, :size]).fit(scale=scale)
            else:
                model = sm.GLM(y, terms[:, :size], sm.families.Binomial()).fit(tol=1e-13)
            expected = model.get_prediction(point[None, :size])
            value, error = expected.predicted_mean[0], expected.se_mean[0]
            assert found.values[side, 0, k] == pytest.approx(value, abs=1e-4 * error)
            assert found.standard_errors[side, 0, k] == pytest.approx(error, rel=1e-4)


@papers_scenarios
def test_each_kind_of_z_follows_its_formula(name):
    setting = Setting(name, 200)
    samples, _ = laws.drawn(setting, 1, 4)
    found = {kind: fitted(setting, samples, z=kind) for kind in ("lr", "known", "wald_narrow", "score")}
    p, n = len(setting.theta), setting.n
    known = np.linalg.inv(laws.information(setting, setting.source.parameters))[p:, p:]
    for k, y in enumerate(samples[:, 0]):
        narrow, wide = (fit.parameters[:, k] for fit in found["lr"].fits)
        departure, score = (wide - narrow)[p:], laws.scores(setting, narrow, y).sum(axis=1)[p:]
        estimated = np.linalg.inv(laws.information(setting, narrow))[p:, p:]
        squares = {
            "lr": 2 * (laws.log_density(setting, wide, y) - laws.log_density(setting, narrow, y)).sum(),
            "known": n * departure @ np.linalg.solve(known, departure),
            "wald_narrow": n * departure @ np.linalg.solve(estimated, departure),
            "score": score @ estimated @ score / n,
        }
        for kind, square in squares.items():
            sign = np.sign(score if kind == "score" else departure)[0] if len(departure) == 1 else 1
            expected = max(sign * abs(square) ** 0.5, 0 if name == "student_t" else -np.inf)
            assert found[kind].z[k] == pytest.approx(expected, rel=1e-4, abs=1e-4), kind


def test_a_plateau_is_followed_to_the_edge():
    """Near η = 0 the likelihood can be flat to rounding. A fit that ties with the end belongs to it."""
    setting = Setting("logistic_power", 50)
    samples, _ = laws.drawn(setting, 0, 300)
    wide = fitted(setting, samples).fits[-1]
    at_end, _ = profiles.logistic_power(samples[:, 0], setting.design.rows, ends=(1e-3, 1e-3))
    tied = abs(wide.loglik - at_end) < 1e-6
    assert tied.sum() > 50
    assert (wide.status[tied] == EDGE).mean() > 0.97
