import functools
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.limit_experiment import TRUTH, fill, make_record, simulate

from misspec import results
from misspec.estimators.errors import MisspecError
from misspec.estimators.rules.catalogue import PAPER_RULES, rule
from misspec.results.storage.manifest import CellPlan
from misspec.results.storage.store import Store
from misspec.results.summary.cell_summary import column_names, summarise
from misspec.results.summary.measures import MEASURES
from misspec.results.summary.problem import own_problems
from misspec.results.summary.tally import Tally, tally_chunk
from misspec.scenarios.record import EstimandRecord, InfiniteMse

WITH_INTERVALS = {"intervals": 0.9, "extras": ["se_narrow", "se_wide"]}


def by_rule(made, *rules, **options):
    return made.summary(list(rules), **options).set_index("rule")


def test_plain_measures_are_those_of_the_first_replicates(tmp_path):
    record, rules = make_record(), [*PAPER_RULES, "eb(scale=log)"]
    rows = by_rule(fill(tmp_path, [record], 1501, rules, controls=False))
    arrays = simulate(record, 0, 1501)
    wide_loss = 100 * (arrays["wide"][0] - TRUTH) ** 2
    for spec in map(rule, rules):
        errors = spec.combine(arrays["narrow"][0], arrays["wide"][0], arrays["z"]) - TRUTH
        loss = 100 * errors**2
        expected = {
            "replicates": 1501,
            "n_mse": loss.mean(),
            "n_mse_plain": loss.mean(),
            "n_mse_se": stats.sem(loss),
            "risk": (loss.mean() - 0.64) / 0.36,
            "bias": errors.mean(),
            "bias_se": stats.sem(errors),
            "empirical_se": errors.std(ddof=1),
            "mean_absolute_error": 10 * np.abs(errors).mean(),
            "median_absolute_error": 10 * np.median(np.abs(errors)),
            "wide_share": spec.weight(arrays["z"]).mean(),
            "wide_share_se": stats.sem(spec.weight(arrays["z"])),
            "difference_se": stats.sem(loss - wide_loss),
            "ratio": loss.mean() / wide_loss.mean(),
        }
        assert rows.loc[spec.name, list(expected)].to_dict() == pytest.approx(expected, rel=1e-9)


def test_pooling_uneven_chunks_equals_one_pass():
    record = make_record(estimands=("first", "second"), **WITH_INTERVALS)
    plan = CellPlan(record.cell, PAPER_RULES, 45_003)

    def summary(*edges):
        problems, pieces = own_problems(record, plan, Path()), itertools.pairwise(edges)
        tallies = (tally_chunk(problems, MEASURES, plan, a, simulate(record, a, b)) for a, b in pieces)
        return summarise(problems, MEASURES, plan, functools.reduce(Tally.merged, tallies), plan.replicates)

    whole, pooled = summary(0, 45_003), summary(0, 1, 8, 1001, 1004, 30_001, 45_003)
    for rows, pooled_rows in ((whole.methods, pooled.methods), (whole.intervals, pooled.intervals)):
        assert [labels for labels, _ in rows] == [labels for labels, _ in pooled_rows]
    # A standard error at its rounding floor is itself rounding.
    names = column_names(MEASURES, of_intervals=False)
    tolerance = np.array([1e-9 if name.endswith("_se") else 1e-12 for name in names])
    for (_, one), (_, other) in zip(whole.methods, pooled.methods, strict=True):
        assert np.allclose(one, other, rtol=1e-9, atol=tolerance, equal_nan=True)
    for (_, one), (_, other) in zip(whole.intervals, pooled.intervals, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-9)


def test_in_the_limit_experiment_every_measure_meets_its_limit(tmp_path):
    records = [make_record(a=a, **WITH_INTERVALS) for a in (-2.0, 0.0, 1.0)]
    made = fill(tmp_path, records, 50_000, [*PAPER_RULES, "bic", "adaptive_soft"])
    gaps = made.summary()[[f"{each.name}_gap" for each in MEASURES if not each.of_intervals]]
    # Reported errors are constant here, unless the rule selects.
    assert gaps.drop(columns="model_se_gap").count().min() >= 21
    np.testing.assert_allclose(made.summary().model_se, made.summary().limit_model_se, rtol=0.002)
    assert gaps.abs().max().max() < 4
    assert made.intervals().filter(like="_gap").abs().max().max() < 4
    rows = made.summary(where={"rule": ["narrow", "wide"]})
    np.testing.assert_allclose(rows.n_mse_at_truth, rows.limit_n_mse)
    np.testing.assert_allclose(rows.risk, [4, 1, 0, 1, 1, 1], atol=1e-10)


def test_intervals_are_the_papers(tmp_path):
    def bootstrap(_, arrays):
        arrays["extras"][0, 2:] = arrays["wide"][0] - 0.1, arrays["wide"][0] + 0.1

    record = make_record(intervals=0.9, extras=["se_narrow", "se_wide", "bootstrap_low", "bootstrap_high"])
    made = fill(tmp_path, [record], 2000, ["narrow", "aic", "eb"], alter=bootstrap, interval_weight=0.25)
    rows = made.intervals().set_index(["rule", "interval"])
    arrays, quantile = simulate(record, 0, 2000), stats.norm.ppf(0.95)
    narrow, wide, z = arrays["narrow"][0], arrays["wide"][0], arrays["z"]
    intervals = {
        ("narrow", "standard"): (narrow, 0.08 * quantile),
        ("aic", "naive"): (np.where(z**2 > 2, wide, narrow), np.where(z**2 > 2, 0.1, 0.08) * quantile),
        ("aic", "wide width"): (np.where(z**2 > 2, wide, narrow), 0.1 * quantile),
        ("eb", "wide width"): ((narrow + z**2 * wide) / (1 + z**2), 0.1 * quantile),
        ("narrow", "basic bootstrap"): (wide, 0.1),
    }
    assert list(rows.index) == list(intervals)
    for key, (centre, reach) in intervals.items():
        misses = np.abs(centre - TRUTH) > reach
        loss = misses + 0.25 * 10 * 2 * reach
        found = rows.loc[key, ["coverage", "length", "interval_risk", "interval_risk_se"]].tolist()
        assert found == pytest.approx([1 - misses.mean(), 20 * np.mean(reach), loss.mean(), stats.sem(loss)])
    assert by_rule(made).coverage["aic"] == rows.coverage["aic", "naive"]


def test_undefined_and_infinite_estimates_are_counted_and_never_dropped(tmp_path):
    def spoil(record, arrays):
        spoiled = np.abs(arrays["z"]) < 0.2
        arrays["wide"][0, spoiled], arrays["wide"][1, spoiled] = np.nan, np.inf
        arrays["status"][spoiled] = 2

    record = make_record(estimands=("undefined", "infinite"))
    made = fill(tmp_path, [record], 2000, ["narrow", "wide", "pretest(m=1)", "eb"], alter=spoil)
    arrays = simulate(record, 0, 2000)
    spoiled = np.abs(arrays["z"]) < 0.2
    for index, (kind, check) in enumerate({"undefined": np.isnan, "infinite": np.isposinf}.items()):
        rows = by_rule(made, where={"estimand": kind})
        assert check(rows.n_mse).tolist() == rows.n_mse_se.isna().tolist() == [False, True, False, True]
        assert rows[f"{kind}_share"]["eb"] == rows.no_maximum_share["eb"] == spoiled.mean()
        assert (
            f"{kind} in {100 * spoiled.mean():.2g}% of replicates; the wide fit had no maximum"
            in rows.note["eb"]
        )
        errors = np.where(spoiled, np.inf, 10 * np.abs(arrays["wide"][index] - TRUTH))
        assert rows.median_absolute_error["wide"] == pytest.approx(np.median(errors))
    assert " undefined [" in made.table()
    assert " inf [" in made.table()


def test_a_declared_infinite_mse_reaches_the_rules_that_use_that_fit(tmp_path):
    record = make_record()
    record.estimands[0] = replace(record.estimands[0], infinite_mse=InfiniteMse(wide="it divides by a slope"))
    rows = by_rule(fill(tmp_path, [record]), "narrow", "wide", "eb")
    assert np.isinf(rows.n_mse).tolist() == [False, True, True]
    assert rows.note.str.contains("it divides by a slope").tolist() == [False, True, True]
    assert np.isfinite(rows.median_absolute_error).all()


def test_where_b_is_zero_there_is_n_mse_but_no_risk(tmp_path):
    rows = fill(tmp_path, [make_record(b=0.0)], rules=["narrow", "eb", "adaptive_soft"]).summary()
    assert rows[["risk", "risk_se", "limit_risk"]].isna().all().all()
    np.testing.assert_allclose(rows.limit_n_mse, 0.64)
    assert (abs(rows.n_mse - 0.64) < 4 * rows.n_mse_se).all()
    assert rows.note.str.startswith("b = 0").all()
    assert not rows.best.any()


def test_a_switch_too_rare_to_be_drawn_is_within_the_standard_error(tmp_path):
    records = [make_record(500, a, tau0=0.0, b=1.0) for a in (0.0, 0.5, 2.0, 4.5, 8.5, 9.0)]
    rows = fill(tmp_path, records, 10_000, ["narrow", "hodges"]).summary()
    assert ((rows.n_mse - rows.limit_n_mse).abs() <= 3.5 * rows.n_mse_se).all()
    assert set(rows.note) == {""}
    narrow = rows[rows.rule == "narrow"]
    np.testing.assert_allclose(narrow.median_absolute_error, narrow.a, atol=1e-12)
    assert set(narrow.empirical_se) == {0}


def test_a_skipped_cell_keeps_its_rows_and_its_reason(tmp_path):
    skipped = replace(
        make_record(a=-3.0, skipped="γ = -0.3 is out of range"), estimands=[EstimandRecord("mu")]
    )
    made = fill(tmp_path, [skipped, make_record()])
    assert made.summary().note.tolist() == ["skipped: γ = -0.3 is out of range"] * 7 + [""] * 7
    assert "[a] skipped: γ = -0.3 is out of range" in made.table()
    assert "partial" not in made.table()


def test_own_estimators_join_the_rules_and_their_exceptions_are_reported(tmp_path):
    def estimate(_, arrays):
        raised = np.arange(2000) < 6
        arrays["extras"][0] = (
            arrays["wide"][0],
            0 * raised,
            np.where(raised, np.nan, 2),
            raised,
            np.full(2000, np.nan),
        )

    names = ["mine.py:good", "mine.py:bad"]
    extras = [f"{kind}[{name}]" for name in names for kind in ("estimator", "raised")]
    record = make_record(estimators=names, extras=[*extras, "nonparametric"])
    made = fill(tmp_path, [record], 2000, ["wide", "nonparametric"], alter=estimate)
    rows = by_rule(made)
    assert rows.n_mse_plain["mine.py:good"] == pytest.approx(rows.n_mse_plain["wide"])
    assert "raised an exception in 6 of 2000 replicates" in rows.note["mine.py:bad"]
    assert rows.note["nonparametric"] == "this estimand has no nonparametric estimate"
    assert rows.loc[names, ["limit_n_mse", "wide_share"]].isna().all().all()
    assert list(by_rule(made, "eb", reference="mine.py:good").index) == ["eb", "mine.py:good"]


def test_rules_that_need_more_than_was_stored_are_refused(tmp_path):
    made = fill(tmp_path, [make_record()])
    for spec in ("nonparametric", "smoothed_aic"):
        with pytest.raises(MisspecError, match=f"{spec} was not simulated"):
            made.summary([spec])
    with pytest.raises(MisspecError, match="this study has no intervals"):
        made.intervals()
    with pytest.raises(MisspecError, match="did you mean 'arctan'"):
        made.summary(["arctn"])


def test_a_users_rule_comes_from_the_folders_copy_unless_the_file_is_here(tmp_path, monkeypatch):
    source = tmp_path / "mine.py"
    source.write_text("def half(z):\n    return z / 2\n")
    key = Store.create(tmp_path / "out").copy_inputs(tmp_path, ["mine.py"])
    fill(tmp_path / "out", [make_record()], rules=["mine.py:half", "linear(c=0.5)"], inputs=key)
    source.write_text("def half(z):\n    return z\n")
    made = results.load(tmp_path / "out")
    study, linear = made.summary().n_mse_plain
    wide = made.summary("wide").n_mse_plain[0]
    assert study == pytest.approx(linear) == made.summary("mine.py:half").n_mse_plain[0]
    monkeypatch.chdir(tmp_path)
    assert made.summary("mine.py:half").n_mse_plain[0] == pytest.approx(wide)
    assert made.summary([lambda z: z / 2, lambda z: z]).n_mse_plain.tolist() == pytest.approx([linear, wide])


def test_a_precision_fixes_the_replicates_for_every_rule(tmp_path):
    made = fill(tmp_path, [make_record()], 50_000, ["eb"], precision=0.006)
    stop = made.summary().replicates[0]
    assert 2000 < stop < 50_000
    assert made.summary().risk_se[0] <= 0.006
    assert made.summary("aic").replicates[0] == stop
    assert "partial" not in made.table()
    earlier = max(bounds[0] for bounds in made.store.row_files(made.summary().cell[0]) if bounds[0] < stop)
    plan = replace(made.manifest.cells[0], replicates=earlier, precision=None)
    assert results.Results(made.store, replace(made.manifest, cells=(plan,))).summary().risk_se[0] > 0.006


@pytest.mark.parametrize("replicates", [1, 2, 7])
def test_a_handful_of_replicates_gives_a_table(tmp_path, replicates):
    made = fill(tmp_path, [make_record(**WITH_INTERVALS)], replicates)
    assert made.summary().n_mse.notna().all()
    assert made.summary().n_mse_se.notna().all() == (replicates > 1)
    assert "efron_morris" in made.table()


def test_estimates_are_the_rules_applied_to_the_stored_rows(tmp_path):
    record = make_record()
    found = fill(tmp_path, [record], 1500).estimates(record.cell, ["eb"])
    rows = pd.read_parquet(tmp_path / "replicates").sort_values("replicate").head(1500)
    np.testing.assert_allclose(found.eb, (rows.narrow + rows.z**2 * rows.wide) / (1 + rows.z**2))
