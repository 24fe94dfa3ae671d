"""Summarising a cell from its stored chunks, one chunk in memory at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...estimators.intervals import Interval
from ...estimators.rules.catalogue import RuleLike
from ...scenarios.record import Batch, CellRecord
from ..storage.manifest import CellPlan
from ..storage.store import Store
from .cell_summary import DEFAULT_REFERENCE, CellSummary, empty_summary, summarise_problems
from .measure import Measure, Predictions
from .measures import MEASURES
from .note import Note, Topic
from .precision import is_precise
from .predictor import Predictor
from .problem import Problem, problems_of, with_estimators
from .tally import Tally, tally_problems

Predicted = dict[tuple[str, ...], np.ndarray]


class Request(NamedTuple):
    """What a reader wants of each cell. No `rules` means the study's own, with its estimators."""

    rules: tuple[RuleLike, ...] | None = None
    reference: RuleLike | None = None
    measures: tuple[Measure, ...] = MEASURES
    own_intervals: tuple[Interval, ...] = ()


class StoredCell:
    """A cell of a study, as far as it is on disk. Damaged chunks are counted and left out."""

    def __init__(
        self, store: Store, record: CellRecord, plan: CellPlan, base: Path, predictor: Predictor
    ) -> None:
        self._store, self.record, self.plan, self._base = store, record, plan, base
        self.predictor = predictor
        self._damaged: set[int] = set()

    def chunks(self, stop: int) -> Iterator[tuple[int, Batch]]:
        """The start and the replicates of each sound chunk that begins before `stop`."""
        for bounds in self._store.chunks(self.plan.cell):
            if bounds[0] < stop:
                batch = self._store.read_chunk(self.record, bounds)
                if batch is None:
                    self._damaged.add(bounds[0])
                else:
                    yield bounds[0], batch

    def problems(self, request: Request) -> list[Problem]:
        """A reference rule joins the others if it is not among them."""
        specs, reference = request.rules or with_estimators(self.record, self.plan.rules), request.reference
        problems = problems_of(self.record, specs, self._base, request.own_intervals)
        if reference is None or problems[0].place_of(reference) is not None:
            return problems
        return self.problems(request._replace(rules=(*specs, reference), reference=None))

    def problem(self, request: Request, estimand: str) -> Problem:
        return next(each for each in self.problems(request) if each.estimand.name == estimand)

    def summary(self, request: Request) -> CellSummary:
        problems, measures = self.problems(request), request.measures
        if self.record.skipped:
            return empty_summary(
                problems, measures, 0, Note(Topic.SKIPPED, f"skipped: {self.record.skipped}")
            )
        is_own = request.rules is None and request.reference is None
        if any(measure.reads == "mean" for measure in measures):
            problems = self._with_means(problems)
        tally, wanted = self._tally(problems, measures, None if is_own else self.wanted())
        damaged = sum(start < wanted for start in self._damaged)
        remarks = [Note(Topic.PROGRESS, f"damaged chunks left out: {damaged}")] if damaged else []
        if tally is None:
            text = ", ".join([f"partial: 0 of {wanted} replicates", *(note.text for note in remarks)])
            return empty_summary(problems, measures, wanted, Note(Topic.PROGRESS, text))
        reference = DEFAULT_REFERENCE if request.reference is None else request.reference
        return summarise_problems(problems, measures, self.plan, tally, wanted, reference, remarks)

    def predictions(self, request: Request, *, of_intervals: bool) -> Predicted:
        """Each measure's finite-n prediction, by estimand and rule and, for intervals, kind."""
        reference = DEFAULT_REFERENCE if request.reference is None else request.reference
        measures = [measure for measure in request.measures if measure.of_intervals == of_intervals]
        rows = {}
        for theory in Predictions.for_cell(self.problems(request), self.plan, reference, self.predictor.at()):
            problem = theory.problem
            names = [(method.name, kind.name) for method, kind in problem.intervals]
            if not of_intervals:
                names = [(method.name,) for method in problem.methods]
            if theory.finite and names:
                table = np.column_stack(
                    [np.broadcast_to(each.limit(theory), len(names)) for each in measures]
                )
                rows |= {(problem.estimand.name, *name): row for name, row in zip(names, table, strict=True)}
        return rows

    def wanted(self) -> int:
        """How many replicates the study asks for. With a precision, its own rules decide."""
        if self.plan.precision is None:
            return self.plan.replicates
        return self._tally(self.problems(Request()), (), None)[1]

    def _with_means(self, problems: list[Problem]) -> list[Problem]:
        """With the mean estimate of each method that has an interval."""
        sums, count, wanted = [defaultdict[str, float](float) for _ in problems], 0, self.wanted()
        for start, batch in self.chunks(wanted):
            for problem, totals in zip(problems, sums, strict=True):
                fits = problem.fits(batch, slice(wanted - start))
                for name, rule in {each.method.name: each.method.rule for each in problem.intervals}.items():
                    totals[name] += float(rule.apply(fits).sum())
            count += len(batch["z"][: wanted - start])
        return [
            replace(problem, means={name: total / count for name, total in totals.items()})
            for problem, totals in zip(problems, sums, strict=True)
        ]

    def _tally(
        self, problems: list[Problem], measures: Sequence[Measure], count: int | None
    ) -> tuple[Tally | None, int]:
        """Of the first `count` replicates, or else of as many as the study's precision or cap allows."""
        total, stop = None, count or self.plan.replicates
        for start, batch in self.chunks(stop) if problems[0].methods else ():
            tally = tally_problems(problems, measures, self.plan, start, batch, stop)
            total = tally if total is None else total.merged(tally)
            unbroken = total.replicates == start + tally.replicates
            if count is None and unbroken and is_precise(self.record, self.plan, total):
                return total, total.replicates
        return total, stop
