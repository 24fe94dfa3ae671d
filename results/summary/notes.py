"""The `note` of a summary row: everything that a reader should know before trusting its numbers."""

import math

from ...estimators.rules.catalogue import NONPARAMETRIC
from ...estimators.status import EDGE, FAILED, NO_MAXIMUM
from ...scenarios.record import CellRecord
from ..statistics.controls import contradicts_the_model
from ..statistics.estimates import SquaredErrors, error_notes, percent
from ..statistics.sums import UNDEFINED
from ..storage.manifest import CellPlan
from .contenders import Contest
from .tally import EstimandTally, Tally

SEPARATOR = "; "
_ON_SQUARES = ("heavy tail", "the MSE is infinite")
_ON_RISK = ("b = 0",)
# The starts of notes that have no bearing on a measure.
_BESIDE_THE_POINT = {
    **dict.fromkeys(("bias", "empirical_se", "mean_absolute_error"), _ON_RISK),
    "median_absolute_error": _ON_SQUARES + _ON_RISK,
}
_ENDINGS = {EDGE: "ended at an edge of γ's range", NO_MAXIMUM: "had no maximum", FAILED: "failed"}


def joined(notes: list[str]) -> str:
    return SEPARATOR.join(note.replace(SEPARATOR, ", ") for note in notes)


def bearing_on(measure: str, note: str) -> list[str]:
    """The parts of a row's note that a table of one measure should carry."""
    base = "median_absolute_error" if "_share" in measure else measure.removesuffix("_gap")
    left_out = _BESIDE_THE_POINT.get(base, ())
    return [part for part in note.split(SEPARATOR) if part and not part.startswith(left_out)]


def fit_notes(tally: Tally) -> list[str]:
    return [
        f"the {fit} fit {ending} in {percent(counts[status] / tally.replicates)} of replicates (all are kept)"
        for fit, counts in zip(("wide", "narrow"), tally.statuses, strict=True)
        for status, ending in _ENDINGS.items()
        if counts[status]
    ]


def estimand_notes(record: CellRecord, contest: Contest) -> list[str]:
    if record.truth:
        # These come from a simulated population, which supports few digits.
        least_false = contest.estimand.least_false_narrow, contest.estimand.least_false_wide
        narrow, wide = ("unknown" if math.isnan(value) else f"about {value:.3g}" for value in least_false)
        true = f"{contest.estimand.true_value:.5g}"
        return [
            "no limit theory: the truth is outside the wide model",
            f"the true value is {true}, and the least-false values are {narrow} (narrow) and {wide} (wide)",
        ]
    if contest.limit is None:
        return ["no limit theory: the estimand has no gradient at the narrow model"]
    return ["b = 0: all rules tie in the limit, so there is no risk on the R scale"] * contest.limit.b_is_zero


def sampling_notes(plan: CellPlan, tally: EstimandTally) -> list[str]:
    notes = [
        f"separation left the {fit} estimate open in {percent(count / tally.errors.order.count)} of "
        "replicates, which take the midpoint of what the data allow"
        for fit, count in zip(("wide", "narrow"), tally.midpoints, strict=True)
        if count
    ]
    if plan.controls and contradicts_the_model(tally.errors):
        notes.append("plain averages: the replicates contradict the zero means of the control variates")
    return notes


def absence(contest: Contest, tally: EstimandTally, index: int) -> str | None:
    """Why a contender has no estimates at all in this cell, if it has none."""
    contender = contest.contenders[index]
    if not contender.is_available:
        return "not simulated: add this rule to the study and run it again"
    if contender.name == NONPARAMETRIC and tally.errors.totals[index, UNDEFINED] == tally.errors.order.count:
        return "this estimand has no nonparametric estimate"
    return None


def contender_notes(
    record: CellRecord, contest: Contest, tally: EstimandTally, squared: SquaredErrors, index: int
) -> list[str]:
    if reason := absence(contest, tally, index):
        return [reason]
    contender = contest.contenders[index]
    notes = error_notes(tally.errors, squared, index)
    if reason := contest.infinite_reason(contender):
        notes.append(f"the MSE is infinite at every n ({reason}): compare median_absolute_error")
    if raised := dict(zip(record.estimators, tally.raised, strict=True)).get(contender.name):
        notes.append(f"raised an exception in {raised:.0f} of {tally.errors.order.count} replicates")
    return notes
