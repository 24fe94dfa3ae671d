"""Each rule against its definition, in high precision."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misspec.estimators import PAPER_RULES, MisspecError, rule
from misspec.estimators.rules.catalogue import check_study_rule, describe_rules
from misspec.estimators.rules.submodels import BUILDERS

SIZES = [1e-9, 1e-3, 0.3, 0.99, 1.7, 3.1, 6.5, 12, 45, 300, 1e3]


def posterior_mean(density, low, high):
    """For an even prior. The integrand is scaled to 1 near its mode, as mpmath's tolerance is absolute."""

    def estimate(z):
        mode = min(z, high)
        width = 1 / max(1, z - high)
        points = {low, 0, high} | {mode + width * k for k in (-60, -12, -3, 0, 3, 12)}
        points = sorted(p for p in points if low <= p <= high)
        scale = density(mode * 0.99)

        def posterior(a):
            return density(a) / scale * mp.exp(((z - mode) ** 2 - (z - a) ** 2) / 2)

        return mp.quad(lambda a: a * posterior(a), points) / mp.quad(posterior, points)

    return estimate


def qhat(z):
    points = sorted({0, mp.sqrt(0.95)} | {k / z for k in (2, 10) if k / z < 0.9})
    above = mp.quad(lambda t: mp.exp(-((t * z) ** 2) / 2), points)
    return z * above / mp.quad(lambda t: mp.exp(-((t * z) ** 2) / 2) / (1 - t**2), points)


def epsilon(z, eps, variance):
    share = variance / (1 + variance)
    spike, slab = (1 - eps) * mp.npdf(z), eps * mp.npdf(z, 0, mp.sqrt(1 + variance))
    return slab / (spike + slab) * share * z


DEFINITIONS = {
    "narrow": lambda z: 0,
    "wide": lambda z: z,
    "linear(c=0.3)": lambda z: 0.3 * z,
    "pretest(m=1)": lambda z: z * (z > 1),
    "aic": lambda z: z * (z**2 > 2),
    "bic(n=100)": lambda z: z * (z**2 > mp.log(100)),
    "hodges(n=500)": lambda z: z * (z > 500**0.25),
    "eb": lambda z: z**3 / (1 + z**2),
    "eb_ml": lambda z: max(z**2 - 1, 0) / z,
    "qhat": qhat,
    "eps_bayes(eps=0.1, sigma=3)": lambda z: epsilon(z, 0.1, 9),
    "eps_bayes_empirical(eps=0.1)": lambda z: epsilon(z, 0.1, z**2 / 0.1),
    "uniform(m=2)": posterior_mean(lambda a: 1, -2, 2),
    "bickel(m=3)": posterior_mean(lambda a: mp.cos(mp.pi * a / 6) ** 2, -3, 3),
    "tanh(m=1)": mp.tanh,
    "tanh(m=40)": lambda z: 40 * mp.tanh(40 * z),
    "minimax(m=0.8)": lambda z: 0.8 * mp.tanh(0.8 * z),
    "restricted(m=1.5)": lambda z: min(z, 1.5),
    "efron_morris": lambda z: max(z - 0.502, 0),
    "arctan": lambda z: z - 0.502 * 2 / mp.pi * mp.atan(z),
    "laplace": posterior_mean(lambda a: 2 ** -abs(a), -15, 1100),
    "wals": posterior_mean(lambda a: abs(a) ** -0.11237 * 2 ** -(abs(a) ** 0.88763), -15, 1100),
}
EVERY_RULE = [*DEFINITIONS, "minimax(m=6)", "adaptive(r=0.8)", "adaptive_soft(r=0.8)"]


@pytest.mark.parametrize("spec", DEFINITIONS)
def test_a_rule_is_its_definition(spec):
    expected = np.array([float(DEFINITIONS[spec](mp.mpf(z))) for z in SIZES])
    tolerance = 1e-7 if spec.startswith("minimax") else 2e-9
    np.testing.assert_allclose(rule(spec).estimate(SIZES), expected, rtol=0, atol=tolerance)
    np.testing.assert_array_equal(rule(spec).estimate(-np.array(SIZES)), -rule(spec).estimate(SIZES))


def test_every_listed_rule_is_tested():
    listed = {written.partition("(")[0] for written, _ in describe_rules()}
    untested = listed - {spec.partition("(")[0] for spec in EVERY_RULE}
    assert untested == {*BUILDERS, "james_stein", "nonparametric"}  # which need several departures, or data


@pytest.mark.parametrize("spec", EVERY_RULE)
def test_weights_at_zero_and_infinity_are_the_limits(spec):
    made = rule(spec)
    assert made.weight(0) == pytest.approx(made.weight(1e-7), rel=1e-6, abs=1e-9)
    np.testing.assert_allclose(made.weight([-np.inf, np.inf, 1e300]), made.weight(1e9), atol=1e-7)
    assert not np.isnan(made.estimate([0, np.inf])).any()
    assert np.isnan(made.weight(np.nan)) == (made.constant is None)


def test_tables_match_their_formulas_everywhere():
    z = np.random.default_rng(1).standard_cauchy(200_000)
    np.testing.assert_allclose(rule("eb").weight(z), z**2 / (1 + z**2), rtol=0, atol=1e-12)
    np.testing.assert_allclose(rule("arctan(m=1)").weight(z), 1 - 2 / np.pi * np.arctan(z) / z, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.floats(1e-6, 1000))
def test_a_pretest_jumps_exactly_at_its_cut_off(m):
    z = np.array([0, np.nextafter(m, 0), m, np.nextafter(m, np.inf), 2 * m, np.inf])
    assert rule(f"pretest(m={m})").weight(-z).tolist() == [0, 0, 0, 1, 1, 1]


def test_an_estimate_of_no_weight_is_ignored():
    narrow, wide, z = [1, np.nan, 1, np.inf], [np.nan, 3, np.inf, 3], [0.5, 2, 2, np.inf]
    np.testing.assert_array_equal(rule("pretest").combine(narrow, wide, z), [1, 3, np.inf, 3])
    np.testing.assert_array_equal(rule("eb").combine(narrow, wide, z), [np.nan, np.nan, np.inf, 3])
    assert rule("narrow").combine(1, np.nan, np.nan) == 1
    assert np.isnan(rule("eb").combine(1, 2, np.nan))


def test_the_log_scale_gives_a_geometric_mean():
    made = rule("eb(scale=log)")
    np.testing.assert_allclose(made.combine([2, -2, -2], [8, 8, 8], [1, 1, 0]), [4, np.nan, -2])
    assert rule("pretest(scale=log, m=2.0)").name == "pretest(m=2, scale=log)"
    assert rule("eb(scale=linear)").name == "eb"


def test_a_cell_supplies_n_q_and_r():
    cut = np.sqrt(3 * np.log(50))
    assert rule("bic", n=50, q=3).weight([cut - 1e-9, cut + 1e-9]).tolist() == [0, 1]
    assert rule("aic", q=2).weight([2, 2.001]).tolist() == [0, 1]
    assert rule("bic(n=5)", n=10**6).weight(2) == 1
    assert rule("adaptive_soft", r=0.8).estimate(3) == rule("adaptive_soft(r=0.8)", r=0.1).estimate(3)
    assert rule("adaptive_soft", r=1).name == "adaptive_soft"
    assert [rule(spec).name for spec in PAPER_RULES] == list(PAPER_RULES)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pretest(m=-1)", "pretest needs m between 0 and 1000, not -1"),
        ("qhat(eps=1.5)", "qhat needs eps between"),
        ("eps_bayes(eps=2, sigma=1)", "eps_bayes needs eps between"),
        ("minimax(m=11)", "between 0 and 10"),
        ("linear(c=big)", "not 'big'"),
        ("linear(c=True)", "not True"),
        ("pretest(m=1e999)", "not inf"),
        ("adaptive(r=1)", "adaptive needs r between"),
        ("linear", "linear needs a value for c"),
        ("pretest(n=1)", "unknown argument of pretest 'n'"),
        ("aic(q=2)", "unknown argument of aic"),
        ("efron_moris", "did you mean 'efron_morris'"),
        ("eb(scale=logs)", "did you mean 'log'"),
    ],
)
@pytest.mark.parametrize("make", [rule, check_study_rule])
def test_bad_rules_get_one_line(make, spec, message):
    with pytest.raises(MisspecError, match=message):
        make(spec)


def test_a_study_accepts_rules_that_need_a_cell():
    specs = ["bic", "adaptive", "nonparametric", "aic_select", "submodel(include=[x2])"]
    assert [str(check_study_rule(spec)) for spec in specs] == specs
    for spec in specs:
        with pytest.raises(MisspecError, match=r"depends on the"):
            rule(spec)
