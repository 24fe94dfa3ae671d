import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from scipy.special import expit

from misspec.estimators import MisspecError, compare

N = 150
rng = np.random.default_rng(7)
DATA = pd.DataFrame(rng.normal(size=(N, 4)) + rng.normal(size=(N, 1)) / 2, columns=list("abcd"))
ETA = 0.3 + 0.5 * DATA.a + 0.4 * DATA.b
DATA = DATA.assign(
    real=ETA + rng.normal(size=N),
    binary=1 * (rng.random(N) < expit(ETA)),
    events=rng.poisson(np.exp(ETA)),
    time=rng.gamma(3, np.exp(ETA)),
    span=rng.uniform(1, 2, N),
    hits=rng.binomial(5, expit(ETA)),
    group=np.arange(N) % 3,
).eval("misses = 5 - hits")
AT = np.array([1, 0.5, 1, -1, 0.5])
TWO = ["narrow", "wide"]
FITS = {
    "logit": lambda terms: smf.logit(f"binary ~ {terms}", DATA).fit(disp=0),
    "probit": lambda terms: smf.probit(f"binary ~ {terms}", DATA).fit(disp=0),
    "poisson": lambda terms: smf.poisson(f"events ~ {terms}", DATA, exposure=DATA.span).fit(disp=0),
    "grouped": lambda terms: smf.glm(f"hits + misses ~ {terms}", DATA, family=sm.families.Binomial()).fit(),
}


def ols(terms, data=DATA):
    return smf.ols(f"real ~ {terms}", data).fit()


def without_data(fit):
    fit.remove_data()
    return fit


@pytest.mark.parametrize("kind", FITS)
def test_submodels_follow_claeskens_and_hjort(kind):
    wide = FITS[kind]("a + b + c + d")
    found = compare(FITS[kind]("a"), wide, lambda p: np.exp(p @ AT), rules=TWO)
    covariance, slope = wide.cov_params().to_numpy(), np.exp(wide.params @ AT) * AT
    J, Q, D = np.linalg.inv(covariance), covariance[2:, 2:], wide.params.to_numpy()[2:]
    omega = J[2:, :2] @ np.linalg.solve(J[:2, :2], slope[:2]) - slope[2:]
    tau2 = slope[:2] @ np.linalg.solve(J[:2, :2], slope[:2])
    table = found.submodels.set_index("submodel")
    for chosen in map(np.array, itertools.product([False, True], repeat=3)):
        names, pi = list(np.array(list("bcd"))[chosen]), np.eye(3)[chosen]
        Q_S = pi.T @ np.linalg.inv(pi @ np.linalg.inv(Q) @ pi.T) @ pi
        left = omega @ (np.eye(3) - Q_S @ np.linalg.inv(Q))
        squared_bias, variance = left @ (np.outer(D, D) - Q) @ left, tau2 + omega @ Q_S @ omega
        refit, row = FITS[kind](" + ".join(["a", *names])), table.loc[" + ".join(names) or "narrow"]
        assert row.estimate == pytest.approx(np.exp(refit.params @ AT[[True, True, *chosen]]), rel=1e-6)
        assert row.loglik == pytest.approx(refit.llf, abs=1e-7)
        assert row.se**2 == pytest.approx(variance, rel=1e-4)
        assert row.bias**2 == pytest.approx(max(squared_bias, 0), rel=1e-4, abs=1e-9)
        assert row.fic == pytest.approx(N * (squared_bias + variance - tau2 + omega @ Q @ omega), rel=1e-4)
    weights = np.exp(-table.fic / (2 * N * omega @ Q @ omega))
    assert found.averaged == pytest.approx(np.average(table.estimate, weights=weights), rel=1e-5)
    assert found.estimates.se_wide[0] ** 2 == pytest.approx(slope @ covariance @ slope, rel=1e-4)


def test_the_kinds_of_z_in_least_squares():
    narrow, wide = ols("a"), ols("c + a")
    gain, sign = narrow.ssr - wide.ssr, np.sign(wide.params["c"])
    squares = {"lr": 2 * (wide.llf - narrow.llf)} | dict.fromkeys(
        ["score", "wald_narrow"], N * gain / narrow.ssr
    )
    for kind, square in squares.items():
        found = compare(narrow, wide, lambda p: p[-1], z=kind, rules=TWO)
        assert found.z == pytest.approx(sign * np.sqrt(square))
        assert found.estimates.estimate.tolist() == pytest.approx(np.sqrt([narrow.ssr / N, wide.ssr / N]))


def test_a_gamma_regression_has_its_shape_at_the_maximum():
    family = sm.families.Gamma(sm.families.links.Log())
    fits = [smf.glm(f"time ~ {terms}", DATA, family=family).fit() for terms in ("a", "a + b")]

    def loglik(fit):
        def loss(shape):
            return -stats.gamma.logpdf(DATA.time, shape, scale=fit.mu / shape).sum()

        return -optimize.minimize_scalar(loss, bounds=(0.1, 50)).fun

    row = compare(*fits, lambda p: p["a"], rules=TWO).estimates.iloc[0]
    assert [row.loglik_narrow, row.loglik_wide] == pytest.approx([loglik(fit) for fit in fits], abs=1e-6)


def test_arrays_other_codings_and_other_units_give_the_same_answer():
    def answer(narrow, wide, focus):
        return compare(narrow, wide, focus, rules="eb").estimates[["estimate", "low", "z"]].to_numpy()

    expected = answer(ols("a"), ols("a + C(group)"), lambda p: p["Intercept"] + p["a"])
    recoded = answer(ols("a"), ols("0 + C(group) + a"), lambda p: p[0] + p["a"])
    x = np.column_stack([DATA.group == 1, 1e6 * (DATA.a + 2000), DATA.group == 2, np.ones(N)])
    fits = [sm.OLS(DATA.real.to_numpy(), columns).fit() for columns in (x[:, [3, 1]], x)]
    assert recoded == pytest.approx(expected)
    assert answer(*fits, lambda p: p[3] + 2001e6 * p[1]) == pytest.approx(expected, rel=1e-5)


def test_coverage_is_that_of_the_limit_experiment():
    found = compare(
        ols("a"),
        ols("a + b"),
        lambda p: p[0] + 2 * p["b"],
        rules=["narrow", "wide", "eb"],
        interval="wide width",
    )
    narrow, wide, eb = found.estimates.itertuples()
    ratio, cut = 2 * found.gamma_radius / (narrow.se_narrow * np.sqrt((N - 2) / N)), stats.norm.ppf(0.975)
    ratio *= abs(1 - (ols("a").params.iloc[0] - ols("a + b").params.iloc[0]) / found.gamma_hat[0] / 2)
    assert narrow.coverage_at_radius == pytest.approx(
        stats.norm.cdf(cut - ratio) - stats.norm.cdf(-cut - ratio)
    )
    assert (narrow.least_coverage, wide.least_coverage) == pytest.approx((0, 0.95))
    noise, error = np.random.default_rng(1).normal(size=(2, 200_000))

    def simulated(a):
        z = a + noise
        return np.mean(abs(error + ratio * (z**3 / (1 + z**2) - a)) < cut * np.hypot(1, ratio))

    four_errors = 4 * np.sqrt(0.1 * 0.9 / len(noise))
    assert eb.coverage_at_null == pytest.approx(simulated(0), abs=four_errors)
    assert eb.least_coverage == pytest.approx(min(map(simulated, np.arange(0, 6, 0.25))), abs=four_errors)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("models", "message"),
    [
        (lambda: (ols("a"), ols("b + c")), "not nested: the wide one lacks a"),
        (lambda: (ols("a + b"), ols("a")), "narrow model comes first"),
        (lambda: (ols("a"), ols("a")), "are the same"),
        (lambda: (ols("a"), ols("a + b", DATA[1:])), "different rows: 150 and 149"),
        (lambda: (ols("a", DATA[:-1]), ols("a + b", DATA[1:])), "different rows"),
        (lambda: (ols("a"), ols("a + b + I(2 * b)")), "collinear"),
        (lambda: (FITS["logit"]("a"), FITS["probit"]("a + b")), "links differ"),
        (lambda: (smf.poisson("events ~ a", DATA).fit(disp=0), FITS["poisson"]("a + b")), "exposures"),
        (
            # Further on, whether statsmodels can invert its Hessian depends on the BLAS.
            lambda: (
                FITS["logit"]("a"),
                smf.logit("binary ~ a + I(binary * (b > 1))", DATA).fit(maxiter=20, disp=0),
            ),
            "no maximum",
        ),
        (
            lambda: (FITS["logit"]("a"), smf.logit("binary ~ a + b", DATA).fit(maxiter=1, disp=0)),
            "not at the max",
        ),
        (lambda: (ols("a").model, ols("a + b")), "result of fit"),
        (lambda: (ols("a"), smf.rlm("real ~ a + b", DATA).fit()), "not RLM"),
        (lambda: (ols("a"), smf.ols("real ~ a + b", DATA).fit_regularized(alpha=0.1)), "penalised"),
        (
            lambda: (FITS["logit"]("a"), smf.logit("binary ~ a + b", DATA).fit_regularized(disp=0)),
            "penalised",
        ),
        (lambda: (ols("a"), without_data(ols("a + b"))), "has no data"),
        (lambda: (smf.ols("real ~ a", DATA).fit(cov_type="HC1"), ols("a + b")), "fit both alike"),
        (
            lambda: [smf.glm(f"time ~ {t}", DATA, family=sm.families.Gamma()).fit() for t in ("a", "a + b")],
            "means outside the range of the Gamma family",
        ),
    ],
)
def test_what_cannot_be_compared_is_refused(models, message):
    with pytest.raises(MisspecError, match=message):
        compare(*models(), lambda p: p[0])


@pytest.mark.parametrize(
    ("focus", "message"),
    [
        (lambda p: p @ [1, 2, 3], "Intercept, a, b, sigma"),
        (lambda p: p[:2], "one finite"),
        (lambda p: p["B"], "'b'"),
    ],
)
def test_a_faulty_focus_is_explained(focus, message):
    with pytest.raises(MisspecError, match=message):
        compare(ols("a"), ols("a + b"), focus)
