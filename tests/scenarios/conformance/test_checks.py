"""Every scenario that ships is sound, and each kind of mistake is named."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sympy
from support.own_models import EXAMPLE_NAMES, EXAMPLES, defined, example
from sympy import Abs, Min, Piecewise, log, sqrt

from misspec import scenarios, sim
from misspec.estimators import (
    MisspecError,
    Model,
    Search,
    column,
    covariate,
    exponential,
    mean,
    normal,
    parameter,
)
from misspec.estimators.functions import log_normal
from misspec.scenarios import Scenario, Setting

weibull, y, rate, shape = defined("weibull", "weibull", "y", "rate", "shape")
DENSITY = weibull.model.log_density


@pytest.mark.parametrize(
    "spec", [*scenarios.BUILT_IN, *map(example, EXAMPLE_NAMES)], ids=lambda spec: Path(spec).name
)
def test_every_scenario_conforms(spec):
    table = sim.check(spec)
    assert table.query("result == 'failed'").detail.tolist() == []
    assert table.result.iloc[-1] == "ok"


def mistake(scenario, **keys):
    ((check, detail),) = sim.check(scenario, **keys).query("result == 'failed'")[["check", "detail"]].values
    return f"{check}: {detail}"


def with_model(scenario, **changes):
    return replace(scenario, model=replace(scenario.model, **changes))


def test_a_rate_drawn_as_a_scale_is_found_though_the_default_is_1():
    found = mistake(replace(weibull, sampler=exponential() ** (1 / shape) * rate))
    assert found.startswith("sampler: the sampler does not match the density at rate = 1.4")
    assert found.endswith("compare how each uses rate")


def test_a_sampler_that_ignores_the_departure():
    found = mistake(replace(weibull, sampler=exponential() / rate))
    assert found.startswith("sampler:")
    assert found.endswith("uses shape")


def test_a_wrong_sampler_of_counts():
    def rounded(rng, n, mu):
        return np.floor(rng.exponential(mu, n) + 0.5)

    assert mistake(replace(scenarios.get(example("zero_inflated")), sampler=rounded)).startswith("sampler:")


def test_a_missing_normalising_term_is_named_with_the_mass_that_it_leaves():
    found = mistake(with_model(weibull, log_density=DENSITY - log(rate)))
    assert found.startswith("mass: the density has mass 0.714")
    assert found.endswith("at rate = 1.4: a normalising term in rate is missing or wrong")


def test_a_missing_constant_is_given():
    assert "add -0.6931 to the log-density" in mistake(with_model(weibull, log_density=DENSITY + log(2)))


def test_a_censoring_indicator_the_wrong_way_round_shows_in_the_score():
    scenario = scenarios.get(example("competing_risks"))
    (event,) = defined("competing_risks", "wear")
    life, end = defined("competing_risks", "worn_out", "accident")
    found = mistake(replace(scenario, sampler={y: Min(life, end), event: life > end}))
    # The scores are event − y and 2(1 − event) − y, and the means of event and y are now 1/3 and 2/3.
    assert re.match(r"score: the score for (rate has mean -0.33|accident_rate has mean 0.66)", found)


def test_dependence_that_the_density_ignores_shows_in_the_information():
    def pairs(rng, n, rate, shape):
        return np.repeat(rng.weibull(shape, n // 2) / rate, 2)

    assert mistake(replace(weibull, sampler=pairs)).startswith("information: the score for rate has variance")


def test_a_kink_written_as_pieces_is_found():
    y, x, xi, gamma = column("y"), covariate("x"), parameter("xi", 0), parameter("gamma", 0)
    error = y - xi - gamma * x
    model = Model(Piecewise((error, error < 0), (-error, True)) - log(2), [xi], [gamma])
    laplace = Scenario(model, xi + gamma * x + exponential() - exponential(), {"xi": xi})
    assert "the log-density has a kink" in mistake(laplace)


def test_the_skew_normal_is_not_identified_at_the_normal():
    y, xi, alpha = column("y"), parameter("xi", 0), parameter("alpha", 0)
    model = Model(log_normal(y, xi, 1) + log(1 + sympy.erf(alpha * (y - xi) / sqrt(2))), [xi], [alpha])
    sampler = xi + (alpha * Abs(normal()) + normal()) / sqrt(1 + alpha**2)
    found = mistake(Scenario(model, sampler, {"xi": xi}))
    assert found.startswith("identified: alpha is not identified")
    assert found.endswith("does the same as one in xi")


def test_an_estimand_that_is_undefined_at_the_narrow_model():
    found = mistake(replace(weibull, estimands={"odd": rate / (shape - 1)}))
    assert found.startswith("estimands: the estimand odd")


@pytest.mark.parametrize(
    ("searches", "words"),
    [
        (
            {"narrow": Search(start={rate: 1 / mean(y)}), "wide": Search(closed_form={rate: 1 / mean(y)})},
            "shortcuts: with wide.closed_form, the wide fit ",
        ),
        (
            {"wide": Search(unbounded=shape > 1.1)},
            "shortcuts: with wide.unbounded, the wide fit ends as no_maximum",
        ),
        (
            {"wide": Search(coordinates={shape: (shape - 1) ** 2})},
            "coordinate of shape has no single inverse",
        ),
    ],
    ids=["closed_form", "unbounded", "coordinates"],
)
def test_a_wrong_shortcut_is_named(searches, words):
    assert words in mistake(with_model(weibull, **searches))


def test_a_start_outside_the_range_does_no_harm():
    source = Setting(with_model(weibull, narrow=Search(start={rate: -mean(y)})), 20).source
    samples = source.pilot(16)
    (narrow,), _ = source.fitter().fit(samples, [0])
    np.testing.assert_allclose(narrow.parameters[0], 1 / samples.mean(axis=(1, 2)), rtol=1e-6)


def test_a_predictor_with_the_wrong_sign():
    scenario = scenarios.get("logistic_quadratic")
    found = mistake(with_model(scenario, predictor=-scenario.model.predictor))
    assert "does not increase with model.predictor" in found


def test_a_function_that_cannot_be_compiled_is_named():
    assert "function besseli cannot be compiled" in mistake(
        with_model(weibull, log_density=DENSITY + sympy.besseli(0, rate))
    )


def test_a_sampler_that_cannot_be_compiled_is_named():
    def from_scipy(rng, n, shape):
        return scipy.stats.weibull_min(shape).rvs(n, rng)

    assert "Numba cannot compile the sampler from_scipy" in mistake(replace(weibull, sampler=from_scipy))


def one_draw(rng, shape):
    return rng.weibull(shape)


def global_draws(n, shape):
    return np.random.weibull(shape, n)  # noqa: NPY002


def negative_draws(rng, n):
    return rng.standard_normal(n)


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        (one_draw, "one_draw did not give n values for y"),
        (global_draws, "must take all its draws from rng"),
        (negative_draws, "y must be above 0"),
    ],
)
def test_a_faulty_function_sampler(sampler, words):
    assert words in mistake(replace(weibull, sampler=sampler))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sampler": exponential() / (shape - 1)}, "sampler of y is undefined at shape = 1"),
        ({"sampler": exponential() * parameter("scale", 1)}, "uses scale, which is not in the model"),
        ({"sampler": {"z": exponential()}}, "valid: y"),
        ({"estimands": [lambda: rate]}, "one-word name"),
        ({"estimands": rate}, "estimands must be functions"),
    ],
)
def test_a_mistake_in_the_scenario_is_refused_where_it_is_written(changes, words):
    with pytest.raises(MisspecError, match=words):
        replace(weibull, **changes)


def test_the_command_exits_with_1_on_a_mistake_and_2_on_a_file_that_does_not_load(cli, tmp_path):
    text, file = (EXAMPLES / "weibull.py").read_text(encoding="utf-8"), tmp_path / "mine.py"
    file.write_text(text.replace("exponential() ** (1 / shape) /", "exponential() /"), encoding="utf-8")
    code, out, _ = cli("check", f"{file}:weibull")
    assert code == 1
    assert "does not match the density" in out
    table = pd.read_csv(io.StringIO(cli("check", f"{file}:weibull", "--format", "csv").out))
    assert table.result.tolist()[:4] == ["ok", "ok", "failed", "skipped"]

    file.write_text(text.replace("from sympy import", "from math import"), encoding="utf-8")
    code, out, err = cli("check", f"{file}:weibull")
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert "mine.py, line 10: TypeError" in err
