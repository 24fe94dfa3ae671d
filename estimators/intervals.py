"""Kinds of confidence interval (4H), each written once for studies, their limits, `fit` and `compare`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from statistics import NormalDist

import numpy as np
from scipy.special import chndtrix, ndtr

from .errors import MisspecError
from .limit.calibration import critical_values, has_bounded_bias
from .limit.experiment import on_linear_scale
from .limit.finite_sample import Theory
from .limit.problem import Width
from .numerics.scales import SCALES
from .numerics.typing import Array
from .rules.combination import Combination, Fits, OnHausman, unwrapped
from .rules.rule import Constant, Rule
from .rules.submodels import SubmodelRule
from .specs.calls import parse_call
from .specs.user_code import named_or_given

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
        By default, or where it gives None, they come from applying `ends` to the Gaussian fits of the
        limit experiment.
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
    limit: Callable[[Theory, Combination, float], tuple[float, float] | None] | None = None
    label: str = "{name} {rule}"
    centre: str | None = None

    def needs_with(self, rule: Combination) -> Sequence[str]:
        """The quantities that it reads around this rule."""
        return (*self.needs, *rule.error_needs) if self.ends is _own_width else self.needs

    def in_the_limit(self, problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
        """The limits of the coverage and of √n times the length; NaN if it has none."""
        if not problem.covers(rule):
            return math.nan, math.nan
        known = self.limit(problem, rule, level) if self.limit else None
        return known or self.by_simulation(problem, rule, level)

    def by_simulation(
        self, problem: Theory, rule: Combination, level: float, target: float = 0.0
    ) -> tuple[float, float]:
        """The same from the limit experiment's fits, for covering the true value plus `target`/√n."""
        experiment, rule = problem.experiment, on_linear_scale(rule)

        def ends(fits: Fits) -> Array:
            return np.array(self.ends(rule, fits, level))

        if not (
            problem.covers(rule) and experiment.has(self.needs) and experiment.moves_with_estimates(ends)
        ):
            return math.nan, math.nan
        low, high = math.sqrt(experiment.n) * np.hstack([ends(fits) for fits in experiment.batches(rule)])
        noise = max(experiment.unseen_noise, 1e-300)
        with np.errstate(over="ignore"):
            covered = ndtr((high - target) / noise) - ndtr((low - target) / noise)
        return float(np.mean(covered)), float(np.mean(high - low))


def _is_one_fit(rule: Combination) -> bool:
    return rule.constant in (0, 1)


def _around(centre: Array, reach: Array, scale: str) -> Ends:
    """`reach` is on the estimand's scale."""
    forward, backward, _ = SCALES[scale]
    with np.errstate(all="ignore"):
        middle = forward(centre)
        return backward(middle - reach), backward(middle + reach)


def _on_scale(standard_error: Array, estimate: Array, scale: str) -> Array:
    with np.errstate(all="ignore"):
        return standard_error if scale == "linear" else standard_error * SCALES[scale].slope(estimate)


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _own_width(rule: Combination, fits: Fits, level: float) -> Ends:
    centre = rule.apply(fits)
    error = _on_scale(rule.standard_errors(fits), centre, fits.scale)
    return _around(centre, normal_quantile(level) * error, fits.scale)


def _wide_errors(rule: Combination, fits: Fits, multiple: Array | float) -> Ends:
    return _around(rule.apply(fits), multiple * _on_scale(fits["se_wide"], fits.wide, fits.scale), fits.scale)


def _wide_width(rule: Combination, fits: Fits, level: float) -> Ends:
    return _wide_errors(rule, fits, normal_quantile(level))


def _normal_limit(width: Width) -> Callable[[Theory, Combination, float], tuple[float, float] | None]:
    def limit(problem: Theory, rule: Combination, level: float) -> tuple[float, float] | None:
        if width == "own" and isinstance(rule, SubmodelRule) and rule.selects:
            return None
        return problem.coverage(rule, level, width), problem.interval_length(rule, level, width)

    return limit


def _in_z(rule: Combination) -> Rule | None:
    inner = unwrapped(rule)
    return inner if isinstance(inner, Rule) else None


def calibrated(bound: float = math.inf) -> Interval:
    """The interval whose least limit coverage is its level: a rule's estimate ± c(r̂) wide standard errors.

    Parameters
    ----------
    bound : float, optional
        The largest |a| that is thought possible. Without one it serves the rules in z of bounded bias.
        With one it serves every rule in z, and can be shorter than the wide interval.

    Returns
    -------
    Interval

    Examples
    --------
    >>> calibrated(bound=1).name
    'calibrated(bound=1)'
    """
    if isinstance(bound, bool) or not isinstance(bound, Real) or not (0 <= bound <= 100 or bound == math.inf):
        raise MisspecError(f"calibrated needs a bound between 0 and 100, not {bound!r}")

    def applies(rule: Combination) -> bool:
        in_z = _in_z(rule)
        return bool(in_z) and rule.constant != 1 and (math.isfinite(bound) or has_bounded_bias(in_z))

    def critical(rule: Combination, q: int, level: float, r: Array) -> Array:
        is_on_line = isinstance(rule, OnHausman) or rule.is_linear
        return critical_values(_in_z(rule), 1 if is_on_line else q, level, bound)(r)

    def ends(rule: Combination, fits: Fits, level: float) -> Ends:
        return _wide_errors(rule, fits, critical(rule, fits.q, level, fits["r_hat"]))

    def limit(problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
        r, error = problem.experiment.r, problem.experiment.wide_error
        reach = float(critical(rule, problem.tolerance.q, level, np.array(r))) * error
        return problem.law(rule).within(reach), 2 * reach

    name = "calibrated" if math.isinf(bound) else f"calibrated(bound={bound:g})"
    return Interval(name, ends, applies, ("se_wide", "r_hat"), limit)


def _bootstrap(rule: Combination, fits: Fits, level: float) -> Ends:
    return _around(fits.narrow, fits["bootstrap_reach"], fits.scale)


@lru_cache(maxsize=16)
def _folded_quantiles(level: float) -> tuple[Array, Array]:
    """Some shifts, and how far the quantile of |N(shift, 1)| lies beyond each."""
    shifts = np.linspace(0, 8, 801)
    return shifts, np.sqrt(chndtrix(level, 1, shifts**2)) - shifts


def _bootstrap_limit(problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
    """In resamples, wide less the narrow estimate in hand is normal about the difference in hand."""
    shifts, excesses = _folded_quantiles(level)

    def ends(_: Combination, fits: Fits, __: float) -> Ends:
        shift = abs(fits.wide - fits.narrow) / fits["se_wide"]
        return _around(fits.narrow, (shift + np.interp(shift, shifts, excesses)) * fits["se_wide"], "linear")

    return Interval("bootstrap", ends).by_simulation(problem, rule, level)


def _basic_bootstrap_limit(problem: Theory, rule: Combination, level: float) -> tuple[float, float]:
    # Resampling removes the narrow fit's bias, which makes it the wide one (4G), but keeps its spread.
    length = problem.interval_length(rule, level)
    return problem.law(_WIDE).within(length / 2), length


WIDE_WIDTH = Interval(
    "wide width", _wide_width, lambda rule: not _is_one_fit(rule), limit=_normal_limit("wide"), label="{rule}"
)
CALIBRATED = calibrated()
# A rule's usual interval is the first that applies to it.
INTERVALS = (
    Interval("standard", _own_width, _is_one_fit, limit=_normal_limit("own"), label="{rule}"),
    Interval("naive", _own_width, lambda rule: rule.selects, limit=_normal_limit("own")),
    WIDE_WIDTH,
    CALIBRATED,
    Interval(
        "bootstrap",
        _bootstrap,
        lambda rule: rule.constant == 0,
        needs=("bootstrap_reach",),
        limit=_bootstrap_limit,
        label="{name}",
        centre="narrow",
    ),
    # Folders of format 1 hold its ends.
    Interval(
        "basic bootstrap",
        lambda rule, fits, level: (fits["bootstrap_low"], fits["bootstrap_high"]),
        lambda rule: rule.constant == 0,
        needs=("bootstrap_low", "bootstrap_high"),
        limit=_basic_bootstrap_limit,
        label="{name}",
        centre="narrow",
    ),
)


def find_interval(spec: str | Interval) -> Interval:
    """A kind of interval from its name, a call of `calibrated`, or ``"file.py:name"``."""
    if isinstance(spec, str) and spec.strip().startswith("calibrated("):
        return calibrated(**parse_call(spec).completed(calibrated).arguments)
    return named_or_given(spec, Interval, INTERVALS)


def usual_interval(rule: Combination, preferred: Sequence[Interval] = ()) -> Interval:
    return next(kind for kind in (*preferred, *INTERVALS) if kind.applies(rule))
