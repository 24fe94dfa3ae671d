"""Risks that are declared infinite, and estimates that separation leaves open."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sympy import exp

from misspec import sim
from misspec.estimators import Estimand, MisspecError
from misspec.estimators.functions import expit
from misspec.scenarios import Experiment, Setting


def summary(folder, **keys):
    return sim.run(sim.Study(**{"replicates": 2000} | keys), folder).summary()


def test_the_mean_of_a_t_with_two_degrees_of_freedom_or_fewer_has_no_mse(tmp_path):
    rows = summary(tmp_path, scenario="student_t", n=20, a=[2, 3], rules=["narrow", "eb", "aic", "wide"])
    assert list(1 / rows.gamma.unique()) == pytest.approx([2.74, 1.83], abs=0.01)
    # A pre-test drops the narrow fit in just the samples that ruin it; eb's weight on it falls too slowly.
    assert list(np.isinf(rows.n_mse)) == [False] * 4 + [True, True, False, False]
    assert "no variance" in rows.note[4]


def test_one_small_lifetime_moves_the_weibull_mean_by_more_than_its_chance_makes_up_for(tmp_path):
    def log_contribution(depth):
        """Of the samples whose least value is near exp(−depth), to the MSE of the wide mean at n = 3."""
        logs = np.array([-depth, -0.3, 0.4])
        shape = optimize.brentq(lambda k: special.softmax(k * logs) @ logs - logs.mean() - 1 / k, 1e-9, 9)
        log_scale = (special.logsumexp(shape * logs) - np.log(3)) / shape
        return 2 * (special.gammaln(1 + 1 / shape) + log_scale) - depth

    assert 0 < log_contribution(200) < log_contribution(2000) / 10
    rows = summary(tmp_path, scenario="weibull", n=50, a=0, estimands="mean", rules=["narrow", "wide"])
    assert list(np.isinf(rows.n_mse)) == [False, True]


def test_a_users_condition_is_tested_in_each_cell_and_an_edit_to_it_takes_effect(tmp_path):
    def infinite_from(bound):
        def scale(rate, gamma):
            return Estimand(1 / rate, infinite_wide_mse=gamma >= bound)

        rows = summary(tmp_path, scenario="weibull", n=20, gamma=[1, 1.5], estimands=[scale], rules="wide")
        return list(np.isinf(rows.n_mse))

    assert [infinite_from(bound) for bound in (1.2, 1, 2)] == [[False, True], [True, True], [False, False]]
    with pytest.raises(MisspecError, match="give a reason, or a condition"):
        summary(tmp_path, scenario="weibull", n=20, a=0, estimands=[lambda rate: Estimand(rate, rate - 1)])


def test_a_withheld_standard_error_does_not_meet_a_precision(tmp_path):
    keys = {"scenario": "student_t", "n": 50, "a": 2, "seed": 4}
    assert summary(tmp_path, **keys).n_mse_se.isna().any()
    rows = summary(tmp_path, **keys, precision=0.01, replicates=200_000).set_index("rule")
    assert rows.replicates["wide"] == 200_000
    assert abs(rows.n_mse["wide"] - 43.8) < 4 * rows.n_mse_se["wide"] + 0.2
    assert "short of precision 0.01" in rows.note["wide"]


@pytest.mark.parametrize(("estimand", "replicates"), [(lambda rate: exp(3 * rate), 10_000), ("mean", 2000)])
def test_but_an_infinite_risk_is_not_waited_for(tmp_path, estimand, replicates):
    keys = {"scenario": "weibull", "n": 5, "a": 0, "estimands": [estimand], "rules": ["narrow", "wide"]}
    assert summary(tmp_path, **keys, precision=1e9, replicates=10_000).replicates[0] == replicates


@pytest.mark.parametrize(
    ("scenario", "n"), [("logistic_quadratic", 20), ("logistic_power", 10), ("logistic_regression", 10)]
)
def test_a_probability_has_one_risk_however_many_replicates_are_separated(tmp_path, scenario, n):
    few, many = (
        summary(
            tmp_path, scenario=scenario, n=n, a=-1 if n == 20 else 0, rules="wide", replicates=count
        ).iloc[0]
        for count in (20_000, 500_000)
    )
    assert abs(few.n_mse - many.n_mse) < 4 * few.n_mse_se
    rows = pd.read_parquet(tmp_path / "replicates").query("status == 'no_maximum'")
    assert many.midpoint_share == (rows.wide == 0.5).sum() / 500_000 > 0
    assert "midpoint" in many.note


def test_fit_leaves_such_an_estimate_undetermined():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]}
    assert (
        sim.fit("logistic_quadratic", data, estimands="probability(x=3.5)", rules="wide")
        .estimate.isna()
        .all()
    )


def test_other_bounded_estimands_take_the_midpoint_of_what_linear_programming_allows():
    def per_cent(intercept, x1, x2):
        return 100 * exp(intercept + x1 + x2) / (1 + exp(intercept + x1 + x2))

    def difference(intercept, x1, x2):
        return expit(intercept + x1 + x2) - expit(intercept + 0.5 * x1 + x2)

    def odds_ratio(x1):
        return exp(x1)

    setting = Setting("logistic_regression", 6)
    cell = Experiment(setting, {"a": 0}, estimands=[per_cent, difference, odds_ratio])
    batch, forms, seen = cell.simulate(0, 150), np.array([[1, 1, 1], [1, 0.5, 1]]), set()
    for replicate in np.flatnonzero(batch["status"] == 2):
        rows = (2 * cell.sample(replicate).y.to_numpy() - 1)[:, None] * np.c_[np.ones(6), setting.design.rows]
        corners = np.array(
            [
                signs
                for signs in itertools.product((0, 1), repeat=2)
                for constraints in [np.vstack([rows, (2 * np.c_[list(signs)] - 1) * forms])]
                if optimize.linprog(np.zeros(3), -constraints, -np.ones(8), bounds=(None, None)).success
            ]
        )
        expected = [(v.min() + v.max()) / 2 for v in (100 * corners[:, 0], corners @ [1, -1])]
        assert batch["wide"][:2, replicate] == pytest.approx(expected, abs=1e-12)
        assert not 0 < batch["wide"][2, replicate] < np.inf
        seen.add(expected[1])
    assert len(seen) >= 3
