"""A user's functions and priors."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from misspec.estimators import MisspecError, Prior, risk, rule
from misspec.estimators.rules.catalogue import check_study_rule

A = np.array([0, 0.4, 1.3, 2.9, 7])
Z = np.array([-1e3, -60, -2.2, 0, 0.4, 3, 9, 100, 1e3])
FILE = """
import numpy as np
from scipy import stats
from misspec.estimators import Prior

def shrink(z, m=1):
    return z * z**2 / (m + z**2)

def stretched(z, scale):
    return scale * z

def slab(sigma=2):
    return Prior.from_distribution(stats.norm(0, sigma))

def shifted(z):
    return z + 1

def broken(z):
    return {}[0]

@np.vectorize
def clipped(z, low=-1, high=np.inf):
    return min(max(z, low), high)

two_points = Prior.at([-1, 1])
numbers = [1, 2]
"""


@pytest.fixture
def base(tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    return tmp_path


@pytest.mark.parametrize(
    ("function", "spec"),
    [
        (lambda z: np.where(np.abs(z) > 1.2345, z, 0), "pretest(m=1.2345)"),
        (lambda z: z if abs(z) >= 1 else 0, "pretest(m=1)"),
        (lambda z: math.copysign(max(abs(z) - 0.77, 0), z), "efron_morris(m=0.77)"),
        (lambda z: np.sign(z) * np.max(np.append(np.abs(z) - 0.77, 0)), "efron_morris(m=0.77)"),
        (lambda z: np.maximum(z**2 - 1, 0) / z, "eb_ml"),
        (lambda z: (np.exp(2 * z) - 1) / (np.exp(2 * z) + 1) if z < 300 else 1, "tanh(m=1)"),
        (lambda z: 0, "narrow"),
    ],
)
def test_a_function_has_the_risk_and_weights_of_the_rule_it_spells(function, spec):
    for boundary in (False, True):
        np.testing.assert_allclose(
            risk(function, A, boundary=boundary), risk(spec, A, boundary=boundary), atol=1e-10
        )
    z = np.append(Z, [-np.inf, np.inf])
    np.testing.assert_allclose(rule(function).weight(z), rule(spec).weight(z), atol=1e-8)
    np.testing.assert_allclose(rule(function).estimate(z), rule(spec).estimate(z), atol=1e-8)
    assert check_study_rule(function).name == "lambda"


def test_a_function_that_changes_its_argument_does_no_harm():
    def halve(z):
        z *= 0.5
        return z

    np.testing.assert_allclose(risk(halve, A), 0.25 + A**2 / 4)


@pytest.mark.parametrize("sigma", [0.003, 0.5, 20])
@pytest.mark.parametrize("mean", [0, 2.5])
def test_a_normal_prior_gives_a_straight_line(mean, sigma):
    made, share = rule(stats.norm(mean, sigma)), sigma**2 / (1 + sigma**2)
    np.testing.assert_allclose(made.estimate(Z), mean + share * (Z - mean), atol=1e-6)
    assert made.weight(np.inf) == pytest.approx(share, abs=1e-8)


def test_a_density_that_underflows_keeps_its_tails():
    made = rule(Prior.from_density(lambda a: np.exp(-(a**2) / 8)))
    np.testing.assert_allclose(made.estimate(Z), 0.8 * Z, atol=1e-6)


def test_a_density_may_hide_its_ends_or_be_flat():
    boxed = Prior.from_density(lambda a: float(abs(a) < 2))
    np.testing.assert_allclose(rule(boxed).estimate(Z), rule("uniform(m=2)").estimate(Z), atol=1e-9)
    np.testing.assert_allclose(rule(Prior.from_density(lambda a: 1)).estimate(Z), Z, atol=1e-8)


def test_a_spike_and_slab_is_the_epsilon_rule():
    prior = Prior.mixture((0.9, Prior.at(0)), (0.1, Prior.from_density(lambda a: 7 * np.exp(-(a**2) / 18))))
    np.testing.assert_allclose(
        rule(prior).estimate(Z), rule("eps_bayes(eps=0.1, sigma=3)").estimate(Z), atol=1e-6
    )


def test_a_mixture_counts_the_mass_of_heavy_tails():
    made = rule(Prior.mixture((0.5, Prior.at(0)), (0.5, stats.cauchy())))
    mass, moment = (
        integrate.quad(lambda a, k=k: a**k * stats.cauchy.pdf(a) * stats.norm.pdf(2 - a), -9, 13)[0]
        for k in (0, 1)
    )
    assert made.estimate(2) == pytest.approx(moment / (mass + stats.norm.pdf(2)), abs=1e-9)
    assert made.weight(np.inf) == 1


def test_rules_from_a_file(base):
    def made(text):
        return rule(f"mine.py:{text}", base=base)

    assert made("shrink(scale=log)").name == "mine.py:shrink(scale=log)"
    assert made("shrink").weight(2) == pytest.approx(0.8)
    assert made("shrink(m=4)").weight(2) == pytest.approx(0.5)
    assert made("stretched(scale=0.25)").weight(2) == pytest.approx(0.25)
    assert made("clipped(low=-2.0)").estimate([-5, 5]).tolist() == [-2, 5]
    assert str(check_study_rule("mine.py:clipped(low=-2.0)", base)) == "mine.py:clipped(low=-2)"
    assert made("slab").weight(2) == pytest.approx(0.8)
    assert made("slab(sigma=1)").weight(2) == pytest.approx(0.5)
    assert made("two_points").estimate(2) == pytest.approx(math.tanh(2))
    (base / "mine.py").write_text("def shrink(z):\n    return z / 3")
    assert made("shrink").weight(2) == pytest.approx(1 / 3)


def test_a_rule_that_misses_the_origin_has_a_risk_but_no_study(base):
    assert risk(rule("mine.py:shifted", base=base), 0.7) == pytest.approx(2)
    for spec in ("mine.py:shifted", stats.expon()):
        with pytest.raises(MisspecError, match=r"a study needs â\(0\) = 0"):
            check_study_rule(spec, base)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("broken", "mine.py:broken raised KeyError"),
        ("numbers", "numbers is not a rule"),
        ("shrink(k=1)", "unknown argument of shrink 'k'"),
        ("two_points(m=1)", "takes no arguments"),
        ("shrnk", "did you mean 'shrink'"),
    ],
)
def test_bad_files_get_one_line(base, text, message):
    with pytest.raises(MisspecError, match=message):
        check_study_rule(f"mine.py:{text}", base)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Prior.at([0, 1], [1, -1]), "at least 0"),
        (lambda: Prior.at([0, 1], [1, 2, 3]), "needs 2 masses"),
        (lambda: Prior.at([np.nan]), "finite numbers"),
        (lambda: Prior.from_density(lambda a: 1 - a**2), "negative or undefined"),
        (lambda: Prior.from_density(lambda a: 0), "no mass"),
        (lambda: Prior.from_density(np.exp, 1, 0), "low < high"),
        (lambda: rule(stats.poisson(1)), "is not a rule"),
        (lambda: risk(np.sqrt, 1), "no finite value"),
    ],
)
def test_bad_priors_and_functions_get_one_line(make, message):
    with pytest.raises(MisspecError, match=message):
        make()
