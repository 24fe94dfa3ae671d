"""The L₁ distance and κ by simulation, against closed forms and SciPy's quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from misspec import sim
from misspec.estimators import MisspecError

WEIBULL_KAPPA = 6**0.5 / np.pi
WEIBULL_D = 1 + (1 - np.euler_gamma) ** 2 * WEIBULL_KAPPA**2
X = np.arange(1, 21) / 21
T2 = (X - 0.5) ** 2


@pytest.mark.parametrize("rate", [1e-8, 1, 1e8])
def test_the_l1_distance_to_the_weibull_is_the_same_in_any_units(rate):
    distance = sim.l1_distance("weibull", theta={"rate": rate})
    assert distance == pytest.approx(WEIBULL_KAPPA * 0.9247425837, abs=1e-6)


def test_the_l1_distance_at_a_boundary():
    root = (1 + 2**0.5) ** 0.5
    size = integrate.quad(lambda z: abs(z**4 - 2 * z**2 - 1) / 2 * stats.norm.pdf(z), 0, 12, points=[root])[0]
    assert sim.l1_distance("student_t") == pytest.approx((2 / 3) ** 0.5 * size, abs=1e-6)


def test_the_l1_distance_is_a_mean_over_the_design():
    repeated = np.append(X, [0.1] * 10)
    t2 = (repeated - repeated.mean()) ** 2
    columns = np.array([np.ones(30), repeated, t2])
    kappa = np.linalg.inv(columns @ columns.T / 30)[2, 2] ** 0.5
    found = sim.l1_distance("quadratic", 30, x={"values": {"x": repeated}})
    assert found == pytest.approx(kappa * t2.mean() * (2 / np.pi) ** 0.5, abs=1e-6)


def test_the_l1_distance_of_a_binary_response():
    p, columns = special.expit(4 * X - 2), np.array([np.ones(20), X, T2])
    kappa = np.linalg.inv(columns * p * (1 - p) @ columns.T / 20)[2, 2] ** 0.5
    assert sim.l1_distance("logistic_quadratic", 20) == pytest.approx(kappa * np.mean(2 * p * (1 - p) * T2))


def test_the_l1_distance_along_one_of_two_departures():
    size = 4 * stats.norm.pdf(1)  # E|N² − 1|
    found = sim.l1_distance("quadratic_heteroscedastic", 20, direction=[0, 1])
    assert found == pytest.approx((2 / X.var()) ** 0.5 * X.mean() / 2 * size, abs=1e-6)


def test_the_l1_distance_of_censored_data_is_simulated():
    # Without censoring, V has standard deviation 1.35, and there are 2²² draws for each of κ and E|V|.
    found = sim.l1_distance("censored_weibull(follow_up=1e12)", 256, covariates=0)
    assert found == pytest.approx(WEIBULL_KAPPA * 0.9247425837, abs=4 * 1.35 / 2**11)


def test_a_series_is_scored_given_its_past():
    # V is the product of two neighbours, with standard deviation below 1, and is 0 in the first row.
    assert sim.l1_distance("autoregression", 256) == pytest.approx(2 / np.pi * 255 / 256, abs=4 / 2**11)


def assert_near(table, column, expected):
    assert (abs(table[column] - expected) < 4 * table[f"{column}_se"]).all()
    assert (table[f"{column}_se"] < 0.1 * expected).all()


def test_all_three_methods_find_the_weibull_constants():
    table = sim.simulated_kappa("weibull", 1000, replicates=1000).set_index("method")
    assert list(table.index) == ["scores", "estimates", "departure"]
    assert_near(table, "kappa", WEIBULL_KAPPA)
    assert_near(table.iloc[:2], "d", WEIBULL_D)
    assert np.isnan(table.loc["departure", "d"])
    # The standard error of a normal sample's sd; a jackknife of 100 groups has it to 7%.
    assert table.loc["departure", "kappa_se"] == pytest.approx(WEIBULL_KAPPA / 2000**0.5, rel=4 * 0.08)


def test_simulation_follows_the_design():
    table = sim.simulated_kappa("quadratic", 20, replicates=4000, theta={"sigma": 2})
    assert_near(table, "kappa", 2 * (180 * 21**4 / ((20**2 - 1) * (20**2 - 4))) ** 0.5)


def test_simulation_along_one_of_two_departures():
    table = sim.simulated_kappa("quadratic_heteroscedastic", 400, replicates=500, direction=[1, 0])
    assert_near(table, "kappa", (180 * 401**4 / ((400**2 - 1) * (400**2 - 4))) ** 0.5)


def test_simulation_at_a_boundary():
    table = sim.simulated_kappa("student_t", 4000, replicates=400).set_index("method")
    assert_near(table.drop("estimates"), "kappa", (2 / 3) ** 0.5)
    assert np.isnan(table.loc["estimates", "kappa"])
    assert "end of its range" in table.loc["estimates", "note"]


def test_samples_without_a_fit_are_not_dropped():
    table = sim.simulated_kappa("logistic_quadratic", 8, replicates=200)
    assert table["kappa"].isna().tolist() == [False, True, True]
    assert "of 200 samples have no fit" in table["note"][2]


def test_the_seed_decides_the_draws():
    first, again, other = (sim.simulated_kappa("weibull", 20, replicates=100, seed=s) for s in (1, 1, 2))
    assert first.equals(again)
    assert (first["kappa"] != other["kappa"]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sim.simulated_kappa("weibull", replicates=10), "replicates: must be at least 100"),
        (lambda: sim.simulated_kappa("weibull", seed=-1), "seed: must be at least 0"),
        (lambda: sim.l1_distance("weibul"), "did you mean 'weibull'"),
        (lambda: sim.l1_distance("weibull", direction=[1, 1]), "direction needs"),
    ],
)
def test_bad_requests_get_one_line(call, message):
    with pytest.raises(MisspecError, match=message):
        call()
