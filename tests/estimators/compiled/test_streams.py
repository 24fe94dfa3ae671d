"""The random streams: NumPy's generator, the right laws, and one stream for each replicate."""

import numba
import numpy as np
import pytest
from scipy import stats

from misspec.estimators.compiled.codegen.program import in_lanes
from misspec.estimators.compiled.simd import streams
from misspec.estimators.compiled.simd.lanes import WIDTH, aligned, spread, to_bits
from misspec.estimators.compiled.simd.pointers import advanced, lanes_in

LAWS = {"uniform": stats.uniform(), "exponential": stats.expon(), "normal": stats.norm()}


@numba.njit
def _start(state, key, replicates):
    streams.seed(lanes_in(state), key, to_bits(lanes_in(replicates)[0]))


@numba.njit
def _fill(state, out, law, shape):
    for column in range(out.shape[0]):
        arguments = lanes_in(state), advanced(lanes_in(out), column * out.shape[1]), out.shape[1]
        if law == 0:
            streams.fill_uniform(*arguments)
        elif law == 1:
            streams.fill_exponential(*arguments)
        elif law == 2:
            streams.fill_normal(*arguments)
        else:
            streams.fill_standard_gamma(*arguments, spread(shape))


def started(replicates, key=(11, 12, 13)):
    state = aligned(4, WIDTH)
    _start(state, key, in_lanes(replicates, np.int64))
    return state


def drawn(state, law, n, columns=1):
    """Draws by column, observation and lane. A number in place of a law is a gamma shape."""
    out = aligned(columns, n, WIDTH)
    _fill(state, out, *((list(LAWS).index(law), 1.0) if law in LAWS else (3, float(law))))
    return out


def test_each_lane_is_numpys_sfc64():
    state = started(np.arange(WIDTH))
    words = state.view(np.uint64).copy()
    found = drawn(state, "uniform", 1000)[0]
    for index in range(WIDTH):
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": words[:, index].copy()}}
        np.testing.assert_array_equal(found[:, index], ((generator.random_raw(1000) >> 12) + 0.5) / 2**52)


@pytest.mark.parametrize("law", [*LAWS, 0.05, 0.7, 1, 2.5, 400])
def test_draws_follow_their_law_and_are_independent(law):
    u = LAWS.get(law, stats.gamma(law) if law not in LAWS else None).cdf(
        drawn(started(np.arange(WIDTH)), law, 100_001)[0]
    )
    assert stats.kstest(u.ravel(), "uniform").pvalue > 1e-3
    for first, second in [(u[:-1:2], u[1::2]), (u[1::2], u[2::2]), (u[:, :-1], u[:, 1:])]:
        table = np.histogram2d(first.ravel(), second.ravel(), 12, [[0, 1], [0, 1]])[0]
        assert stats.chisquare(table.ravel()).pvalue > 1e-3


def test_the_first_draws_of_successive_replicates_are_independent():
    first = [drawn(started(np.arange(k, k + WIDTH)), "uniform", 1) for k in range(0, 40_000, WIDTH)]
    table = np.histogram2d(*np.reshape(first, (-1, 2)).T, 10, [[0, 1], [0, 1]])[0]
    assert stats.chisquare(table.ravel()).pvalue > 1e-3


@pytest.mark.parametrize("law", ["normal", 0.5, 1.2])
@pytest.mark.parametrize("n", [1, 7, 200])
def test_a_replicate_does_not_depend_on_those_beside_it(law, n):
    together = drawn(started(np.arange(WIDTH)), law, n, columns=3)
    for replicate in range(WIDTH):
        alone = drawn(started([replicate]), law, n, columns=3)
        np.testing.assert_array_equal(alone[..., 0], together[..., replicate])
