"""`misspec theory` against constants derived by hand."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from support.own_models import example

from misspec import sim


@pytest.mark.parametrize("scenario", ["weibull", example("weibull")], ids=["built_in", "own"])
def test_the_weibull_constants(cli, scenario):
    _, out, _ = cli("theory", scenario, "--n", "50,200", "--set", "theta.rate=2", "--format", "csv")
    medians = pd.read_csv(io.StringIO(out)).query("estimand == 'median'")
    kappa, median, c = math.sqrt(6) / math.pi, math.log(2) / 2, 1 - np.euler_gamma
    d = 1 + (c * kappa) ** 2
    assert medians.n.tolist() == [50, 200]
    for row in medians.itertuples():
        assert (row.kappa, row.radius, row.gamma_radius) == approx((kappa, kappa, kappa / math.sqrt(row.n)))
        assert (row.d, row.rho2) == approx((d, 1 - 1 / d))
        assert (row.b, row.tau0) == approx((median * (math.log(math.log(2)) - c), median))


def test_a_boundary_has_a_smaller_radius_and_b_can_be_exactly_0():
    table = sim.theory("student_t").set_index("estimand")
    assert table.loc["sd", ["kappa", "radius", "d"]].tolist() == approx(
        [(2 / 3) ** 0.5, 0.68579, 7 / 3], 1e-5
    )
    assert table.b["sd"] == 0
    assert table.b["quantile(p=0.99)"] != 0


def test_kappa_is_that_of_the_design_at_each_n():
    n = np.array([10, 200])
    table = sim.theory("quadratic", n, x={"high": 3}, theta={"sigma": 2}, estimands="mean(x=1)")
    assert table.kappa.tolist() == approx(2 / 9 * np.sqrt(180 * (n + 1) ** 4 / (n**2 - 1) / (n**2 - 4)))


def test_options_reach_the_scenario(cli):
    _, out, _ = cli("theory", "two_sample", "--set", "share=0.5", "--format", "csv")
    assert pd.read_csv(io.StringIO(out)).b.tolist() == [0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["weibul"], "did you mean 'weibull'"),
        (["weibull", "--n", "ten"], "'ten' is not a finite number"),
        (["weibull", "--set", "theta.rat=2"], "did you mean 'rate'"),
        (["weibull", "--set", "theta.rate=-2"], "must be above 0"),
        (["weibull", "--set", "theta=2"], "theta"),
        (["quadratic", "--set", "x=2"], "x"),
        (["weibull", "--set", "direction=up"], "a line of a study file"),
        (["weibull", "--set", 'direction="up"'], "direction"),
        (["weibull", "--set", "share=0.5"], "takes no share"),
        (["weibull", "--estimand", "quantile"], "needs a value for p"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, words):
    code, out, err = cli("theory", *arguments)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert words in err
