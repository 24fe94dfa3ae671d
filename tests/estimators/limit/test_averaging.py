"""Rules over several departures, against the table of their limits and against their definitions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from misspec import estimators
from misspec.estimators import Fits, Limit, MisspecError, Tolerance, submodel_rule
from misspec.estimators.intervals import find_interval
from misspec.estimators.rules.catalogue import Context, resolve_rule
from misspec.estimators.rules.submodels import freed

TABLE = pd.read_csv(Path(__file__).with_name("averaging.csv"))
TOLERANCE = Tolerance((np.eye(4) + 1) / 2, q=3)


def problem(a):
    return Limit(TOLERANCE, [1, 1, -1, 2], TOLERANCE.delta(a, [1, 0.5, 0]), n=100)


@pytest.mark.parametrize(("a", "quantity", "value"), list(TABLE.itertuples(index=False)))
def test_limits_match_the_table(a, quantity, value):
    if quantity.startswith("naive"):
        rule = submodel_rule("aic_select", gamma_names=list("uvw"))
        found = find_interval("naive").in_the_limit(problem(a), rule, 0.9)[0]
    else:
        found = problem(a).n_mse(quantity)
    assert found == pytest.approx(value, rel=0.003)


@pytest.mark.parametrize("among", ["all", "nested", "single"])
@pytest.mark.parametrize("name", ["mallows", "plug_in"])
def test_weights_reach_the_minimum_that_scipy_finds(name, among):
    rng, q = np.random.default_rng(3), 4
    rule = submodel_rule(f"{name}(among={among})", gamma_names=list("abcd"))
    for _ in range(12):
        root, units = rng.normal(size=(q, q + 1)), 10 ** rng.uniform(-3, 3, q)
        variance = root @ root.T * np.outer(units, units)
        delta, b = 2 * rng.normal(size=q) * units, rng.normal(size=q) / units
        precision, projections = np.linalg.inv(variance), np.zeros((len(rule.members), q, q))
        for projection, member in zip(projections, rule.members, strict=True):
            kept = freed(member, q)
            projection[kept] = np.linalg.solve(precision[np.ix_(kept, kept)], precision[kept])
        sizes = np.bitwise_count(rule.members)

        def criterion(w, given=(projections, delta, b, variance, precision, sizes)):
            projections, delta, b, variance, precision, sizes = given
            average = np.tensordot(w, projections, 1)
            rest = delta - average @ delta
            if name == "mallows":
                return rest @ precision @ rest + 2 * w @ sizes
            return (b @ rest) ** 2 + b @ average @ variance @ average.T @ b

        geometry = {"delta_hat": delta[:, None], "b_hat": b[:, None], "Q_hat": variance[..., None]}
        weights = rule._weights(Fits(np.zeros(1), np.zeros(1), np.zeros(1), 100, q, geometry))[:, 0]
        start, whole = np.full(len(sizes), 1 / len(sizes)), {"type": "eq", "fun": lambda w: w.sum() - 1}
        best = optimize.minimize(criterion, start, bounds=[(0, 1)] * len(start), constraints=whole, tol=1e-12)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1, abs=1e-12)
        assert criterion(weights) <= criterion(best.x / best.x.sum()) * (1 + 1e-7)


def test_a_rule_on_the_hausman_statistic_has_its_risk_for_one_departure():
    limit = problem(2)
    along = limit.b @ limit.delta / np.sqrt(limit.spread)
    assert limit.risk("minimax(m=1)") == pytest.approx(estimators.risk("minimax(m=1)", along))
    aic = resolve_rule("aic", Context(100, list("uvw"), None, z="hausman"))
    assert limit.risk(aic) == pytest.approx(estimators.risk("aic", along))


def test_a_function_of_the_geometry_has_its_limit():
    def stein(wide, gamma_hat, Q_hat, b_hat, n, q):
        square = n * np.einsum("ir,rij,jr->r", gamma_hat, np.linalg.inv(Q_hat.T), gamma_hat)
        return wide + np.minimum((q - 2) / square, 1) * (b_hat * gamma_hat).sum(axis=0)

    assert problem(2).n_mse(stein) == pytest.approx(problem(2).n_mse("james_stein"), rel=1e-3)


def test_wals_in_compare_follows_the_algorithm_of_magnus_powell_and_pruefer():
    rng = np.random.default_rng(5)
    x = sm.add_constant(rng.normal(size=(60, 5)) @ rng.normal(size=(5, 5)) * [1, 10, 0.1, 100, 1])
    y, focus, doubtful = x[:, 1] + x[:, 3] + rng.normal(size=60), x[:, :3], x[:, 3:]
    wide = sm.OLS(y, x).fit()
    residuals = sm.OLS(doubtful, focus).fit().resid
    scaled = 1 / np.linalg.norm(residuals, axis=0)
    values, vectors = np.linalg.eigh((residuals * scaled).T @ (residuals * scaled))
    transform, s = scaled[:, None] * vectors / np.sqrt(values), np.sqrt(wide.scale)
    t, c = (residuals @ transform).T @ y / s, np.log(2)
    up, down = np.exp(-c * t) * stats.norm.cdf(t - c), np.exp(c * t) * stats.norm.cdf(-t - c)
    gamma = transform @ (s * (t - c * (up - down) / (up + down)))
    expected = [*sm.OLS(y - doubtful @ gamma, focus).fit().params, *gamma]
    for j in (0, 1, 4):
        found = estimators.compare(
            sm.OLS(y, focus).fit(), wide, lambda b, j=j: b[j], rules=["laplace(root=eigen)"]
        )
        assert found.estimates.estimate[0] == pytest.approx(expected[j], rel=1e-7)


@pytest.mark.parametrize(
    ("spec", "q", "message"),
    [
        ("mallows(among=some)", 3, "unknown set of submodels"),
        ("mallows", 11, "up to 10 departures"),
        ("plug_in(among=nested)", 21, "up to 20 departures"),
        ("james_stein", 2, "at least 3 departures"),
        ("wals(root=cholesky)", 2, "unknown root"),
    ],
)
def test_what_is_refused(spec, q, message):
    with pytest.raises(MisspecError, match=message):
        resolve_rule(spec, Context(100, [f"x{j}" for j in range(q)], 0.5))
