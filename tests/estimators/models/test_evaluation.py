import numpy as np
import pytest
import sympy
from scipy import stats

from misspec.estimators.functions import gamma_quantile, t_quantile
from misspec.estimators.models.evaluation import evaluate

shape = sympy.Symbol("shape")


@pytest.mark.parametrize("p", [1e-6, 0.1, 0.5, 0.99])
def test_tabulated_quantiles_are_scipys(p):
    shapes = np.append(np.exp(np.random.default_rng(1).uniform(-4, 12, 20_000)), np.nan)
    found = evaluate(gamma_quantile(p, shape), {shape: shapes})
    np.testing.assert_allclose(found, stats.gamma.ppf(p, shapes), rtol=1e-9, atol=1e-300)
    gammas = np.append(np.random.default_rng(2).uniform(0, 4, 20_000), [0, 1e-12, 4, np.nan])
    with np.errstate(divide="ignore"):
        wanted = stats.t.ppf(p, 1 / gammas)
    np.testing.assert_allclose(
        evaluate(t_quantile(p, shape), {shape: gammas}), wanted, rtol=1e-10, atol=1e-12
    )
