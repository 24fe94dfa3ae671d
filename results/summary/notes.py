"""Everything that a reader should know before trusting the numbers in a row."""

import math

from ...estimators.rules.catalogue import NONPARAMETRIC
from ...estimators.status import EDGE, FAILED, NO_MAXIMUM
from ..statistics.controls import contradicts_the_model
from ..statistics.estimates import SquaredErrors, percent
from ..statistics.sums import INFINITE, UNDEFINED, ErrorSums
from .note import Note, Topic
from .problem import Problem
from .tally import EstimandTally, Tally

_ENDINGS = {EDGE: "ended at an edge of γ's range", NO_MAXIMUM: "had no maximum", FAILED: "failed"}


def fit_notes(tally: Tally) -> list[Note]:
    return [
        Note(Topic.FITS, f"the {fit} fit {ending} in {percent(share)} of replicates (all are kept)")
        for fit, counts in zip(("wide", "narrow"), tally.statuses, strict=True)
        for status, ending in _ENDINGS.items()
        if (share := counts[status] / tally.replicates)
    ]


def median_notes(tally: Tally) -> list[Note]:
    count = tally.estimands[0].errors.middles.count
    if count == tally.replicates:
        return []
    return [Note(Topic.MEDIAN, f"the median is of the {count} replicates whose rows are kept")]


def theory_notes(problem: Problem) -> list[Note]:
    estimand = problem.estimand
    if problem.record.truth:
        # These come from a simulated population, which supports few digits.
        least_false = estimand.least_false_narrow, estimand.least_false_wide
        narrow, wide = ("unknown" if math.isnan(value) else f"about {value:.3g}" for value in least_false)
        values = f"and the least-false values are {narrow} (narrow) and {wide} (wide)"
        return [
            Note(Topic.NO_THEORY, "no limit theory: the truth is outside the wide model"),
            Note(Topic.NO_THEORY, f"the true value is {estimand.true_value:.5g}, {values}"),
        ]
    if problem.limit is None:
        return [Note(Topic.NO_THEORY, "no limit theory: the estimand has no gradient at the narrow model")]
    if problem.limit.b_is_zero:
        return [
            Note(Topic.B_IS_ZERO, "b = 0: all rules tie in the limit, so there is no risk on the R scale")
        ]
    return []


def sampling_notes(tally: EstimandTally, controls: bool) -> list[Note]:
    notes = []
    for fit, count in zip(("wide", "narrow"), tally.midpoints, strict=True):
        if count:
            left_open = f"separation left the {fit} estimate open in {percent(count / tally.errors.count)}"
            notes.append(
                Note(Topic.FITS, f"{left_open} of replicates, which take the midpoint of what the data allow")
            )
    if controls and contradicts_the_model(tally.errors):
        text = "plain averages: the replicates contradict the zero means of the control variates"
        notes.append(Note(Topic.CONTROLS, text))
    return notes


def absence(problem: Problem, tally: EstimandTally, index: int) -> Note | None:
    """Why a method has no estimates at all in this cell, if it has none."""
    method = problem.methods[index]
    if not method.is_available:
        return Note(Topic.NOT_SIMULATED, "not simulated: add this rule to the study and run it again")
    if method.spec == NONPARAMETRIC and tally.errors.totals[index, UNDEFINED] == tally.errors.count:
        return Note(Topic.NO_ESTIMATE, "this estimand has no nonparametric estimate")
    return None


def method_notes(problem: Problem, tally: EstimandTally, squared: SquaredErrors, index: int) -> list[Note]:
    method, notes = problem.methods[index], error_notes(tally.errors, squared, index)
    if reason := method.infinite_reason(problem.estimand.infinite_mse):
        text = f"the MSE is infinite at every n ({reason}): compare median_absolute_error"
        notes.append(Note(Topic.INFINITE_MSE, text))
    if raised := tally.raised[index]:
        text = f"raised an exception in {raised:.0f} of {tally.errors.count} replicates"
        notes.append(Note(Topic.FITS, text))
    return notes


def error_notes(sums: ErrorSums, squared: SquaredErrors, index: int) -> list[Note]:
    """Why a method's mean squared error is not finite, or has no standard error."""
    notes = [
        Note(topic, f"{topic} in {percent(count / sums.count)} of replicates")
        for topic, total in ((Topic.UNDEFINED, UNDEFINED), (Topic.INFINITE, INFINITE))
        if (count := sums.totals[index, total])
    ]
    if shape := squared.tail_shapes[index]:
        sign = "one replicate outweighs the rest" if math.isinf(shape) else f"Pareto shape {shape:.2f}"
        notes.append(Note(Topic.HEAVY_TAIL, f"heavy tail ({sign}): plain average, standard error withheld"))
    return notes
