import numpy as np
import pytest
from scipy import stats

from misspec import estimators
from misspec.estimators import MisspecError, combine

COVARIANCE = np.outer([0.09, 0.14], [0.09, 0.14]) * [[1, 0.7236], [0.7236, 1]]


def test_the_published_example_of_missadapt():
    rules = ["narrow", "wide", "adaptive", "adaptive_soft"]
    found = combine(narrow=0.26, wide=0.43, covariance=COVARIANCE, rules=rules)
    assert round(found.z, 2) == 1.75
    assert found.estimates.estimate.round(2).tolist() == [0.26, 0.43, 0.36, 0.36]
    assert round(found.z * (1 - found.estimates.wide_weight[3]), 2) == 0.64
    r = (COVARIANCE[1, 1] - COVARIANCE[0, 1]) / 0.14 / found.gamma_radius
    regrets = [estimators.regret(estimators.rule(name, r=r), r)[0] for name in rules[2:]]
    assert regrets == pytest.approx([1.44, 1.46], abs=0.005)


def test_a_compromise_starts_from_the_least_squares_mean_of_the_two():
    narrow, kept = combine(
        narrow=0.26, wide=0.43, covariance=COVARIANCE, rules=["narrow", "pretest(m=3)"]
    ).estimates.itertuples()
    weights = np.linalg.solve(COVARIANCE, [1, 1])
    assert kept.estimate == pytest.approx(np.average([0.26, 0.43], weights=weights))
    assert (narrow.low, narrow.high) == pytest.approx(stats.norm.interval(0.95, 0.26, 0.09))
    bias = np.sqrt(COVARIANCE.trace() - 2 * COVARIANCE[0, 1])
    assert narrow.coverage_at_radius == pytest.approx(
        np.diff(stats.norm.cdf(stats.norm.interval(0.95, 0, 0.09), bias, 0.09))[0]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"narrow": np.nan}, "narrow must be one finite"),
        ({"wide": "high"}, "wide must be one finite"),
        ({"covariance": [1, 2]}, "2 × 2"),
        ({"covariance": [[1, 0], [0.5, 2]]}, "symmetric"),
        ({"covariance": [[1, 2], [2, 2]]}, "correlation beyond"),
        ({"covariance": [[1, 1], [1, 1]]}, "no variance"),
        ({"rules": "bic"}, "give n"),
        ({"rules": "aic_select"}, "2 to 6 departures"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(MisspecError, match=message):
        combine(**{"narrow": 1, "wide": 2, "covariance": COVARIANCE} | changes)
