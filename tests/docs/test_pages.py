"""The Python on the pages that no other test follows."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from support.own_models import ROOT, cell

from misspec import estimators, sim


def code_on(page):
    return "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize(
    ("page", "name"),
    [
        ("python.md", "estimates"),
        ("results.md", "data"),
        ("tables_and_figures.md", "radii"),
        ("rules.md", "median"),
        ("predictions.md", "verdicts"),
        ("studies.md", "run"),
    ],
)
def test_the_page_runs_to_its_end(page, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page in {"results.md", "tables_and_figures.md"}:
        sim.run("quickstart", replicates=2000)
    assert name in cell(code_on(page))


def test_every_column_is_described(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = sim.run("quickstart", replicates=200)
    page = (ROOT / "docs" / "columns.md").read_text("utf-8")
    described = {*re.findall(r"`(\w+)`", page), "theta_rate"}
    for measure in re.findall(r"`(\w+)`", (ROOT / "docs" / "results.md").read_text("utf-8")):
        described |= {measure, f"limit_{measure}", *(f"{measure}_{end}" for end in ("se", "gap", "at_truth"))}
    rows, fitted = cell(code_on("columns.md"))["rows"], sim.fit("weibull", {"y": [4, 7, 9, 15, 30]})
    for frame in (rows, fitted, run.summary(), run.radius(), run.agreement(), run.convergence()):
        assert set(frame.columns) - described == set()


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("architecture"))
        return cell(code_on("architecture.md"))


def assert_near_limit(rows, measure, slack):
    """`slack` allows for n = 500."""
    assert (abs(rows[measure] - rows[f"limit_{measure}"]) < 4 * rows[f"{measure}_se"] + slack).all()


def test_an_added_quantity_is_stored_and_seen_in_a_table(added):
    run, measure = added["run"], added["mean_largest"]
    row = run.summary(measures=[measure], where={"a": 0}).iloc[0]
    harmonic = special.digamma(501) + np.euler_gamma  # the mean of the largest of 500 exponentials
    assert abs(row.mean_largest - harmonic) < 4 * row.mean_largest_se
    assert f"{row.mean_largest:.3f}" in run.table(measure=measure)
    plain = added["study"].replace(quantities=[])
    assert (
        sim.dry_run(added["study"], "new").table.megabytes[0] > sim.dry_run(plain, "new").table.megabytes[0]
    )


def test_an_added_rule_has_the_limit_of_the_rule_in_z_that_it_is_and_serves_real_data(added):
    run, rule = added["run"], added["within_one_error"]
    rows = run.summary([rule])
    bound = np.sqrt(1 + rows.tau0[0] ** 2 / rows.spread[0])
    np.testing.assert_allclose(
        rows.limit_risk, estimators.risk(f"efron_morris(m={bound})", [0, 2]), rtol=1e-3
    )
    assert "within_one" in run.table()

    engel = sm.datasets.engel.load_pandas().data
    x = sm.add_constant(engel.assign(square=engel.income**2)[["income", "square"]])
    narrow, wide = (sm.OLS(engel.foodexp, x.iloc[:, :k]).fit() for k in (2, 3))
    compared = estimators.compare(narrow, wide, lambda p: p["income"], rules=["wide", rule]).estimates
    fitted = sim.fit("weibull", {"y": engel.foodexp}, rules=["wide", rule])
    for table in (compared, fitted):
        assert abs(table.estimate[1] - table.estimate[0]) == pytest.approx(table.se_wide[0])


def test_an_added_interval_has_a_coverage_a_limit_and_serves_fit(added):
    run, hull = added["run"], added["hull"]
    assert_near_limit(run.intervals(kinds=[hull], where={"interval": "hull"}), "coverage", 0.02)
    assert "hull wide" in run.table(measure="coverage", intervals=[hull])
    table = sim.fit("weibull", {"y": [4, 7, 9, 15, 30]}, rules=["narrow", "wide"], interval=hull)
    assert list(table.interval) == ["standard", "hull"]
    assert table.high[1] == pytest.approx(table.estimate.max() + 1.645 * table.se_narrow[0])


def test_an_added_measure_has_a_table_a_limit_and_a_figure(added):
    run, too_low = added["run"], added["too_low"]
    assert_near_limit(run.summary(measures=[too_low]), "too_low", 0.04)
    assert "Share of estimates that are too low" in run.table(measure=too_low)
    assert "too low" in run.plot(too_low, "wide").get_suptitle()


def test_all_four_can_be_named_from_one_file(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        re.sub(r"(?m)^(run = |print).*", "", code_on("architecture.md")), "utf-8"
    )
    keys = {"rules": ["wide", "mine.py:within_one_error"], "quantities": ["mine.py:largest"]}
    sim.run(
        sim.Study(scenario="weibull", n=50, a=0, replicates=500, intervals=0.9, bootstrap=0, **keys), "out"
    )
    assert "Largest lifetime" in cli("table", "out", "--measure", "mine.py:mean_largest").out
    assert "hull" in cli("table", "out", "--measure", "length", "--interval", "mine.py:hull").out
    assert cli("verify", "out").code == 0


def test_a_rule_has_one_interval_in_studies_and_in_fit(tmp_path):
    rules = ["narrow", "linear(c=0)"]
    study = sim.Study(scenario="weibull", n=50, a=0, replicates=500, intervals=0.9, bootstrap=0, rules=rules)
    assert sim.run(study, tmp_path).summary().length.nunique() == 1
    assert sim.fit("weibull", {"y": [4, 7, 9, 15, 30]}, rules=rules).high.nunique() == 1
