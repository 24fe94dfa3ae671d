"""The `note` of a summary row: everything that a reader should know before trusting its numbers."""

from ..estimators.rules.catalogue import NONPARAMETRIC
from ..estimators.status import EDGE, FAILED, NO_MAXIMUM
from .chunk_format import Record
from .contenders import Contest
from .statistics.estimates import SquaredErrors, error_notes, percent
from .statistics.sums import UNDEFINED
from .tally import EstimandTally, Tally

SEPARATOR = "; "
_ENDINGS = {EDGE: "ended at an edge of γ's range", NO_MAXIMUM: "had no maximum", FAILED: "failed"}


def joined(notes: list[str]) -> str:
    return SEPARATOR.join(note.replace(SEPARATOR, ", ") for note in notes)


def fit_notes(tally: Tally) -> list[str]:
    return [
        f"the {fit} fit {ending} in {percent(counts[status] / tally.replicates)} of replicates (all are kept)"
        for fit, counts in zip(("wide", "narrow"), tally.statuses, strict=True)
        for status, ending in _ENDINGS.items()
        if counts[status]
    ]


def estimand_notes(record: Record, contest: Contest) -> list[str]:
    if record["truth"]:
        values = {
            key: contest.estimand[key] for key in ("true_value", "least_false_narrow", "least_false_wide")
        }
        true, narrow, wide = ("unknown" if v is None else f"{v:.5g}" for v in values.values())
        return [
            "no limit theory: the truth is outside the wide model",
            f"the true value is {true}, and the least-false values are {narrow} (narrow) and {wide} (wide)",
        ]
    if contest.limit is None:
        return ["no limit theory: the estimand has no gradient at the narrow model"]
    return ["b = 0: all rules tie in the limit, so there is no risk on the R scale"] * contest.limit.b_is_zero


def absence(contest: Contest, tally: EstimandTally, index: int) -> str | None:
    """Why a contender has no estimates at all in this cell, if it has none."""
    contender = contest.contenders[index]
    if not contender.is_available:
        return "not simulated: add this rule to the study and run it again"
    if contender.name == NONPARAMETRIC and tally.errors.totals[index, UNDEFINED] == tally.errors.order.count:
        return "this estimand has no nonparametric estimate"
    return None


def contender_notes(
    record: Record, contest: Contest, tally: EstimandTally, squared: SquaredErrors, index: int
) -> list[str]:
    if reason := absence(contest, tally, index):
        return [reason]
    contender = contest.contenders[index]
    notes = error_notes(tally.errors, squared, index)
    if reason := contest.infinite_reason(contender):
        notes.append(f"the MSE is infinite at every n ({reason}): compare median_absolute_error")
    if raised := dict(zip(record["estimators"], tally.raised, strict=True)).get(contender.name):
        notes.append(f"raised an exception in {raised:.0f} of {tally.errors.order.count} replicates")
    return notes
