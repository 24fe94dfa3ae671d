"""R(a) and its features, against closed forms and values computed independently in high precision."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate
from scipy.stats import norm

from misspec import estimators
from misspec.estimators import MisspecError, crossings, hodges_risk, max_risk, risk

Phi, phi = norm.cdf, norm.pdf


def reference(name, boundary):
    table = pd.read_csv(Path(__file__).with_name(name), index_col="rule")
    return [pytest.param(spec, row, boundary, id=f"{spec}-{boundary}") for spec, row in table.iterrows()]


@pytest.mark.parametrize(
    ("spec", "row", "boundary"), reference("risk_curves.csv", False) + reference("boundary_risks.csv", True)
)
def test_reference_curves(spec, row, boundary):
    np.testing.assert_allclose(
        risk(spec, row.index.astype(float), boundary=boundary), row, rtol=0, atol=1e-10
    )


def pretest_risk(a, m):
    return 1 + (a**2 - 1) * (Phi(m + a) + Phi(m - a) - 1) + (m + a) * phi(m + a) + (m - a) * phi(m - a)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.floats(-30, 30), st.floats(0, 12), st.floats(0, 1))
def test_the_closed_forms_of_section_6(a, m, c):
    inside = Phi(m + a) + Phi(m - a) - 1
    expected = {
        f"pretest(m={m})": pretest_risk(a, m),
        f"linear(c={c})": c**2 + (1 - c) ** 2 * a**2,
        f"restricted(m={m})": inside + sum(x**2 * Phi(-x) - x * phi(x) for x in (m - a, m + a)),
        f"efron_morris(m={m})": 1
        + m**2
        + (a**2 - m**2 - 1) * inside
        - (m - a) * phi(m + a)
        - (m + a) * phi(m - a),
    }
    for spec, value in expected.items():
        assert risk(spec, a) == pytest.approx(value, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("m", [0.3, 1, 6])
def test_long_curves_are_as_accurate_as_single_points(m):
    a = np.linspace(-9, 9, 1801)
    np.testing.assert_allclose(risk(f"pretest(m={m})", a), pretest_risk(a, m), rtol=0, atol=1e-11)
    assert risk("narrow", a)[900] == pytest.approx(0, abs=1e-30)


def test_risk_keeps_the_shape_of_a_however_far_apart_its_values():
    a = np.array([[0.5, -1e3], [1e6, 2.0]])
    np.testing.assert_allclose(risk("linear(c=0.5)", a), 0.25 + a**2 / 4, rtol=1e-9)
    assert risk("eb", []).shape == (0,)


def test_a_normal_prior_has_its_bayes_risk():
    average = integrate.quad(lambda a: risk("linear(c=0.8)", a) * phi(a, 0, 2), -20, 20)[0]
    assert average == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("spec", "value", "a"),
    [
        ("pretest(m=1)", 1.260543169, 1.729024554),
        ("aic", 1.650562014, 1.883266707),
        ("pretest(m=1.645)", 1.952445597, 1.992365753),
        ("qhat", 1.476553639, 3.085773149),
        ("eb_ml", 1.491138699, 2.357708814),
        ("eps_bayes_empirical(eps=0.1)", 3.735116714, 2.974160182),
        ("hodges(n=500)", 12.85736365, 0.1870999499 * 500**0.5),
        ("arctan(m=2)", 5, np.inf),
        ("laplace", 1 + np.log(2) ** 2, np.inf),
        ("wide", 1, 0),
        ("narrow", np.inf, np.inf),
        ("linear(c=0.999)", np.inf, np.inf),
        ("eps_bayes(eps=0.1, sigma=1000)", np.inf, np.inf),
        ("restricted(m=1000)", np.inf, np.inf),
    ],
)
def test_largest_risks(spec, value, a):
    assert max_risk(spec) == pytest.approx((value, a), abs=1e-6)


def test_the_largest_risk_of_an_uneven_rule_may_lie_below_zero():
    a = np.linspace(-4, 4, 8001)
    risks = 1 + (a**2 - 1) * (Phi(1 - a) - Phi(-3 - a)) + (3 + a) * phi(3 + a) + (1 - a) * phi(1 - a)
    found = max_risk(lambda z: z * ((z > 1) | (z < -3)))
    assert found == pytest.approx((risks.max(), a[risks.argmax()]), abs=1e-3)


def test_largest_risks_within_a_bound_and_at_the_boundary():
    assert max_risk("narrow", bound=2.5) == pytest.approx((6.25, 2.5))
    assert max_risk("arctan", bound=5).value == pytest.approx(1.162646030295)
    assert max_risk("eb", boundary=True).value == pytest.approx(1.250386660)


@pytest.mark.parametrize(
    ("first", "second", "boundary", "expected"),
    [
        ("pretest", "wide", False, [0.7424331561]),
        ("efron_morris", "arctan", False, [1.034600125]),
        ("bickel(m=3)", "wide", False, [1.889230703]),
        ("narrow", "wide", True, [0.8399236757]),
        ("narrow", "eb", True, [0.7118507125]),
        ("wide", "eb", True, [1.198777812]),
        ("wide", "pretest(m=0)", False, []),
    ],
)
def test_crossings(first, second, boundary, expected):
    assert crossings(first, second, boundary=boundary) == pytest.approx(expected, abs=1e-8)


def test_two_crossings_on_each_side():
    found = crossings("eps_bayes(eps=0.1, sigma=3)", "eps_bayes_empirical(eps=0.1)", low=-10)
    assert found == pytest.approx([-5.47, -0.65, 0.65, 5.47], abs=0.005)


def test_the_hodges_estimator():
    np.testing.assert_allclose(hodges_risk(0.3, [5, 50, 500]), [0.8878641027, 3.651969490, 1.939399101])
    theta, n = np.linspace(-2, 2, 41)[:, None], np.array([1, 7, 1e4, 1e12])
    np.testing.assert_allclose(hodges_risk(theta, n), pretest_risk(theta * np.sqrt(n), n**0.25), atol=1e-8)


def test_absolute_error():
    radii = [
        1,
        0.9949459469,
        0.9813981289,
        0.9427866794,
        0.8759654536,
        0.8136836831,
        0.8018640596,
        0.7978845608,
    ]
    np.testing.assert_allclose(estimators.l1_radius([0, 0.25, 0.5, 1, 2, 5, 10, np.inf]), radii, atol=1e-9)
    np.testing.assert_allclose(estimators.l1_risk("narrow", [0.7, -0.7], 1), 0.9857587536)
    assert estimators.l1_risk("narrow", radii[4], 2) == pytest.approx(estimators.l1_risk("wide", 3, 2))


def test_detection_against_the_normal_law():
    a = np.array([0, -1, 2.5, np.inf])
    np.testing.assert_allclose(estimators.power(a, 0.1), Phi(a - norm.isf(0.05)) + Phi(-a - norm.isf(0.05)))
    cut = np.sqrt(np.log(100))
    np.testing.assert_allclose(estimators.bic_probability(a, 100), Phi(cut - a) - Phi(-cut - a), atol=1e-15)
    assert estimators.bic_probability(0, 100, q=2) == pytest.approx(0.99)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: risk("eb", -1, boundary=True), "in the boundary case, a must be between 0"),
        (lambda: risk("eb", [0, np.nan]), "not nan"),
        (lambda: risk("eb", "one"), "a must be a number"),
        (lambda: estimators.power(1, level=5), "level must be between 0 and 1, not 5"),
        (lambda: estimators.l1_radius(-1), "rho must be between"),
        (lambda: estimators.regret("eb", 1.5), "regret needs r between"),
        (lambda: crossings("eb", "wide", low=3, high=1), "high above low"),
    ],
)
def test_bad_numbers_get_one_line(call, message):
    with pytest.raises(MisspecError, match=message):
        call()
