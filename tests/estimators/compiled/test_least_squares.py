"""Submodels from one expansion, and resamples from many truths in one call."""

import numpy as np
import pytest
from scipy import stats

from misspec.estimators.likelihood.fitter import Draws
from misspec.scenarios import Experiment, Setting

N, OPTIONS = 30, {"covariates": 4, "doubtful": ["x2", "x3", "x4"]}


@pytest.mark.parametrize("a", [0, 3, 1e5])
@pytest.mark.parametrize(
    "design", [{}, {"correlation": 1 - 1e-7}, {"mean": 2000}, {"redraw": True}], ids=lambda each: str(each)
)
def test_every_submodel_is_the_least_squares_fit(a, design):
    cell = Experiment(
        Setting("linear_regression", N, x={"distribution": "normal"} | design, options=OPTIONS), {"a": a}
    )
    fits = cell.source.fitter().fit(Draws(cell.key, np.arange(9)), range(8))[0]
    for replicate in (0, 8):
        sample = cell.sample(replicate)
        for fit in fits:
            names = ["x1", *(name for j, name in enumerate(OPTIONS["doubtful"]) if fit.freed >> j & 1)]
            x, y = sample[names] - sample[names].mean(), sample.y - sample.y.mean()
            residuals = y - x @ np.linalg.lstsq(x, y)[0]
            expected = stats.norm.logpdf(residuals, scale=residuals.std(ddof=0)).sum()
            assert fit.loglik[replicate] == pytest.approx(expected, abs=1e-5 if a > 3 else 1e-7)


def test_each_share_of_the_draws_comes_from_its_own_truth():
    source, key = Setting("weibull", 20).source, (1, 2, 3)
    truths, numbers = np.array([[1, 0.7], [3, 1], [0.2, 2.5]]), np.arange(48).reshape(3, 16)
    fitter, samples = source.fitter(), source.resamples(truths, key, numbers)
    together = fitter.fit(samples, [0, 1])[0][-1].parameters
    apart = [
        source.at(truth).fitter().fit(Draws(key, row), [0, 1])[0][-1].parameters
        for truth, row in zip(truths, numbers, strict=True)
    ]
    np.testing.assert_array_equal(together, np.hstack(apart))
    expected = source.at(truths[2]).fitter().draw(key, np.array([40]))
    np.testing.assert_array_equal(source.drawn(fitter, samples, np.array([3, 40]))[1:], expected)
