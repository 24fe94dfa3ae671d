import numpy as np
import pandas as pd
import pytest
from support.limit_experiment import TRUTH, fill, make_grid, make_record

from misspec import results
from misspec.estimators.errors import MisspecError
from misspec.results.statistics.roots import first_root


@pytest.mark.parametrize("grid", [(-2.0, 0.0, 2.0), (-1.0, -0.3, 0.4, 1.0), tuple(np.arange(-12, 13) / 4)])
def test_controls_recover_the_radius_to_rounding_on_any_grid(tmp_path, grid):
    rows = fill(tmp_path, make_grid([50], grid), 1000).radius()
    np.testing.assert_allclose(rows[["radius", "limit_radius"]].T, [[-1, 1]] * 2, atol=1e-9)
    assert (rows.radius_se < 1e-6).all()
    assert set(rows.note) == {""}


def test_the_radius_follows_the_data_and_not_the_limit(tmp_path):
    def shift(record, arrays):
        arrays["narrow"] -= 0.6 * 0.25 / record.n**0.5

    rows = fill(tmp_path, make_grid([50], np.arange(-10, 11) / 5), 1000, alter=shift).radius()
    np.testing.assert_allclose(rows.radius, [-0.75, 1.25], atol=1e-3)


def test_a_risk_that_soars_beyond_the_crossing_does_not_drag_it(tmp_path):
    def bias(a):
        return np.expm1(3 * a) / np.expm1(3 * 0.75)

    def soar(record, arrays):
        arrays["narrow"] += 0.6 * (bias(record.a) - record.a) / record.n**0.5

    rows = fill(tmp_path, make_grid([50], np.arange(5) / 2), 1000, alter=soar).radius()
    by_a_straight_line = np.interp(0, bias(np.array([0.5, 1])) ** 2 - 1, [0.5, 1])
    assert abs(rows.radius.iloc[-1] - 0.75) < abs(by_a_straight_line - 0.75) / 2
    assert "the grid is coarse" in rows.note.iloc[-1]


def test_a_rule_with_no_error_at_all_can_be_the_reference(tmp_path):
    rows = fill(tmp_path, make_grid([50], tau0=0.0), 1000).radius(["wide", "narrow"])
    np.testing.assert_allclose(rows.radius, [-1, 1], atol=1e-9)


def test_any_two_rules_cross_where_their_limits_do(tmp_path):
    rows = fill(tmp_path, make_grid([50]), 20_000).radius(["eb", "wide"])
    np.testing.assert_allclose(rows.limit_radius, [-1.4494, 1.4494], atol=1e-4)
    assert ((rows.radius - rows.limit_radius).abs() < 3.5 * rows.radius_se).all()


@pytest.mark.parametrize("step", [0.05, 0.25, 0.6])
def test_root_intervals_cover_on_fine_and_coarse_grids(step):
    x, generator = np.arange(0, 2.5, step), np.random.default_rng(1)
    errors = np.full(len(x), 0.1)
    roots = [
        first_root(x, x**2 - 0.2 * x - 1.2 + generator.normal(0, errors), errors, lambda a: a**2 - 1)
        for _ in range(600)
    ]
    covered = np.mean([abs(root.place - 1.2) < 1.96 * root.error for root in roots])
    assert abs(covered - 0.95) < 3 * np.sqrt(0.95 * 0.05 / 600)


def test_without_a_crossing_there_is_a_reason_and_no_number(tmp_path):
    def spoil(record, arrays):
        arrays["wide"][:, 0] = np.nan if record.n == 30 and record.a > 1 else TRUTH

    records = [*make_grid([10], (0.0, 0.5)), *make_grid([20], (2.0, 3.0)), *make_grid([30], (0.0, 0.5, 2.0))]
    rows = fill(tmp_path / "a", records, alter=spoil).radius()
    assert rows.radius.isna().all()
    assert rows.note.str.contains("does not bracket").all()
    assert "missing in 1 of 2 cells on this side" in rows.note.iloc[-1]
    positive = rows.query("side == 'positive'").note.tolist()
    assert "narrow is better" in positive[0]
    assert "wide is better" in positive[1]
    tied = fill(tmp_path / "b", make_grid([10], b=0.0)).radius()
    assert tied.note.str.contains("do not differ").all()
    assert tied.limit_radius.isna().all()


def test_a_saved_summary_gives_the_radius_that_the_chunks_give(tmp_path):
    made = fill(tmp_path, make_grid([50]), 1000, controls=False)
    pairs = (None, ["eb", "wide"], ["aic", "wide"], ["wide", "eb"])
    from_chunks = [made.radius(pair) for pair in pairs]
    made.save()
    for pair, expected in zip(pairs, from_chunks, strict=True):
        pd.testing.assert_frame_equal(results.load(tmp_path).radius(pair), expected)


def test_settings_are_not_mixed(tmp_path):
    records = [
        *make_grid([50]),
        *make_grid([50], theta={"rate": 2.0}),
        make_record(50, 0.5, estimands=("mu", "nu")),
    ]
    rows = fill(tmp_path, records, 1000).radius(where={"estimand": "mu"})
    assert rows.theta.tolist() == ["rate=1", "rate=1", "rate=2", "rate=2"]


def test_a_radius_needs_two_different_rules(tmp_path):
    made = fill(tmp_path, make_grid([50]), 100)
    for rules in (["eb"], ["pretest(m=1)", "pretest(m=1.0)"]):
        with pytest.raises(MisspecError, match="a radius compares two"):
            made.radius(rules)
