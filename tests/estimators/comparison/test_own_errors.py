"""For a coefficient, the narrow and the wide row are statsmodels' own."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from misspec.estimators import MisspecError, compare

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")

N = 120
rng = np.random.default_rng(11)
DATA = pd.DataFrame(rng.normal(size=(N, 3)) + rng.normal(size=(N, 1)) / 2, columns=list("abc"))
ETA = 0.3 + 0.4 * DATA.a + 0.2 * DATA.b
DATA = DATA.assign(
    real=ETA + rng.normal(size=N),
    binary=1 * (rng.random(N) < expit(ETA)),
    events=rng.negative_binomial(2, 2 / (2 + np.exp(ETA))),
    time=rng.gamma(3, np.exp(ETA)),
    w=rng.uniform(1, 2, N),
    times=rng.integers(0, 4, N),
    hits=rng.binomial(5, expit(ETA)),
    misses=rng.integers(1, 4, N),
    group=np.arange(N) // 6,
    year=np.arange(N) % 6,
    kind=rng.choice(list("pqr"), N),
)
F, L = sm.families, sm.families.links
CLUSTERS = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.group}}
QUIET = {"disp": 0}
TWO = ["narrow", "wide"]
KINDS = {
    "ols": (smf.ols, "real", {}, {}),
    "ols, normal quantiles": (smf.ols, "real", {}, {"use_t": False}),
    "ols by qr": (smf.ols, "real", {}, {"method": "qr"}),
    **{f"ols HC{k}": (smf.ols, "real", {}, {"cov_type": f"HC{k}"}) for k in range(4)},
    "ols HC1, t": (smf.ols, "real", {}, {"cov_type": "HC1", "use_t": True}),
    "ols clusters": (smf.ols, "real", {}, CLUSTERS),
    "ols clusters, t": (smf.ols, "real", {}, CLUSTERS | {"use_t": True}),
    "ols two-way": (smf.ols, "real", {}, CLUSTERS | {"cov_kwds": {"groups": DATA[["group", "year"]].values}}),
    "ols HAC": (smf.ols, "real", {}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}}),
    "ols fixed scale": (smf.ols, "real", {}, {"cov_type": "fixed scale", "cov_kwds": {"scale": 2}}),
    "wls": (smf.wls, "real", {"weights": DATA.w}, {}),
    "wls zero weights": (smf.wls, "real", {"weights": DATA.times}, {}),
    "wls clusters": (smf.wls, "real", {"weights": DATA.w}, CLUSTERS),
    "logit": (smf.logit, "binary", {}, QUIET),
    "logit offset": (smf.logit, "binary", {"offset": DATA.w / 5}, QUIET),
    "logit clusters": (smf.logit, "binary", {}, QUIET | CLUSTERS),
    "logit bfgs": (smf.logit, "binary", {}, QUIET | {"method": "bfgs"}),
    "probit": (smf.probit, "binary", {}, QUIET),
    "probit HC0": (smf.probit, "binary", {}, QUIET | {"cov_type": "HC0"}),
    "poisson exposure": (smf.poisson, "events", {"exposure": DATA.w}, QUIET),
    "poisson HC1": (smf.poisson, "time", {}, QUIET | {"cov_type": "HC1"}),
    "gaussian": (smf.glm, "real", {}, {}),
    "gaussian, t": (smf.glm, "real", {}, {"use_t": True}),
    "gaussian fixed scale": (smf.glm, "real", {}, {"scale": 2.0}),
    "gaussian log": (smf.glm, "time", {"family": F.Gaussian(L.Log())}, {}),
    "gaussian frequencies": (smf.glm, "real", {"freq_weights": DATA.times}, {}),
    "gamma": (smf.glm, "time", {"family": F.Gamma(L.Log())}, {}),
    "gamma by newton": (smf.glm, "time", {"family": F.Gamma(L.Log())}, {"method": "newton"}),
    "gamma fixed scale": (smf.glm, "time", {"family": F.Gamma(L.Log())}, {"scale": 1.0}),
    "gamma deviance": (smf.glm, "time", {"family": F.Gamma(L.Log())}, {"scale": "dev"}),
    "gamma zero weights": (smf.glm, "time", {"family": F.Gamma(L.Log()), "var_weights": DATA.times}, {}),
    "inverse gaussian": (smf.glm, "time", {"family": F.InverseGaussian(L.Log())}, {}),
    "grouped binomial": (smf.glm, "hits + misses", {"family": F.Binomial()}, {}),
    "quasi-binomial": (smf.glm, "hits + misses", {"family": F.Binomial()}, {"scale": "X2"}),
    "cloglog": (smf.glm, "binary", {"family": F.Binomial(L.CLogLog())}, {}),
    "quasi-poisson": (smf.glm, "events", {"family": F.Poisson()}, {"scale": "X2"}),
    "poisson clusters": (smf.glm, "events", {"family": F.Poisson()}, CLUSTERS),
    "negative binomial": (smf.glm, "events", {"family": F.NegativeBinomial(alpha=0.5)}, {}),
    "tweedie": (smf.glm, "events", {"family": F.Tweedie(var_power=1.5)}, {}),
}


def fitted(kind, *terms):
    model, response, made_with, fitted_with = KINDS[kind]
    return [model(f"{response} ~ {each}", DATA, **made_with).fit(**fitted_with) for each in terms]


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:statsmodels")
@pytest.mark.parametrize("extra", ["b", "b + kind"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_fit(kind, extra):
    fits = fitted(kind, "a", f"a + {extra}")
    found = compare(*fits, lambda p: p["a"], rules=TWO, level=0.9)
    for fit, row in zip(fits, found.estimates.itertuples(), strict=True):
        expected = [fit.params["a"], *fit.conf_int(0.1).loc["a"]]
        assert [row.estimate, row.low, row.high] == pytest.approx(expected, rel=1e-7)
    assert np.isfinite([found.z, found.averaged]).all()


@pytest.mark.parametrize("kind", ["ols clusters", "ols HAC", "logit clusters", "quasi-poisson"])
def test_z_and_the_submodels_use_the_fits_own_covariance(kind):
    narrow, wide = fitted(kind, "a", "a + b")
    found = compare(narrow, wide, lambda p: p["a"], rules="eb")
    assert (found.z, found.gamma_radius) == pytest.approx((wide.tvalues["b"], wide.bse["b"]))
    assert found.submodels.se[1] == pytest.approx(wide.bse["a"])


def test_with_several_departures_a_robust_z_is_hausmans():
    narrow, wide = fitted("ols HC0", "a", "a + b + c")
    influence = np.linalg.pinv(wide.model.exog)[1] - np.linalg.pinv(narrow.model.exog)[1]
    hausman = (wide.params["a"] - narrow.params["a"]) / np.linalg.norm(influence * wide.resid)
    assert compare(narrow, wide, lambda p: p["a"], rules="eb").z == pytest.approx(hausman)


def test_what_a_robust_covariance_cannot_give_is_refused():
    fits = fitted("ols clusters", "a", "a + b + c")
    with pytest.raises(MisspecError, match="depends on sigma"):
        compare(*fits, lambda p: p["sigma"])
    with pytest.raises(MisspecError, match="among submodels"):
        compare(*fits, lambda p: p["a"], rules="smoothed_aic")


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:statsmodels")
@pytest.mark.parametrize("family", [F.Gaussian(), F.Gamma(L.Log())])
def test_a_row_of_no_weight_adds_nothing_to_z(family):
    def z(rows):
        fits = [
            smf.glm(f, rows, family=family, var_weights=rows.times).fit() for f in ("time ~ 1", "time ~ a")
        ]
        return compare(*fits, lambda p: p["a"], rules="wide").z

    assert z(DATA) == pytest.approx(z(DATA[DATA.times > 0]))


def test_a_family_that_other_models_use_does_no_harm():
    family = F.Binomial()
    fits = [smf.glm(f"hits + misses ~ {terms}", DATA, family=family).fit() for terms in ("a", "a + b")]
    statistic = 2 * (fits[1].llf - fits[0].llf)
    smf.glm("hits + times ~ a", DATA[DATA.hits > 0], family=family)
    assert compare(*fits, lambda p: p["a"], rules="wide").z ** 2 == pytest.approx(statistic)


def test_a_well_predicted_far_point():
    rows = {"x": [1, 2, 3, 4, 5, 6, 7, 8, 90], "y": [0, 1, 0, 0, 1, 0, 1, 1, 1]}
    narrow, wide = (smf.logit(f, pd.DataFrame(rows)).fit(disp=0) for f in ("y ~ 1", "y ~ x"))
    found = compare(narrow, wide, lambda p: p["x"], rules="wide")
    assert [found.estimates.se_wide[0], found.submodels.se[1]] == pytest.approx([wide.bse["x"]] * 2)


def test_a_balanced_design_leaves_the_rules_nothing_to_change():
    rows = DATA.assign(a=np.arange(N) % 2, b=np.arange(N) // 2 % 3)
    for extra in ("b", "C(b)"):
        narrow, wide = (
            smf.ols(f"real ~ {terms}", rows).fit(cov_type="HC1") for terms in ("a", f"a + {extra}")
        )
        estimates = compare(
            narrow, wide, lambda p: p["a"], rules=["eb", "arctan(m=0.502)"]
        ).estimates.estimate
        assert estimates.tolist() == pytest.approx([wide.params["a"]] * 2)


def test_a_wide_fit_on_a_lower_peak_is_refused():
    # Under Cauchy's link, these rows give the slope two maxima.
    rows = pd.DataFrame({"x": [-1, 1] * 12 + [-3000, 3000], "y": [0, 1] * 11 + [1, 0] * 2})
    narrow, wide = (smf.glm(f, rows, family=F.Binomial(L.Cauchy())) for f in ("y ~ 1", "y ~ x"))
    narrow, wide = narrow.fit(), wide.fit(start_params=[0, 2])
    assert wide.llf < narrow.llf
    with pytest.raises(MisspecError, match="below the narrow"):
        compare(narrow, wide, lambda p: p["x"])


def test_one_degree_of_freedom():
    narrow, wide = (smf.ols(f, DATA[:4]).fit() for f in ("real ~ a", "real ~ a + b"))
    row = compare(narrow, wide, lambda p: p["a"], rules="wide", level=0.99).estimates.iloc[0]
    assert [row.low, row.high] == pytest.approx(wide.conf_int(0.01).loc["a"].tolist())


def test_a_factors_columns_enter_together():
    terms = {"narrow": "a", "kind": "a + kind", "b": "a + b", "kind + b": "a + kind + b"}
    fits = fitted("logit", *terms.values())
    rules = ["smoothed_aic", "submodel(include=[kind])"]
    found = compare(fits[0], fits[-1], lambda p: p["a"], rules=rules)
    slopes, weights = [fit.params["a"] for fit in fits], [np.exp(-fit.aic / 2) for fit in fits]
    assert found.submodels.submodel.tolist() == list(terms)
    assert found.submodels.estimate.tolist() == pytest.approx(slopes)
    assert found.estimates.estimate.tolist() == pytest.approx(
        [np.average(slopes, weights=weights), slopes[1]]
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_allows_for_seven_departures(seed):
    rng = np.random.default_rng(seed)
    x = sm.add_constant(rng.normal(size=(200, 7)))
    y = rng.normal(size=200) + seed / 20 * x[:, 1]
    found = compare(sm.OLS(y, x[:, :1]).fit(), sm.OLS(y, x).fit(), lambda p: p[1], rules="wide")
    assert ("outside" in found.notes[1]) == (stats.ncx2.sf(found.z**2, 7, 1) < 0.05)
    assert "decisive" in found.notes[1]
