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
from ..storage.pieces import Piece, pieces
from ..storage.store import Store
from .cell_summary import DEFAULT_REFERENCE, CellSummary, empty_summary, summarise
from .measure import Measure, Predictions
from .measures import MEASURES
from .note import Note, Topic
from .predictor import Predictor
from .problem import Problem, problems_of, with_estimators
from .running_tally import RunningTally
from .stored_sums import StoredSums
from .tally import Tally

Predicted = dict[tuple[str, ...], np.ndarray]


class Request(NamedTuple):
    """What a reader wants of each cell. No `rules` means the study's own, with its estimators."""

    rules: tuple[RuleLike, ...] | None = None
    reference: RuleLike | None = None
    measures: tuple[Measure, ...] = MEASURES
    own_intervals: tuple[Interval, ...] = ()


class _Sources(NamedTuple):
    pieces: Iterator[Piece]
    sums: StoredSums | None  # if any of their files serve


class StoredCell:
    """A cell of a study, as far as it is on disk. Damaged chunks are counted and left out."""

    def __init__(
        self, store: Store, record: CellRecord, plan: CellPlan, base: Path, predictor: Predictor | None = None
    ) -> None:
        self._store, self.record, self.plan, self._base = store, record, plan, base
        self.predictor = predictor or Predictor(store, record)
        self._damaged: set[int] = set()

    def chunks(self, stop: int) -> Iterator[tuple[int, Batch]]:
        """The start and the rows of each run of kept replicates before `stop`."""
        for piece in pieces(self._store.row_files(self.plan.cell), stop):
            if batch := self._rows(piece):
                yield piece.start, batch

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
        running = RunningTally(problems, measures, self.plan, None if is_own else self.wanted())
        sources = self._sources(problems, measures, running.stop)
        tally, wanted = self._tally(running, sources), running.stop
        damaged = sum(start < wanted for start in self._damaged)
        remarks = [Note(Topic.PROGRESS, f"damaged chunks left out: {damaged}")] if damaged else []
        if (
            tally
            and tally.replicates < wanted
            and not sources.sums
            and self._has_sums
            and request != Request()
        ):
            advice = "`misspec run` with the rule in the study remakes the rest"
            if request.rules is None and request.reference is None:
                advice = 'keep = "all" keeps every one'
            text = f"from the {tally.replicates} of {wanted} replicates whose rows are kept ({advice})"
            remarks, wanted = [*remarks, Note(Topic.KEPT_ROWS, text)], tally.replicates
        if tally is None:
            text = ", ".join([f"partial: 0 of {wanted} replicates", *(note.text for note in remarks)])
            return empty_summary(problems, measures, wanted, Note(Topic.PROGRESS, text))
        reference = DEFAULT_REFERENCE if request.reference is None else request.reference
        return summarise(problems, measures, self.plan, tally, wanted, reference, remarks)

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
        running = RunningTally(self.problems(Request()), (), self.plan)
        self._tally(running, self._sources(running.problems, (), running.stop))
        return running.stop

    def pieces(self, stop: int) -> Iterator[Piece]:
        """Which file, sound or not, has each of the first `stop` replicates for the study's own rules."""
        return self._sources(self.problems(Request()) if self._has_sums else [], MEASURES, stop).pieces

    @property
    def _has_sums(self) -> bool:
        return self.plan.kept is not None and bool(self._store.sums_files(self.plan.cell))

    def _sources(self, problems: list[Problem], measures: Sequence[Measure], stop: int) -> _Sources:
        sums = StoredSums.of(self._store, self.plan, problems, measures) if self._has_sums else None
        of_sums = sums.files(self.record.n, stop) if sums else []
        found = pieces([*self._store.row_files(self.plan.cell), *of_sums], stop)
        return _Sources(found, sums if of_sums else None)

    def _rows(self, piece: Piece) -> Batch | None:
        batch = self._store.read_piece(self.record, piece)
        if piece.file and not batch:
            self._damaged.add(piece.file.start)
        return batch

    def _with_means(self, problems: list[Problem]) -> list[Problem]:
        """With the mean estimate of each method that has an interval."""
        sums, count = [defaultdict[str, float](float) for _ in problems], 0
        for _, batch in self.chunks(self.wanted()):
            for problem, totals in zip(problems, sums, strict=True):
                fits = problem.fits(batch)
                for name, rule in {each.method.name: each.method.rule for each in problem.intervals}.items():
                    totals[name] += float(rule.apply(fits).sum())
            count += len(batch["z"])
        return [
            replace(problem, means={name: total / count for name, total in totals.items()})
            for problem, totals in zip(problems, sums, strict=True)
        ]

    def _tally(self, running: RunningTally, sources: _Sources) -> Tally | None:
        sums = sources.sums
        for piece in sources.pieces if running.problems[0].methods else ():
            if running.is_finished:
                break
            if sums and piece.file and piece.is_sums:
                found = sums.read(piece.file, running.problems, running.measures)
                if found is None:
                    self._damaged.add(piece.start)
            else:
                found = self._rows(piece)
            if found:
                running.add(piece.start, found)
        return running.total()
