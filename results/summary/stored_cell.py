"""Summarising a cell from its stored chunks, one chunk in memory at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...scenarios.record import Batch, CellRecord
from ..storage.manifest import CellPlan
from ..storage.store import Store
from .cell_summary import DEFAULT_REFERENCE, CellSummary, empty_summary, is_precise, summarise_contests
from .contenders import Contest, contests, with_estimators
from .tally import Tally, tally_contests


class StoredCell:
    """A cell of the current study, as far as it is on disk. Damaged chunks are counted and left out."""

    def __init__(self, store: Store, record: CellRecord, plan: CellPlan, base: Path) -> None:
        self._store, self.record, self._plan, self._base = store, record, plan, base
        self._damaged: set[int] = set()

    def chunks(self, stop: int) -> Iterator[tuple[int, Batch]]:
        """The start and the arrays of each sound chunk that begins before `stop`."""
        for bounds in self._store.chunks(self._plan.cell):
            if bounds[0] < stop:
                batch = self._store.read_chunk(self.record, bounds)
                if batch is None:
                    self._damaged.add(bounds[0])
                else:
                    yield bounds[0], batch

    def contests(self, rules: tuple[Any, ...] | None) -> list[Contest]:
        """For `rules`, or by default for the study's rules and estimators."""
        specs = with_estimators(self.record, self._plan.rules) if rules is None else rules
        return contests(self.record, specs, self._base)

    def contest(self, rules: tuple[Any, ...] | None, estimand: str) -> Contest:
        return next(each for each in self.contests(rules) if each.estimand.name == estimand)

    def summary(self, rules: tuple[Any, ...] | None = None, reference: Any = None) -> CellSummary:
        """A `reference` rule joins the others if it is not among them."""
        record, plan, against = self.record, self._plan, DEFAULT_REFERENCE if reference is None else reference
        if reference is not None and self.contests(rules)[0].place_of(reference) is None:
            rules = (*(rules or with_estimators(record, plan.rules)), reference)
        entered = self.contests(rules)
        if record.skipped:
            return empty_summary(entered, 0, f"skipped: {record.skipped}")
        if rules is None:
            tally, wanted = self._tally(entered, plan.replicates, stop_when_precise=True)
        else:
            tally, wanted = self._tally(entered, self.wanted(), stop_when_precise=False)
        damaged = sum(start < wanted for start in self._damaged)
        remarks = (f"damaged chunks left out: {damaged}",) if damaged else ()
        if tally is None:
            return empty_summary(entered, wanted, ", ".join([f"partial: 0 of {wanted} replicates", *remarks]))
        return summarise_contests(record, plan, entered, tally, wanted, against, remarks)

    def wanted(self) -> int:
        """How many replicates the study asks for. With a precision, its own rules decide."""
        if self._plan.precision is None:
            return self._plan.replicates
        return self._tally(self.contests(None), self._plan.replicates, stop_when_precise=True)[1]

    def _tally(
        self, entered: list[Contest], stop: int, *, stop_when_precise: bool
    ) -> tuple[Tally | None, int]:
        total = None
        for start, batch in self.chunks(stop) if entered[0].contenders else ():
            tally = tally_contests(self.record, entered, start, batch, stop)
            total = tally if total is None else total.merged(tally)
            unbroken = total.replicates == start + tally.replicates
            if stop_when_precise and unbroken and is_precise(self.record, self._plan, total):
                return total, total.replicates
        return total, stop
