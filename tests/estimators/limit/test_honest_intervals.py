"""Intervals whose least limit coverage is their level."""

import math

import numpy as np
import pytest

from misspec.estimators import Limit, Tolerance, calibrated, rule
from misspec.estimators.intervals import find_interval


def in_the_limit(kind, spec, r, a, q=1):
    """With τ = 1. With several departures, a is a vector whose first part the estimand sees."""
    gradient = [math.sqrt(1 - r**2), r, *[0] * (q - 1)]
    return kind.in_the_limit(
        Limit(Tolerance(np.eye(1 + q), q), gradient, a),
        rule(spec, q=q) if isinstance(spec, str) else spec,
        0.9,
    )


@pytest.mark.parametrize(
    ("r", "eb", "aic"), [(0.524, 1.7016, 1.7858), (0.8, 1.7816, 1.9917), (0.95, 1.8547, 2.2681)]
)
def test_critical_values(r, eb, aic):
    """The values are by quadrature and a search over a."""
    lengths = [in_the_limit(calibrated(), spec, r, 0)[1] for spec in ("eb", "aic")]
    assert lengths == pytest.approx([2 * eb, 2 * aic], abs=1e-3)


@pytest.mark.parametrize("r", [0.3, 0.8, 0.99])
@pytest.mark.parametrize("spec", ["eb", "aic", "efron_morris", "arctan", "wals", "pretest(m=3)"])
def test_calibrated_holds_its_level_and_no_more(spec, r):
    made = rule(spec)

    def coverage(a):
        return in_the_limit(calibrated(), made, r, a)[0]

    lowest = min([*np.arange(0, 6, 0.2), 10, 30, 900], key=coverage)
    least = min(map(coverage, lowest + np.linspace(-0.2, 0.2, 21)))
    assert 0.9 - 1e-4 <= least <= 0.901


def test_calibrated_holds_with_several_departures():
    made, grid = rule("eb", q=3), [[a, across, 0] for a in np.arange(0, 6, 0.25) for across in (0, 0.5, 3)]
    assert 0.9 - 3e-4 <= min(in_the_limit(calibrated(), made, 0.9, a, q=3)[0] for a in grid) <= 0.902


def test_a_bound_serves_the_narrow_estimate_and_can_shorten_the_interval():
    kind = find_interval("calibrated(bound=0.5)")
    assert not any(calibrated().applies(rule(spec)) for spec in ("narrow", "minimax(m=1)", "linear(c=0.9)"))
    coverage, length = in_the_limit(kind, "narrow", 0.8, 0.5)
    assert coverage == pytest.approx(0.9, abs=1e-4)
    assert length < 2 * 1.645


@pytest.mark.parametrize("r", [0.3, 0.8, 0.99])
def test_bootstrap_holds_its_level(r):
    least = min(in_the_limit(find_interval("bootstrap"), "narrow", r, a)[0] for a in range(13))
    assert least >= 0.9 - 1e-4
