"""Kinds of confidence interval (4H), each written once for studies, their limits, `fit` and `compare`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import ndtr

from .limit.finite_sample import Theory
from .limit.problem import Width
from .numerics.typing import Array
from .rules.combination import Combination, Fits
from .rules.rule import Constant, Rule

_WIDE = Rule("wide", Constant(1))

Ends = tuple[Array, Array]


@dataclass(frozen=True)
class Interval:
    """A kind of confidence interval around a rule's estimate.

    Parameters
    ----------
    name : str
    ends : callable
        ``ends(rule, fits, level)`` gives the lower and the upper end in each sample.
    applies : callable, optional
        Whether it serves a rule. By default it serves all.
    needs : tuple of str, optional
        The quantities that `ends` reads from the fits.
    limit : callable, optional
        ``limit(problem, rule, level)`` gives the limits of its coverage and of √n times its length.
        By default they come from applying `ends` to the Gaussian fits of the limit experiment.
    label : str, optional
        Its heading in tables, in which ``{rule}`` and ``{name}`` are filled in.
    centre : str, optional
        The one rule that it belongs to, whichever rules are being compared.

    Examples
    --------
    >>> def two_errors(rule, fits, level):
    ...     return rule.apply(fits) - 2 * fits["se_wide"], rule.apply(fits) + 2 * fits["se_wide"]
    >>> rough = Interval("rough", two_errors)
    """

    name: str
    ends: Callable[[Combination, Fits, float], Ends]
    applies: Callable[[Combination], bool] = lambda rule: True
    needs: Sequence[str] = ("se_narrow", "se_wide")
    limit: Callable[[Theory, Combination, float], tuple[float, float]] | None = None
    label: str = "{name} {rule}"
    centre: str | None = None

    def in_the_limit(self, problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
        """The limits of the coverage and of √n times the length; NaN if it has none."""
        if not problem.covers(rule):
            return math.nan, math.nan
        if self.limit:
            return self.limit(problem, rule, level)
        experiment = problem.experiment

        def ends(fits: Fits) -> Array:
            return np.array(self.ends(rule, fits, level))

        if not all(map(experiment.has, self.needs)) or not experiment.moves_with_estimates(ends):
            return math.nan, math.nan
        low, high = math.sqrt(experiment.n) * np.hstack([ends(fits) for fits in experiment.batches()])
        noise = max(experiment.unseen_noise, 1e-300)
        return float(np.mean(ndtr(high / noise) - ndtr(low / noise))), float(np.mean(high - low))


def _is_one_fit(rule: Combination) -> bool:
    return rule.constant in (0, 1)


def _around(rule: Combination, fits: Fits, level: float, standard_error: Array) -> Ends:
    centre, reach = rule.apply(fits), NormalDist().inv_cdf((1 + level) / 2) * standard_error
    return centre - reach, centre + reach


def _own_width(rule: Combination, fits: Fits, level: float) -> Ends:
    return _around(
        rule, fits, level, np.where(rule.wide_weights(fits) == 0, fits["se_narrow"], fits["se_wide"])
    )


def _wide_width(rule: Combination, fits: Fits, level: float) -> Ends:
    return _around(rule, fits, level, fits["se_wide"])


def _normal_limit(width: Width) -> Callable[[Theory, Combination, float], tuple[float, float]]:
    return lambda problem, rule, level: (
        problem.coverage(rule, level, width),
        problem.interval_length(rule, level, width),
    )


def _bootstrap_limit(problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
    # Resampling removes the narrow fit's bias, which makes it the wide one (4G), but keeps its spread.
    length = problem.interval_length(rule, level)
    return problem.law(_WIDE).within(length / 2), length


# A rule's usual interval is the first that applies to it.
INTERVALS = (
    Interval("standard", _own_width, _is_one_fit, limit=_normal_limit("own"), label="{rule}"),
    Interval(
        "wide width",
        _wide_width,
        lambda rule: not _is_one_fit(rule),
        limit=_normal_limit("wide"),
        label="{rule}",
    ),
    Interval("naive", _own_width, lambda rule: rule.selects, limit=_normal_limit("own")),
    Interval(
        "bootstrap",
        lambda rule, fits, level: (fits["bootstrap_low"], fits["bootstrap_high"]),
        lambda rule: rule.constant == 0,
        needs=("bootstrap_low", "bootstrap_high"),
        limit=_bootstrap_limit,
        label="{name}",
        centre="narrow",
    ),
)


def usual_interval(rule: Combination, preferred: Sequence[Interval] = ()) -> Interval:
    return next(kind for kind in (*preferred, *INTERVALS) if kind.applies(rule))
