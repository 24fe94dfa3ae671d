"""Estimators that are batched or compiled, against the same ones called for each sample."""

import numba
import numpy as np
import pytest

from misspec.estimators.errors import MisspecError
from misspec.scenarios import Experiment, Setting, batched

COUNT = 300


def stored(estimator, scenario="quadratic", **options):
    cell = Experiment(
        Setting(scenario, 20), {"a": 1}, estimators=[estimator], intervals=0.9, bootstrap=0, **options
    )
    first = next(k for k, name in enumerate(cell.extras) if name.startswith("estimator["))
    return cell.simulate(0, COUNT)["extras"][:, first : first + 5], cell.needs_process


def slope(y, x, level):
    if y[0] > 1:
        raise ValueError("too large")
    y -= y.mean()
    x -= x.mean()
    return (x * y).sum() / (x * x).sum(), level * y.std()


@batched
def slopes(y, x, level):
    if (y[:, 0] > 1).any():
        raise ValueError("too large")
    y -= y.mean(axis=1, keepdims=True)
    x -= x.mean(axis=1, keepdims=True)
    return (x * y).sum(axis=1) / (x * x).sum(axis=1), level * y.std(axis=1)


@pytest.mark.parametrize("quick", [numba.njit(slope), slopes])
def test_they_give_the_same_numbers_and_exceptions_without_a_process(quick):
    (expected, is_remote), (values, needs_process) = stored(slope), stored(quick)
    assert 0 < expected[0, 1].sum() < COUNT
    np.testing.assert_allclose(values, expected, rtol=1e-10)
    assert (is_remote, needs_process) == (True, False)


def test_a_compiled_function_that_the_loop_cannot_take_is_called_for_each_sample():
    values, needs_process = stored(numba.njit(lambda y: (y[0], 1)))
    assert needs_process
    np.testing.assert_array_equal(values, stored(lambda y: (y[0], 1.0))[0])


def test_a_batched_estimator_gives_a_dict_by_estimand():
    options = {"scenario": "weibull", "estimands": ["median", "mean"]}
    at_once = batched(lambda y: {"median": np.median(y, axis=1), "mean": {"estimate": y.mean(axis=1)}})
    expected = stored(lambda y: {"median": np.median(y), "mean": y.mean()}, **options)[0]
    np.testing.assert_allclose(stored(at_once, **options)[0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y: y.mean(), "a number for each of"),
        (lambda y: y[:, 0] - y.mean(), "when it is alone"),
        (lambda y: np.random.default_rng().normal(size=len(y)), "no random numbers"),
        (lambda y, rng: y[:, 0], "cannot take rng"),
    ],
)
def test_a_batched_estimator_that_mixes_its_samples_is_refused(function, message):
    with pytest.raises(MisspecError, match=message):
        stored(batched(function))


def test_global_draws_in_a_few_samples_do_not_depend_on_the_batch():
    def rarely_random(y):
        return np.random.normal() if y[0] > 4 else y[0]  # noqa: NPY002

    cell = Experiment(Setting("weibull", 20), {"a": 0}, estimators=[rarely_random])
    together = cell.simulate(0, 3000)["extras"][0, 0]
    drew = np.flatnonzero(together < 0)[-5:]
    assert len(drew) == 5
    assert [cell.simulate(r, r + 1)["extras"][0, 0, 0] for r in drew] == together[drew].tolist()


def test_a_function_may_fill_the_same_result_again():
    result = {"estimate": np.zeros(1)}

    def reusing(y):
        result["estimate"][0] = y[0]
        return result

    np.testing.assert_array_equal(stored(reusing)[0], stored(lambda y: y[0])[0])
