"""Designs, and the regressions with many covariates and several departures."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import laws

from misspec import results, sim
from misspec.estimators import MisspecError
from misspec.scenarios import Experiment, Setting


def rows(x, n=4, name="quadratic", **given):
    return Setting(name, n, x=x, **given).design.rows


def test_an_even_design_leaves_out_its_ends():
    assert rows(None)[:, 0] == pytest.approx([0.2, 0.4, 0.6, 0.8])
    assert rows({"low": -5, "high": 5})[:, 0] == pytest.approx([-3, -1, 1, 3])


@pytest.mark.parametrize(
    ("x", "law"),
    [
        ({"distribution": "uniform", "low": -1, "high": 3}, stats.uniform(-1, 4)),
        ({"distribution": "normal", "mean": 2, "sd": 3}, stats.norm(2, 3)),
        ({"distribution": "exponential", "mean": 4}, stats.expon(scale=4)),
    ],
)
@pytest.mark.parametrize("redraw", [False, True])
def test_drawn_designs_follow_their_laws(x, law, redraw):
    experiment = Experiment(Setting("quadratic", 5000, x=x | {"redraw": redraw}), {"a": 0})
    first, second = experiment.sample(0), experiment.sample(1)
    assert stats.kstest(first.x, law.cdf).pvalue > 1e-4
    assert first.x.equals(second.x) != redraw
    noise = first.y + 2 - 4 * first.x
    assert stats.kstest(noise, "norm").pvalue > 1e-4
    assert stats.pearsonr(noise, first.x).pvalue > 1e-4


def test_a_design_drawn_once_has_its_own_seed():
    first, again, other = (rows({"distribution": "normal", "seed": seed}) for seed in (1, 1.0, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize(("correlation", "redraw"), [(0.6, False), (-0.3, False), (0.6, True)])
def test_correlated_normal_covariates(correlation, redraw):
    x = {"distribution": "normal", "correlation": correlation, "redraw": redraw}
    sample = Experiment(
        Setting("linear_regression", 20_000, x=x, options={"covariates": 3}), {"a": 0}
    ).sample(0)
    for first, second in itertools.combinations_with_replacement(["x1", "x2", "x3"], 2):
        expected = 1 if first == second else correlation
        assert laws.standard_errors_off((sample[first] * sample[second]).to_numpy(), expected) < 4


def test_exact_risk_with_redrawn_covariates():
    """The inverse Wishart mean gives a coefficient's variance as κ²/(n − 5) with three covariates."""
    x = {"distribution": "normal", "correlation": 0.6, "redraw": True}
    setting = Setting("linear_regression", 20, x=x, options={"covariates": 3})
    precision = np.linalg.inv(0.4 * np.eye(3) + 0.6)[2, 2]
    assert setting.tolerance.kappa() == pytest.approx(precision**0.5)
    wide = Experiment(setting, {"gamma": 1}, estimands=["coefficient(name='x3')"]).simulate(0, 100_000)[
        "wide"
    ]
    assert laws.standard_errors_off((wide - 1) ** 2, precision / 15) < 4


@pytest.mark.parametrize(
    ("x", "kappa", "accuracy"),
    [
        ({"distribution": "uniform"}, 180**0.5, 1e-6),
        ({"distribution": "normal"}, 0.5**0.5, 1e-3),
        ({"distribution": "exponential"}, 0.5, 0.011),
    ],
)
def test_kappa_of_a_redrawn_design_is_that_of_its_law(x, kappa, accuracy):
    """To the documented accuracy: 16,384 points stand for the law, and they miss its farthest tail."""
    setting = Setting("quadratic", 50, x=x | {"redraw": True})
    assert setting.tolerance.kappa() == pytest.approx(kappa, rel=accuracy)


def test_a_study_file_may_give_decimals_in_its_design(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        'scenario = "quadratic"\nn = 20\na = 0\nx = { low = -0.5, high = 2.5 }'
    )
    assert cli("run", tmp_path / "study.toml", "--out", tmp_path / "out", "--dry-run").code == 0


def test_a_design_from_a_file_is_repeated_to_fill_n(tmp_path):
    pd.DataFrame({"site": list("abc"), "dose": [1, 2, 4]}).to_csv(tmp_path / "doses.csv", index=False)
    x = {"file": "doses.csv", "columns": {"x": "dose"}}
    assert rows(x, 6, base=tmp_path)[:, 0].tolist() == [1, 2, 4, 1, 2, 4]
    with pytest.raises(MisspecError, match="multiple"):
        rows(x, 7, base=tmp_path)


@pytest.mark.parametrize(
    ("name", "x", "message"),
    [
        ("weibull", {"low": 0}, "no covariates"),
        ("quadratic", {"hgih": 2}, "high"),
        ("quadratic", {"low": 1}, "below x.high"),
        ("quadratic", {"low": "zero"}, "must be a number"),
        ("quadratic", {"distribution": "norml"}, "normal"),
        ("quadratic", {"distribution": "normal", "sd": 0}, "above 0"),
        ("quadratic", {"distribution": "normal", "seed": -1}, "whole number"),
        ("quadratic", {"redraw": "yes"}, "true or false"),
        ("quadratic", {"values": {"z": [1, 2]}}, "each of x"),
        ("quadratic", {"values": {"x": [1, 2]}}, "not identified"),
        ("quadratic", {"values": {"x": [1, 2, 3, np.nan]}}, "nan"),
        ("quadratic", {"values": {"x": [[1, 2], [3, 4]]}}, "list of numbers"),
        ("quadratic", {"values": {"x": [1, 2, 3]}, "file": "x.csv"}, "not both"),
        ("quadratic", {"file": "missing.csv"}, "missing.csv"),
        ("linear_regression", {"low": 0}, "all be equal"),
        ("linear_regression", {"distribution": "normal", "correlation": 1}, "between -1 and 1"),
        ("two_sample", {"low": 0}, "0 or 1"),
        ("two_sample", {"redraw": True}, "0 or 1"),
    ],
)
def test_a_bad_design_is_refused(name, x, message):
    with pytest.raises(MisspecError, match=message):
        Setting(name, 12, x=x).tolerance.kappa()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("linear_regression", {"covariates": 21}, "1 to 20"),
        ("linear_regression", {"covariates": 2.5}, "number or a list"),
        ("linear_regression", {"covariates": "age"}, "number or a list"),
        ("linear_regression", {"covariates": ["age", "age"]}, "distinct"),
        ("linear_regression", {"doubtful": ["x3"]}, "x3"),
        ("linear_regression", {"doubtful": []}, "at least one"),
        ("linear_regression", {"doubtful": 2}, "at least one"),
        ("two_sample", {"share": 1}, "between 0 and 1"),
        ("two_sample", {"share": 0.01}, "too small"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(MisspecError, match=message):
        Setting(name, 40, options=options)


def reference_fit(name, sample, covariates):
    terms = sm.add_constant(sample[covariates])
    if name == "linear_regression":
        return sm.OLS(sample.y, terms).fit()
    return sm.Logit(sample.y, terms).fit(disp=False, tol=1e-12)


@pytest.mark.parametrize(("name", "count"), [("linear_regression", 20), ("logistic_regression", 5)])
def test_many_covariates_and_each_submodel_agree_with_statsmodels(name, count):
    names, doubtful = [f"x{k}" for k in range(1, count + 1)], [f"x{count}", "x1", "x3"]
    setting = Setting(
        name,
        400,
        x={"distribution": "normal", "correlation": 0.2},
        options={"covariates": count, "doubtful": doubtful},
    )
    experiment = Experiment(
        setting, {"a": 2}, estimands=["coefficient(name='x2')"], needs=["submodel_estimate"]
    )
    found = experiment.simulate(0, 2)
    extras = dict(zip(experiment.extras, found["extras"][0], strict=True))
    for k in range(2):
        sample, logliks = experiment.sample(k), []
        for freed in range(8):
            left_out = [each for j, each in enumerate(doubtful) if not freed >> j & 1]
            fit = reference_fit(name, sample, [each for each in names if each not in left_out])
            assert extras[f"submodel_estimate[{freed}]"][k] == pytest.approx(
                fit.params.x2, abs=1e-4 * fit.bse.x2
            )
            assert extras[f"submodel_loglik[{freed}]"][k] == pytest.approx(fit.llf, abs=1e-7)
            logliks.append(fit.llf)
        assert found["z"][k] == pytest.approx(np.sqrt(2 * (logliks[-1] - logliks[0])), abs=1e-5)


def test_submodels_of_a_parabola_with_unequal_variances():
    setting = Setting("quadratic_heteroscedastic", 30)
    experiment = Experiment(setting, {"a": 1}, needs=["submodel_estimate"])
    samples, _ = laws.drawn(setting, 1, 50)
    fits = experiment.analysis.of_data(samples).fits
    for fit, name in [(fits[1], "quadratic"), (fits[2], "heteroscedastic")]:
        assert fit.loglik == pytest.approx(laws.analysed(name, samples[:, 0]).fits[-1].loglik, abs=1e-6)


def test_rules_for_several_departures_reach_their_limits(tmp_path):
    """Least squares is so close to the limit experiment that n = 500 will do."""
    rules = [
        "narrow",
        "wide",
        "eb",
        "aic",
        "submodel(include=['dose'])",
        "aic_select",
        "bic_select",
        "smoothed_aic",
    ]
    study = sim.Study(
        scenario="linear_regression",
        covariates=["weight", "dose", "age"],
        doubtful=["dose", "age"],
        direction=[1, -0.5],
        x={"distribution": "normal", "correlation": 0.5},
        estimands=["mean(x=[0, 2, -1])"],
        n=500,
        a=[1.5, 3],
        replicates=10_000,
        rules=rules,
    )
    sim.run(study, out=tmp_path, jobs=1)
    found = results.load(tmp_path).summary()
    assert len(found) == 2 * len(rules)
    assert (abs(found.n_mse_plain - found.limit_n_mse) < 4 * found.n_mse_plain_se).all()
