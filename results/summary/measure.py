"""What a performance measure is: its sums over replicates, its estimate from them, and its limit."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...estimators.limit.finite_sample import FiniteSample, Theory
from ...estimators.rules.catalogue import RuleLike
from ...estimators.rules.combination import Combination, Fits
from ...scenarios.record import CellRecord
from ..statistics.estimates import Columns, SquaredErrors, location_measures, mean_and_error
from ..statistics.sums import ErrorSums
from ..storage.manifest import CellPlan
from .methods import Unbiased
from .note import Topic
from .problem import Problem

Estimate = tuple[np.ndarray, np.ndarray]  # each row's value and standard error


@dataclass(frozen=True)
class Replicates:
    """One method's results in some replicates. Only a measure of intervals has `low` and `high`.

    `others` and `mean` are there for a measure that says it `reads` them.
    """

    fits: Fits
    rule: Combination
    true_value: float
    plan: CellPlan
    record: CellRecord
    low: np.ndarray = field(default_factory=lambda: np.empty(0))
    high: np.ndarray = field(default_factory=lambda: np.empty(0))
    others: "Sequence[Replicates]" = ()
    mean: float = math.nan

    @cached_property
    def estimates(self) -> np.ndarray:
        return self.rule.apply(self.fits)

    @cached_property
    def errors(self) -> np.ndarray:
        """√n(μ* − μ)."""
        return math.sqrt(self.fits.n) * (self.estimates - self.true_value)

    @cached_property
    def covers(self) -> np.ndarray:
        """An interval that is undefined does not."""
        return (self.low <= self.true_value) & (self.true_value <= self.high)

    @cached_property
    def length(self) -> np.ndarray:
        """On the √n scale."""
        return math.sqrt(self.fits.n) * (self.high - self.low)


@dataclass(frozen=True)
class Predictions:
    """What a measure's limit is made from or, given `finite`, its finite-n prediction.

    Methods are set against the one at the place `reference`.
    """

    problem: Problem
    plan: CellPlan
    reference: int | None = None
    finite: FiniteSample | None = None
    of_cell: "Sequence[Predictions]" = ()  # those of all its estimands
    _known: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def for_cell(
        cls,
        problems: Sequence[Problem],
        plan: CellPlan,
        reference: RuleLike,
        finite: Sequence[FiniteSample | None] = (),
    ) -> "list[Predictions]":
        pairs = zip(problems, finite or [None] * len(problems), strict=True)
        each = [cls(problem, plan, problem.place_of(reference), theory) for problem, theory in pairs]
        return [replace(one, of_cell=each) for one in each]

    def of_methods(self, function: Callable[[Theory, Combination], float]) -> np.ndarray:
        """`function` for each method that has a limit law, and else NaN."""
        pairs = zip(self._theories, self.problem.methods, strict=True)
        return np.array(
            [function(each, m.rule) if isinstance(each, Theory) else math.nan for each, m in pairs]
        )

    def __getitem__(self, name: str) -> np.ndarray:
        """For each method, what the method `name` of a `Limit` gives."""
        if name not in self._known:
            others = [
                math.nan if each is None or isinstance(each, Theory) else each[name]
                for each in self._theories
            ]
            of_rules = self.of_methods(lambda limit, rule: getattr(limit, name)(rule))
            self._known[name] = np.where(np.isnan(others), of_rules, others)
        return self._known[name]

    @cached_property
    def of_intervals(self) -> np.ndarray:
        """Each interval's coverage, and then each one's length."""
        limit, level = self.finite or self.problem.limit, self.problem.record.intervals
        return np.transpose(
            [
                kind.in_the_limit(limit, method.rule, level) if limit and level else (math.nan, math.nan)
                for method, kind in self.problem.intervals
            ]
        )

    @property
    def reference_n_mse(self) -> float:
        return math.nan if self.reference is None else self["n_mse"][self.reference]

    @cached_property
    def _theories(self) -> list[Theory | Unbiased | None]:
        return [
            method.theory(self.finite or self.problem.limit, self.problem.estimand)
            for method in self.problem.methods
        ]


@dataclass(frozen=True)
class Totals:
    """What a measure is estimated from: the sums that every summary keeps, and those of its own terms."""

    theory: Predictions
    errors: ErrorSums
    squared: SquaredErrors
    terms: dict[str, np.ndarray]  # by the measure's name: (row, term)

    @property
    def count(self) -> int:
        return self.errors.count

    @cached_property
    def columns(self) -> Columns:
        return location_measures(self.errors, self.squared) | self.squared.against(self.theory.reference)


@dataclass(frozen=True)
class Measure:
    """A performance measure: a column of the summary, with its standard error and its limit.

    `Measure.mean_of` makes one that is the mean of something in each replicate.

    Parameters
    ----------
    name, title : str
        Its column, and the heading of its tables.
    estimate : callable
        From the `Totals` of a cell to each row's value and standard error.
    limit : callable, optional
        From the `Predictions` of a cell to each row's limit.
    terms : callable, optional
        From one method's `Replicates` to the arrays whose sums it needs, beyond those of the errors.
    of_intervals : bool
        Whether its rows are intervals, and not methods.
    is_paired : bool
        Whether it sets each method against the reference.
    ranks : bool
        Whether it orders methods as n·MSE does, so that tables mark the best.
    unaffected_by : collection of Topic
        Notes that its tables leave out.
    reads : {"estimands", "mean"}, optional
        What else `terms` finds in the replicates: as `others`, those of this method for each of several
        estimands; or as `mean`, that of all the cell's estimates.
    same_for : {"rule", "estimand"}, optional
        What it does not depend on, so that it is summed and shown once.
    is_median : bool
        Whether it is of the replicates whose rows are kept, and not of all.
    """

    name: str
    title: str
    estimate: Callable[[Totals], Estimate]
    limit: Callable[[Predictions], np.ndarray | float] = lambda theory: math.nan
    terms: Callable[[Replicates], Sequence[np.ndarray]] | None = None
    of_intervals: bool = False
    is_paired: bool = False
    ranks: bool = False
    unaffected_by: Collection[Topic] = ()
    reads: Literal["estimands", "mean"] | None = None
    same_for: Literal["rule", "estimand"] | None = None
    is_median: bool = False

    @property
    def left_out_notes(self) -> Collection[Topic]:
        """The topics that its tables leave out."""
        return self.unaffected_by if self.is_median else [*self.unaffected_by, Topic.MEDIAN]

    @classmethod
    def mean_of(
        cls,
        name: str,
        title: str,
        values: Callable[[Replicates], ArrayLike],
        limit: Callable[[Theory, Combination], float] | None = None,
        *,
        of_intervals: bool = False,
    ) -> "Measure":
        """The mean over replicates of `values`, with its standard error.

        Parameters
        ----------
        name, title : str
        values : callable
            From one method's replicates, with their `estimates`, `errors` and `fits`, to a number for each.
        limit : callable, optional
            ``limit(problem, rule)``, where `problem` is a `Limit`. Given the finite-n theory in its place,
            which has the same methods, it makes the prediction.
        of_intervals : bool
            Whether `values` is of each interval, and so has `low`, `high`, `covers` and `length` too.

        Returns
        -------
        Measure

        Examples
        --------
        >>> too_low = Measure.mean_of(
        ...     "too_low", "Share too low", lambda r: r.errors < 0, lambda limit, rule: limit.law(rule).cdf(0)
        ... )
        """

        def terms(replicates: Replicates) -> list[np.ndarray]:
            each = np.asarray(values(replicates), float)
            return [each, each**2]

        def estimate(totals: Totals) -> Estimate:
            return mean_and_error(totals.terms[name][:, 0], totals.terms[name][:, 1], totals.count)

        def limits(theory: Predictions) -> np.ndarray | float:
            return theory.of_methods(limit) if limit and not of_intervals else math.nan

        return cls(name, title, estimate, limits, terms, of_intervals)
