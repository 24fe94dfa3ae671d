"""The functions that kernels call, against NumPy, SciPy and mpmath."""

import functools

import mpmath
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special as scipy_special

from misspec.estimators.compiled.codegen.program import in_lanes
from misspec.estimators.compiled.runtime.jit import inline
from misspec.estimators.compiled.simd import elementary, special
from misspec.estimators.compiled.simd.lanes import WIDTH, spread, to_float32, to_float64
from misspec.estimators.compiled.simd.pointers import lanes_in

TINY, HUGE = np.finfo(float).tiny, np.finfo(float).max
SPECIAL = np.array([0.0, -0.0, 5e-324, TINY / 3, TINY, 1, HUGE, np.inf, np.nan])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])


@functools.cache
def on_arrays(function, single=False):
    wrapped = inline(lambda x: to_float64(function(to_float32(x)))) if single else function

    @numba.njit(error_model="numpy")
    def in_place(values):
        for block in range(values.size // WIDTH):
            lanes_in(values)[block] = wrapped(lanes_in(values)[block])

    def apply(x):
        values = in_lanes(x)
        in_place(values)
        return values[: len(x)]

    return apply


def every_scale(rng, count=200_000):
    """Doubles of both signs with uniform exponents, subnormals among them."""
    return rng.integers(0, 0x7FF << 52, count).view(float) * rng.choice([-1, 1], count)


def assert_within_ulps(found, wanted, ulps):
    finite = np.isfinite(wanted)
    np.testing.assert_array_equal(found[~finite], wanted[~finite])
    below = np.nextafter(abs(wanted[finite]), 0)
    assert np.max(abs(found[finite] - wanted[finite]) / np.spacing(below), initial=0) <= ulps


@pytest.mark.parametrize("name", ["exp", "log", "expm1", "log1p"])
def test_within_4_ulp_of_numpy_over_the_whole_range(name):
    rng = np.random.default_rng(1)
    near = [rng.uniform(low, high, 200_000) for low, high in [(-750, 712), (-2, 2), (0.999, 1.001)]]
    x = rng.permutation(np.concatenate([SPECIAL, every_scale(rng), *near]))
    with np.errstate(all="ignore"):
        assert_within_ulps(on_arrays(getattr(elementary, name))(x), getattr(np, name)(x), 4)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(), min_size=WIDTH, max_size=WIDTH))
def test_a_lane_does_not_depend_on_its_neighbours(values):
    log = on_arrays(elementary.log)
    np.testing.assert_array_equal(log(np.array(values)), [log(np.array([value]))[0] for value in values])


@pytest.mark.parametrize(("name", "low", "high"), [("exp", -80, 80), ("expm1", -3, 3), ("log", 1e-9, 50)])
def test_single_precision_gives_five_digits(name, low, high):
    x = np.random.default_rng(2).uniform(low, high, 50_000).astype(np.float32).astype(float)
    found = on_arrays(getattr(elementary, name), single=True)(x)
    np.testing.assert_allclose(found, getattr(np, name)(x), rtol=1e-5)


def test_single_precision_gives_nan_out_of_its_range():
    assert np.isnan(on_arrays(elementary.exp, single=True)(np.array([100, np.nan, np.inf]))).all()
    assert not on_arrays(elementary.exp, single=True)(np.array([-100, -np.inf])).any()
    assert np.isnan(on_arrays(elementary.log, single=True)(np.array([0, -1, 1e-40, 1e40, np.nan]))).all()


def test_a_running_product_outlasts_overflow_and_is_spoilt_by_a_bad_factor():
    @inline
    def log_of_power(x):
        product = spread(1.0), spread(0.0)
        for _ in range(1000):
            product = elementary.times(product, x)
        return elementary.log(product[0]) + elementary.LOG_2 * product[1]

    x = np.array([1e-300, 0.3, 1.0, 7.0, 1e300])
    np.testing.assert_allclose(on_arrays(log_of_power)(x), 1000 * np.log(x), rtol=1e-14)
    assert np.isnan(on_arrays(log_of_power)(np.array([0, -1, np.inf, np.nan]))).all()


def test_sine():
    x = np.random.default_rng(3).uniform(-9, 9, 500)
    wanted = [float(mpmath.sinpi(value)) for value in x]
    np.testing.assert_allclose(on_arrays(elementary.sin_pi)(x), wanted, rtol=1e-15)


def test_the_normal_distribution_function_and_its_inverse():
    z = np.concatenate([-np.geomspace(1e-3, 1e4, 2000), np.linspace(0, 37, 2000)])
    log_p = scipy_special.log_ndtr(z)
    np.testing.assert_allclose(on_arrays(special.log_ndtr)(z), log_p, rtol=1e-12)
    np.testing.assert_allclose(on_arrays(special.ndtri_exp)(log_p), z, rtol=1e-12, atol=1e-13)
    hazard = np.sqrt(2 / np.pi) / scipy_special.erfcx(-z / np.sqrt(2))
    np.testing.assert_allclose(on_arrays(special.reversed_hazard)(z), hazard, rtol=1e-12)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_the_remainder_of_stirlings_formula(order):
    def remainder(t):
        return mpmath.loggamma(1 / t) + (1 / t - 0.5) * mpmath.log(t) + 1 / t - mpmath.log(2 * mpmath.pi) / 2

    t = np.array([1e-12, 1e-4, 0.09, 0.11, 0.5, 1, 8, 1e4])
    with mpmath.workdps(80):
        wanted = [float(mpmath.diff(remainder, mpmath.mpf(value), order)) for value in t]
    found = on_arrays(inline(lambda t: special.stirling(order, t)))(t)
    np.testing.assert_allclose(found, wanted, rtol=1e-9)
