import io
import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from misspec import estimators, scenarios, sim
from misspec.estimators import MisspecError
from misspec.estimators.specs.calls import parse_call
from misspec.sim.fitting import radius as fitting_radius

SUPPORT = Path(__file__).parents[2] / "support"
N = 80
rng = np.random.default_rng(3)
DATA = pd.DataFrame({"x": rng.uniform(0, 2, N), "w": rng.normal(size=N), "weeks": 30 * rng.weibull(1.2, N)})
DATA = DATA.assign(y=1 + DATA.x + rng.normal(size=N), dead=1 * (rng.random(N) < expit(DATA.x)))
DATA = DATA.assign(bend=(DATA.x - DATA.x.mean()) ** 2, dose=DATA.x)
WEEKS = ("--column", "y=weeks")


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)


def table_of(finished):
    assert finished.code == 0, finished.err
    return pd.read_csv(io.StringIO(finished.out))


def assert_agree(table, comparison):
    expected = comparison.estimates.drop(columns="estimand")
    pd.testing.assert_frame_equal(table.drop(columns="estimand"), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("scenario", "z"), [("weibull", "lr"), ("weibull", "known"), ("quadratic", "score")])
def test_a_sample_fed_to_fit_gives_the_stored_row(cli, scenario, z):
    sim.run(sim.Study(scenario=scenario, n=30, a=1, z=z, replicates=16), out="run", jobs=1)
    stored = pd.read_parquet("run/replicates").iloc[11]
    sample = cli("sample", "run", "--cell", stored["cell"], "--replicate", stored["replicate"])
    Path("sample.csv").write_text(sample.out)
    table = table_of(cli("fit", scenario, "sample.csv", "--z", z, "--format", "csv")).set_index("rule")
    found = [*table.estimate[["narrow", "wide"]], table.z["wide"], table.gamma_hat["wide"]]
    assert found == pytest.approx(stored[["narrow", "wide", "z", "gamma_hat"]].tolist(), rel=1e-5)
    assert (table.status["wide"], table.estimand["wide"]) == (stored["status"], stored["estimand"])


def test_weibull_against_scipy_and_the_papers_kappa():
    narrow, wide = sim.fit("weibull", {"y": DATA.weeks}, rules=["narrow", "wide"], level=0.9).itertuples()
    shape, _, scale = stats.weibull_min.fit(DATA.weeks, floc=0)
    assert wide.estimate == pytest.approx(stats.weibull_min.median(shape, scale=scale), rel=1e-4)
    assert wide.loglik_wide == pytest.approx(stats.weibull_min.logpdf(DATA.weeks, shape, scale=scale).sum())
    assert narrow.high == pytest.approx(np.log(2) * DATA.weeks.mean() * np.exp(stats.norm.ppf(0.95) / N**0.5))
    assert narrow.gamma_radius == pytest.approx(np.sqrt(6 / N) / np.pi)
    assert narrow.a_hat == pytest.approx((shape - 1) / narrow.gamma_radius, rel=1e-3)


def test_least_squares_has_statsmodels_t_intervals():
    few = DATA[:9]
    table = sim.fit(
        "linear_regression", few, covariates=["x", "w"], estimands="coefficient(name=x)", level=0.9
    )
    for row, formula in enumerate(["y ~ x", "y ~ x + w"]):
        expected = smf.ols(formula, few).fit().conf_int(0.1).loc["x"]
        assert [table.low[row], table.high[row]] == pytest.approx(expected.tolist())


def test_a_far_origin_is_named_where_it_stops_the_variance():
    x = np.arange(50)
    y = np.sqrt(1 + x / 6) * (-1) ** x
    assert sim.fit("heteroscedastic", {"x": x, "y": y}, rules="wide").status[0] == "ok"
    with pytest.raises(estimators.MisspecError, match=r"origin of x .* subtract 1971"):
        sim.fit("heteroscedastic", {"x": x + 1971, "y": y}, estimands="sd(x=2020)")


def test_narrow_coverage_allows_for_overdispersion():
    counts = np.random.default_rng(1).negative_binomial(0.5, 0.1, 2000)
    scenario = f"{SUPPORT / 'negative_binomial.py'}:negative_binomial"
    narrow, wide = sim.fit(scenario, counts, estimands="mean", rules=["narrow", "wide"]).itertuples()
    covered = 2 * stats.norm.cdf(stats.norm.ppf(0.975) * np.sqrt(counts.mean() / counts.var())) - 1
    assert (narrow.least_coverage, wide.least_coverage) == pytest.approx((covered, 0.95), rel=1e-3)


def test_the_verdict_follows_z_where_gamma_hat_is_far_out():
    cell = scenarios.Setting("logistic_power", 200)
    x, far_but_weak = cell.design.rows[:, 0], 0
    for (y,) in cell.source.pilot(12):
        table = sim.fit("logistic_power", {"x": x, "y": y}, rules="wide")
        notes = " ".join(table.attrs["notes"])
        assert ("inside the radius" in notes) == (abs(table.z[0]) <= 1)
        assert ("outside" in notes) == (stats.ncx2.sf(table.z[0] ** 2, 1, 1) < 0.05)
        far_but_weak += abs(table.a_hat[0]) > 3 and abs(table.z[0]) < 1
    assert far_but_weak


@pytest.mark.parametrize(("z", "many_rows"), [("wald_narrow", N + 1), ("score", N + 1), ("lr", N)])
def test_fit_agrees_with_compare_in_least_squares(monkeypatch, z, many_rows):
    monkeypatch.setattr(fitting_radius, "_MANY_ROWS", many_rows)
    fits = [smf.ols(formula, DATA).fit() for formula in ("y ~ x", "y ~ x + bend")]
    comparison = estimators.compare(*fits, lambda p: p @ [1, 1.9, (1.9 - DATA.x.mean()) ** 2, 0], z=z)
    assert_agree(sim.fit("quadratic", DATA, estimands="mean(x=1.9)", z=z), comparison)


def test_fit_agrees_with_compare_for_two_doubtful_covariates(cli):
    rules = ["narrow", "wide", "eb", "smoothed_aic"]
    fits = [smf.logit(formula, DATA).fit(disp=0) for formula in ("dead ~ dose", "dead ~ dose + w + weeks")]
    comparison = estimators.compare(*fits, lambda p: expit(p @ [1, 1, 2, 50]), rules=rules, scale="logit")
    DATA.to_parquet("data.parquet")
    finished = cli(
        *("fit", "logistic_regression", "data.parquet", "--column", "y=dead", "--format", "csv"),
        *("--covariates", "dose,w,weeks", "--doubtful", "w,weeks", "--estimand", "mean(x=[1, 2, 50])"),
        *(f"--rule={rule}" for rule in rules),
        *("--write-study", "study.toml"),
    )
    assert_agree(table_of(finished), comparison)
    (sweep,) = sim.Study.read("study.toml").sweeps
    assert sweep.direction[0] == pytest.approx(fits[1].params[2:].tolist(), rel=1e-5)
    assert [*itertools.chain(*sweep.theta.values())] == pytest.approx(fits[0].params.tolist(), rel=1e-5)


def test_a_users_censored_model_against_scipy():
    shutil.copy(SUPPORT / "censored_weibull.py", "mine.py")
    columns = {"y": "weeks", "event": "dead"}
    table = sim.fit("mine.py:censored_weibull", DATA, columns=columns, write_study="studies/like.toml")
    censored = stats.CensoredData.right_censored(DATA.weeks, DATA.dead == 0)
    assert table.gamma_hat[0] == pytest.approx(stats.weibull_min.fit(censored, floc=0)[0], rel=1e-4)
    hazards = DATA.weeks * DATA.dead.sum() / DATA.weeks.sum()
    logs = np.log(hazards)
    profile = DATA.dead.sum() + hazards @ logs**2 - (hazards @ logs) ** 2 / DATA.dead.sum()
    assert table.gamma_radius[0] == pytest.approx(profile**-0.5, rel=1e-5)
    (sweep,) = sim.Study.read("studies/like.toml").sweeps
    call, rate, share = parse_call(sweep.scenario[0]), sweep.theta["rate"][0], DATA.dead.mean()
    assert call.file == "../mine.py"
    four_errors = 4 * np.sqrt(share * (1 - share) / 20_000)
    assert rate / (rate + call.arguments["censoring_rate"]) == pytest.approx(share, abs=four_errors)
    setting = scenarios.Setting(sweep.scenario[0], N, {"rate": rate}, base=Path("studies"))
    shapes = 1 + np.array(sweep.a) * setting.tolerance.kappa() / np.sqrt(N)
    assert abs(shapes - table.gamma_hat[0]).min() < 1e-4


def test_no_study_is_written_with_censoring_unlike_the_datas():
    source = (SUPPORT / "censored_weibull.py").read_text(encoding="utf-8")
    fixed = source.replace("(censoring_rate=0.5)", "()").replace("censoring_rate", "0.5")
    Path("fixed.py").write_text(fixed, encoding="utf-8")
    with pytest.raises(estimators.MisspecError, match="numeric argument for its censoring"):
        sim.fit("fixed.py:censored_weibull", {"y": DATA.weeks, "event": DATA.dead}, write_study="s.toml")


def test_missing_rows_are_counted_and_left_out_of_the_study_too(cli):
    DATA.assign(y=DATA.y.mask(DATA.index.isin([0, 5]))).to_csv("gaps.csv", index=False)
    finished = cli(
        "fit", "quadratic", "gaps.csv", "--z", "score", "--format", "csv", "--write-study", "s.toml"
    )
    kept = DATA.drop([0, 5])
    assert "Left out 2 rows with missing values: 2, 7." in finished.err
    assert table_of(finished).loglik_narrow[0] == pytest.approx(smf.ols("y ~ x", kept).fit().llf)
    assert sim.Study.read("s.toml").sweeps[0].x == [{"values": {"x": kept.x.tolist()}}]


def test_a_sample_with_no_wide_maximum_keeps_its_narrow_estimate(cli):
    Path("tied.csv").write_text("y\n" + "2.5\n" * 5)
    finished = cli("fit", "weibull", "tied.csv", "--format", "csv", "--plot", "tied.svg")
    narrow, wide = table_of(finished)[:2].itertuples()
    assert (narrow.estimate, wide.status) == (pytest.approx(2.5 * np.log(2)), "no_maximum")
    assert np.isnan(wide.estimate)
    assert "The wide fit has no maximum" in finished.err
    assert "wide (undefined)" in Path("tied.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("weibull", "data.csv", "--column", "y=w"), f"row {2 + np.argmax(DATA.w < 0)}: w is -"),
        (("weibull", "data.csv", "--column", "y=week"), "did you mean 'weeks'"),
        (("weibull", "data.csv", "--column", "time=weeks"), "unknown column of the model"),
        (("weibull", "data.csv", "--column", "weeks"), "as in y=weeks"),
        (("weibull", "absent.csv"), "No such file"),
        (("weibull", "data.csv", *WEEKS, "--level", "95"), "between 0 and 1"),
        (("weibull", "data.csv", *WEEKS, "--plot", "a.gif", "--write-study", "s.toml"), "figure format"),
        (("weibull", "data.csv", *WEEKS, "--plot", "a.png", "--write-study", "data.csv"), "exists already"),
        (("quadratic", "data.csv", "--column", "x=y"), "both read from"),
        (("quadratic", "data.csv", "--column", "x=dead", "--z", "score"), "cannot tell all the parameters"),
        (("linear_regression", "data.csv"), "--covariates"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, arguments, message):
    finished = cli("fit", *arguments)
    assert (finished.code, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert message in finished.err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_constant_covariate_is_named():
    with pytest.raises(estimators.MisspecError, match="x is 3 in every row"):
        sim.fit("quadratic", DATA.assign(x=3), z="score")


def test_a_single_column_is_fitted_as_a_series_unless_it_has_a_gap():
    y = np.random.default_rng(1).standard_normal(60).cumsum()
    narrow = sim.fit("arma", {"level": y}).attrs["parameters"]["narrow"]
    assert narrow["phi"] == pytest.approx(y[1:] @ y[:-1] / (y[:-1] @ y[:-1]))
    y[7] = np.nan
    with pytest.raises(MisspecError, match="row 8: a value is missing, but a series can have no gap"):
        sim.fit("arma", {"level": y})


def test_counts_need_no_exposure_and_no_covariate():
    y = [0, 7, 1, 0, 12, 3, 2, 0, 5, 1]
    assert sim.fit("negative_binomial", {"y": y}, estimands="mean").estimate.tolist() == pytest.approx(
        [3.1] * 7
    )


def test_labels_become_the_levels_of_a_categorical_covariate():
    data = {"y": [1, 2, 4, 10, 20, 60, 5, 5, 8], "group": [*"aaabbbccc"]}
    wide = sim.fit("anova_variances", data).attrs["parameters"]["wide"]
    assert [wide["xi0"], wide["xi1"], wide["xi2"]] == pytest.approx([7 / 3, 30, 6])
