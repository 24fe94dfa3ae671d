"""Studies of model averaging, honest intervals and the further measures, from end to end."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from misspec import estimators, results, sim
from misspec.estimators import MisspecError, normal
from misspec.scenarios import Truth

AVERAGING = ["aic_select", "fic_select", "smoothed_fic", "mallows(among=nested)", "plug_in(among=nested)"]
AVERAGING += [
    "james_stein",
    "laplace",
    "wals(root=eigen)",
    "smoothed_bic",
    "mallows",
    "plug_in(among=single)",
]
AVERAGING += ["adaptive_soft"]
REGRESSION = {"scenario": "linear_regression", "covariates": 4, "doubtful": ["x2", "x3", "x4"]}
REGRESSION["x"] = {"distribution": "normal", "correlation": 0.5}


def run(folder, **keys):
    return sim.run(sim.Study(**keys), out=folder, jobs=1, progress=False)


@pytest.fixture(scope="module")
def averaged(tmp_path_factory):
    keys = {"n": 2000, "a": 2, "direction": [1, 0.5, 0], "estimands": ["mean(x=[1, 1, -1, 2])"]}
    folder = tmp_path_factory.mktemp("run")
    return run(
        folder, **REGRESSION, **keys, rules=AVERAGING, intervals=0.9, bootstrap=0, replicates=8000
    ), folder


def test_each_rule_and_interval_is_near_its_limit(averaged):
    summary, intervals = averaged[0].summary(predictions=False), averaged[0].intervals(predictions=False)
    assert abs(summary.n_mse_gap).max(skipna=False) < 3.5
    assert abs(intervals.coverage_gap).max(skipna=False) < 3.5
    assert intervals.query("rule == 'aic_select'").label.tolist() == [
        "naive aic_select",
        "wide width aic_select",
    ]
    assert summary.coverage[0] == intervals.coverage[0] < 0.8


def test_fit_and_compare_agree_on_a_sample(averaged):
    data = sim.sample(averaged[1], averaged[0].cells().cell[0], 3)
    x = sm.add_constant(data[["x1", "x2", "x3", "x4"]])
    pair = (sm.OLS(data.y, x.iloc[:, :k]).fit() for k in (2, 5))
    compared = estimators.compare(
        *pair, lambda b: np.dot(list(b)[:5], [1, 1, 1, -1, 2]), rules=AVERAGING
    ).estimates
    options = {"covariates": 4, "doubtful": REGRESSION["doubtful"]}
    fitted = sim.fit(
        "linear_regression", data, estimands=["mean(x=[1, 1, -1, 2])"], rules=AVERAGING, **options
    )
    columns = ["estimate", "low", "high"]
    assert fitted[columns].to_numpy() == pytest.approx(compared[columns].to_numpy(), rel=1e-5)
    assert "naive" not in set(fitted.interval)


def test_honest_intervals_for_a_low_weibull_quantile(tmp_path):
    keys = {"n": 1000, "a": [0, 2], "estimands": ["quantile(p=0.01)"], "rules": ["wide", "eb", "aic"]}
    rows = run(tmp_path, scenario="weibull", **keys, intervals=0.9, bootstrap=39, replicates=1500).intervals()
    honest = rows.query("interval in ('bootstrap', 'calibrated')")
    assert len(honest) == 6
    assert (honest.coverage > 0.9 - 3 * honest.coverage_se).all()


def test_intervals_stay_in_the_range():
    table = sim.fit("weibull", np.array([0.01, 0.3, 2, 9, 40]), estimands=["quantile(p=0.01)"])
    assert (table.low > 0).all()


def test_prediction_risk_of_least_squares_is_its_number_of_coefficients(tmp_path):
    made = run(tmp_path, **REGRESSION, n=40, a=1.5, estimands=["mean(x=design)"], rules=["narrow", "wide"])
    rows = made.summary(measures=["average_n_mse"]).drop_duplicates("rule")
    exact = np.array([2 + 1.5**2, 5])
    assert rows.limit_average_n_mse.to_numpy() == pytest.approx(exact, rel=1e-4)
    assert (abs(rows.average_n_mse - exact) < 3.5 * rows.average_n_mse_se).all()
    assert made.table(measure="average_n_mse").count("all estimands") == 1


@pytest.mark.parametrize("scenario", ["normal_mean", "student_t"])
def test_size_and_power_of_the_test(tmp_path, scenario):
    made = run(tmp_path, scenario=scenario, n=500, a=[0, 2], level=0.1, rules=["wide"], replicates=2000)
    rows, z = (
        made.summary(measures=["test_size", "test_power"]),
        pd.concat(map(made.estimates, made.cells().cell)).z.to_numpy(),
    )
    critical, power = (1.644854, 0.638894) if scenario == "normal_mean" else (1.281552, 0.763760)
    assert rows.limit_test_power.tolist() == pytest.approx([0.1, power], abs=1e-5)
    assert rows.test_power.tolist() == pytest.approx((abs(z) > critical).reshape(2, -1).mean(axis=1))
    assert rows.test_size.fillna(-1).tolist() == [rows.test_power[0], -1]


def test_the_study_of_morris_white_and_crowther(tmp_path):
    made = sim.run(
        sim.Study.read("morris").replace(n=300, gamma=1.5, replicates=400), tmp_path, jobs=1, progress=False
    )
    data = sim.sample(tmp_path, made.cells().cell[0], 0)
    cox = sm.PHReg(data.y, data[["treated"]], data.event).fit()
    (cell,) = made.stored.values()
    fits = cell.problems(made.request())[0].fits(next(cell.chunks(400))[1])
    b = np.array([fits.narrow, fits.wide, fits["estimator[cox]"]])
    se = np.array([fits["se_narrow"], fits["se_wide"], fits["estimator_se[cox]"]])
    assert [b[2, 0], se[2, 0]] == pytest.approx([*cox.params, *cox.bse])

    summary = made.summary(measures=["relative_precision"])
    intervals = made.intervals(measures=["power", "bias_eliminated_coverage"])
    model, empirical = np.sqrt((se**2).mean(axis=1)), b.std(axis=1, ddof=1)
    assert summary.model_se.to_numpy() == pytest.approx(model)
    assert summary.model_se_error.to_numpy() == pytest.approx(100 * (model / empirical - 1))
    assert summary.relative_precision.to_numpy() == pytest.approx(
        100 * ((empirical[1] / empirical) ** 2 - 1), abs=1e-9
    )
    assert summary.mse.to_numpy() == pytest.approx(summary.n_mse / 300)
    assert intervals.power.to_numpy() == pytest.approx((abs(b) > 1.959964 * se).mean(axis=1))
    centred = abs(b - b.mean(axis=1, keepdims=True)) <= 1.959964 * se
    assert intervals.bias_eliminated_coverage.to_numpy() == pytest.approx(centred.mean(axis=1))


def test_any_option_is_an_axis(tmp_path):
    keys = {"x": {"distribution": "normal", "correlation": [0, 0.5]}, "direction": [[1, 0, 0], [0, 0, 1]]}
    made = run(tmp_path, **REGRESSION | keys, n=50, a=1, z=["lr", "hausman"], rules=["eb"], replicates=200)
    assert len(made.cells()) == 8
    for axis, heading in {
        "z": "z=hausman",
        "correlation": "correlation=0.5",
        "direction": r"direction=\[0, 0, 1\]",
    }.items():
        table = made.table("markdown", columns=axis, predictions=False)
        assert table.count("n·MSE:") == table.count(f" {heading} ") == 4
    figure = made.plot("n_mse", across="correlation", where={"z": "lr", "direction": "[1, 0, 0]"})
    assert figure.axes[0].lines[0].get_xdata().tolist() == [0, 0.5]


def test_least_coverage(tmp_path):
    made = run(tmp_path, scenario="weibull", n=200, a=[0, 1, 2], rules=["aic"], intervals=0.9, bootstrap=0)
    least = pd.read_csv(io.StringIO(made.table("csv", "least_coverage"))).set_index("interval")
    assert least.coverage.to_dict() == pytest.approx(
        made.intervals().groupby("interval").coverage.min().to_dict()
    )
    assert least.limit_coverage["calibrated"] == pytest.approx(0.9, abs=1e-3)
    assert len(made.plot("least_coverage").axes) >= 3
    assert results.load(tmp_path).table(measure="least_coverage").count("limit") > 1


def test_a_truth_takes_n_and_a(tmp_path):
    def drifting(n, a):
        return Truth(a / n**0.5 + normal(), {"mean": a / n**0.5})

    rows = run(
        tmp_path, scenario="normal_mean", n=[25, 100], a=[0, 2], truth=drifting, rules=["narrow"]
    ).summary()
    assert rows.n_mse.tolist() == pytest.approx([0, 4, 0, 4])
    with pytest.raises(MisspecError, match="takes no argument a"):
        run(tmp_path, scenario="normal_mean", n=25, a=1, truth=Truth(normal(), {"mean": 0}))
