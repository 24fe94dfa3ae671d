"""The critical value c at which a rule's estimate ± c·se_wide has a given least coverage in the limit."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from ..numerics.typing import Array
from ..rules.custom import Function
from ..rules.rule import Rule
from . import outcomes

_FAR = 1e4  # an a at which a bounded bias has reached its end
_BINS_PER_UNIT = 100
_MOST_BINS = 2000
_ANGLES = np.linspace(0, math.acos(0.004), 41)  # r = sin(angle), which c is smoother in than r


@lru_cache(maxsize=256)
def has_bounded_bias(rule: Rule) -> bool:
    z = np.array([_FAR, -_FAR])
    return bool((abs(100 * z - rule.estimate(100 * z)) <= 2 * abs(z - rule.estimate(z)) + 1).all())


@lru_cache(maxsize=256)
def critical_values(rule: Rule, q: int, level: float, bound: float) -> Callable[[Array], Array]:
    """c as a function of r, for all |a| up to `bound`."""
    z = np.geomspace(0.1, _FAR, 400)
    count = 64 if q == 1 else 32
    if math.isinf(bound):
        reach = max(3.0, float(abs(z - rule.estimate(z)).max()), float(abs(z + rule.estimate(-z)).max()))
        grid = np.minimum(reach * np.tan(np.linspace(0, math.pi / 2, count)), _FAR)
    else:
        grid = np.linspace(0, bound, count)
    is_odd = q > 1 or np.array_equal(rule.weight(z), rule.weight(-z))
    lines = np.array([grid] if is_odd else [grid, -grid])
    laws = _error_laws(rule, q, lines)
    values, coverages = _solved(laws, level)
    if rule.selects or isinstance(rule.curve, Function):
        # After a jump the dip is too sharp for a parabola when r is near 1, so look again where it is.
        places = coverages[..., np.sin(_ANGLES) > 0.85].argmin(axis=1)
        ends = [
            line[[max(at.min() - 1, 0), min(at.max() + 1, count - 1)]]
            for line, at in zip(lines, places, strict=True)
        ]
        closer = _error_laws(rule, q, np.array([np.linspace(pair[0], pair[1], count) for pair in ends]))
        values = np.where(np.sin(_ANGLES) > 0.85, _solved(closer, level)[0], values)
    return partial(_between, values)


def _between(values: Array, r: Array) -> Array:
    """On the parabola through the three nearest of the `_ANGLES`."""
    position = np.minimum(np.arcsin(r) / _ANGLES[1], len(values) - 1)
    k = np.clip(np.rint(np.nan_to_num(position)).astype(int), 1, len(values) - 2)
    before, middle, after, t = values[k - 1], values[k], values[k + 1], position - k
    return middle + t * (after - before) / 2 + t**2 * (before + after - 2 * middle) / 2


def _solved(laws: tuple[Array, Array], level: float) -> tuple[Array, Array]:
    """c for each r, and the coverages that it gives by line, a and r."""
    sizes, chances = laws
    seen, unseen = np.outer(sizes, np.sin(_ANGLES)), np.cos(_ANGLES)

    def coverages(c: Array) -> Array:
        return chances @ (ndtr((c - seen) / unseen) - ndtr((-c - seen) / unseen))

    low, high = np.zeros(len(_ANGLES)), seen[-1] + 2 * ndtri((1 + level) / 2) * unseen
    while (high - low).max() > 4e-3:
        is_short = _least(coverages(middle := (low + high) / 2)) < level
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    below, above = _least(coverages(low)), _least(at_high := coverages(high))
    return low + (high - low) * np.clip((level - below) / np.maximum(above - below, 1e-300), 0, 1), at_high


def _error_laws(rule: Rule, q: int, lines: Array) -> tuple[Array, Array]:
    """Sizes of the error, and their chances at each a of each line of search."""

    def law(a: float) -> outcomes.Outcomes:
        if q == 1:
            return outcomes.on_line_in_cells(rule.curve, a, 1, False)
        # A departure across the estimand's direction adds no bias and only raises z.
        return outcomes.in_space(rule.curve, a, 0, q, False)

    laws = [[law(a) for a in line] for line in lines]
    largest = max(abs(each.errors[each.probabilities > 1e-9]).max() for line in laws for each in line)
    sizes = np.linspace(0, largest + 1e-9, min(math.ceil(largest * _BINS_PER_UNIT) + 2, _MOST_BINS))
    return sizes, np.array([[_binned(each, sizes) for each in line] for line in laws])


def _binned(law: outcomes.Outcomes, sizes: Array) -> Array:
    """Each chance is shared between the two nearest sizes, which keeps the mean."""
    position = np.minimum(abs(law.errors) / sizes[1], len(sizes) - 1.000001)
    lower, beyond = position.astype(int), position % 1
    shares = ((lower, 1 - beyond), (lower + 1, beyond))
    return np.sum([np.bincount(at, law.probabilities * part, len(sizes)) for at, part in shares], axis=0)


def _least(coverages: Array) -> Array:
    """The minimum over the lines and along them, with a parabola through each dip."""
    before, middle, after = coverages[:, :-2], coverages[:, 1:-1], coverages[:, 2:]
    is_dip = (middle <= before) & (middle <= after)
    depth = (after - before) ** 2 / (8 * np.maximum(before + after - 2 * middle, 1e-12))
    return np.minimum(coverages.min(axis=(0, 1)), np.where(is_dip, middle - depth, 1).min(axis=(0, 1)))
