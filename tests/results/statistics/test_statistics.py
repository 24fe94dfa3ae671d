import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from misspec.results.statistics.block import Block
from misspec.results.statistics.controls import Foresight
from misspec.results.statistics.estimates import location_measures, percent, squared_errors
from misspec.results.statistics.exact import added, exactly
from misspec.results.statistics.order import Middles, UpperTails, middles_and_tails
from misspec.results.statistics.tails import pareto_shape


def sums_of(errors, controls=0, start=0):
    errors = np.atleast_2d(errors)
    block = Block(*errors.shape)
    block.narrow[:] = block.wide[:] = 0
    block.controls[:], block.methods[:] = controls, errors
    return block.sums(np.zeros(len(errors), bool), 0, 1, start)


def pooled(parts):
    middles, tails = zip(*map(middles_and_tails, parts), strict=True)
    return functools.reduce(Middles.merged, middles), functools.reduce(UpperTails.merged, tails)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 3000), min_size=1, max_size=25), st.integers(0, 2**32))
def test_pooled_medians_and_tails_are_exact(sizes, seed):
    generator, count = np.random.default_rng(seed), sum(sizes)
    smooth = np.abs(generator.standard_cauchy(count))
    with_atom = np.where(generator.random(count) < 0.5, 1.0, smooth)
    values = np.array([smooth, with_atom, np.where(smooth > 1, np.inf, smooth), np.zeros(count)])
    parts = np.split(values, np.cumsum(sizes)[:-1], axis=1)
    middles, tails = pooled(part.copy() for part in parts)
    np.testing.assert_array_equal(middles.median()[0], np.median(values, axis=1))
    for row in range(len(values)):
        tail = tails.tail(row)
        np.testing.assert_array_equal(tail, np.sort(values[row])[-len(tail) :])


def test_kept_values_grow_as_the_root_of_the_count():
    middles, tails = pooled(np.ones((1, 5000)) for _ in range(200))
    assert middles.middle.size + tails.top.size < 15 * 1000


@pytest.mark.parametrize("seed", range(5))
def test_parts_cut_to_their_share_still_give_the_exact_tail_of_every_longer_run(seed):
    generator = np.random.default_rng(seed)
    values, total = np.abs(generator.standard_cauchy((1, 3_000_000))), None
    for start, stop in itertools.pairwise([0, *np.sort(generator.integers(1, 3_000_000, 60))]):
        part = UpperTails.of(values[:, start:stop].copy()).among(stop)
        total = total.merged(part) if total else part
    assert part.top.size < 1000
    np.testing.assert_array_equal(total.tail(0), np.sort(values[0, :stop])[-3001:])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 2**32))
def test_exact_sums_are_correctly_rounded_in_any_order_and_grouping(seed):
    generator = np.random.default_rng(seed)
    terms = generator.normal(size=(200, 3)) * 10.0 ** generator.integers(-4, 5, (200, 3))
    groups = np.array_split(generator.permutation(terms), generator.integers(1, 30))
    total = functools.reduce(added, (functools.reduce(added, map(exactly, group)) for group in groups))
    assert total[0].tolist() == [math.fsum(column) for column in terms.T]


def test_an_exact_sum_stays_infinite():
    assert added(exactly(np.array([np.inf])), exactly(np.ones(1))).tolist() == [[np.inf], [0]]


def test_controls_are_least_squares_on_the_other_parity():
    generator = np.random.default_rng(2)
    controls = generator.normal(size=(5, 1001))
    errors = 3 + controls[:2] + 0.2 * generator.normal(size=(2, 1001))
    residuals = np.empty_like(errors)
    for own, other in itertools.permutations((slice(0, None, 2), slice(1, None, 2))):
        design = np.column_stack([np.ones(1001), *controls])[other]
        slopes = np.linalg.lstsq(design, errors[:, other].T ** 2)[0][1:]
        residuals[:, own] = errors[:, own] ** 2 - slopes.T @ controls[:, own]
    parts = (sums_of(errors[:, a:b], controls[:, a:b], a) for a, b in ((0, 333), (333, 334), (334, 1001)))
    found = squared_errors(functools.reduce(lambda a, b: a.merged(b), parts), controls=True)
    np.testing.assert_allclose(found.means, residuals.mean(axis=1), rtol=1e-11)
    np.testing.assert_allclose(found.covariance, np.cov(residuals) / 1001, rtol=1e-8)
    np.testing.assert_allclose(found.plain_errors, stats.sem(errors**2, axis=1), rtol=1e-9)


def test_degenerate_controls_are_dropped_and_exact_ones_leave_a_rounding_floor():
    u = np.random.default_rng(3).normal(size=2000)
    sums = sums_of(u, np.array([0 * u, u, 2 * u, u**2 - 1, 1e-17 * u**3]))
    assert not squared_errors(sums, controls=True).controlled[0]  # it might have a branch that was not drawn
    linear = Foresight.none(1)._replace(can_be_exact=np.ones(1, bool))
    found = squared_errors(sums, controls=True, foresight=linear)
    assert 0 < found.errors[0] < 1e-7
    assert abs(found.means[0] - 1) < found.errors[0]
    for useless in (0, np.nan, np.inf):
        found = squared_errors(sums_of(u, useless), controls=True)
        assert found.means[0] == pytest.approx(np.mean(u**2))
        assert not found.controlled[0]


def test_standard_errors_match_the_spread_over_studies_of_skewed_estimates():
    studies = np.random.default_rng(4).gamma(3, size=(1000, 2, 1000)) - 2
    studies[:, 1] = (studies[:, 0] + studies[:, 1]) / 2
    rows = []
    for errors in studies:
        sums = sums_of(errors)
        squared = squared_errors(sums, controls=False)
        rows.append(location_measures(sums, squared) | squared.against(1))
    for name in (
        "bias",
        "empirical_se",
        "mean_absolute_error",
        "median_absolute_error",
        "difference",
        "ratio",
    ):
        spread = np.std([row[name][0] for row in rows])
        stated = np.sqrt(np.nanmean([row[f"{name}_se"][0] ** 2 for row in rows]))
        assert abs(stated / spread - 1) < 3.5 / np.sqrt(2 * 1000), name


@pytest.mark.parametrize("shape", [-0.3, 0.2, 0.9])
def test_the_pareto_shape_agrees_with_maximum_likelihood(shape):
    excesses = np.sort(stats.genpareto.rvs(shape, size=2000, random_state=5))
    assert pareto_shape(excesses) == pytest.approx(stats.genpareto.fit(excesses, floc=0)[0], abs=0.01)


@pytest.mark.parametrize("count", [20, 100, 500, 2000, 20_000])
def test_normal_errors_are_hardly_ever_called_heavy(count):
    errors = np.random.default_rng(6).normal(size=(200, count))
    flagged = sum(squared_errors(sums_of(row), controls=False).tail_shapes[0] > 0 for row in errors)
    assert flagged <= 2


def test_errors_that_pile_up_at_a_bound_are_not_called_heavy():
    z = np.random.default_rng(10).normal(1.5, 1, size=(300, 1000))
    for estimates in (np.sign(z) * np.maximum(abs(z) - 0.5, 0), z**3 / (1 + z**2)):
        flagged = sum(
            squared_errors(sums_of(row - 1.5), controls=False).tail_shapes[0] > 0 for row in estimates
        )
        assert flagged <= 1


def test_errors_without_a_fourth_moment_lose_their_standard_error_and_their_controls():
    generator = np.random.default_rng(7)
    flagged = 0
    for _ in range(100):
        normal = generator.normal(size=2000)
        errors = np.array([normal / np.sqrt(generator.exponential(size=2000)), normal])
        controls = np.array([normal, 0 * normal, normal**2 - 1, 0 * normal, 0 * normal])
        linear = Foresight.none(2)._replace(can_be_exact=np.ones(2, bool))
        found = squared_errors(sums_of(errors, controls), controls=True, foresight=linear)
        assert found.controlled[1]
        if found.tail_shapes[0]:
            flagged += 1
            assert np.isnan([found.errors[0], found.against(1)["difference_se"][0]]).all()
            assert found.means[0] == pytest.approx(np.mean(errors[0] ** 2))
    assert flagged >= 97


def test_one_wild_replicate_is_a_heavy_tail():
    errors = np.random.default_rng(8).uniform(size=5000)
    errors[17] = 100
    assert squared_errors(sums_of(errors), controls=False).tail_shapes[0] > 0.5


def test_the_best_is_marked_only_beyond_paired_error():
    noise, other = np.random.default_rng(9).normal(size=(2, 2000))
    other *= np.sqrt(np.mean(noise**2) / np.mean(other**2))
    assert squared_errors(sums_of([1.001 * noise, noise]), controls=False).best().tolist() == [False, True]
    assert not squared_errors(sums_of([1.001 * other, noise]), controls=False).best().any()
    assert not squared_errors(sums_of([noise, noise, 2 * noise]), controls=False).best().any()


def test_a_share_is_never_rounded_to_none_or_all():
    assert [percent(share) for share in (2e-7, 0.191, 0.99996, 1)] == ["0.00002%", "19%", "99.996%", "100%"]
