"""The frames of one study in a results folder. Tables, figures and analyses are made from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError
from ...estimators.intervals import INTERVALS, Interval, find_interval
from ...estimators.rules.catalogue import RuleLike, check_study_rule, users_rule
from ...estimators.specs.calls import parse_call
from ...estimators.specs.user_code import named_or_given
from ...scenarios.record import CellRecord
from ..storage import derived
from ..storage.manifest import Manifest
from ..storage.store import CELLS, SUMMARY, Store
from . import frames
from .cell_summary import DEFAULT_REFERENCE, CellSummary
from .footnotes import method_note, progress_notes
from .labels import told_apart
from .measure import Measure
from .measures import BY_NAME, MEASURES
from .methods import is_built_in
from .note import Topic, from_columns
from .predictor import Predictor
from .selection import Where, select
from .stored_cell import Predicted, Request, StoredCell

if TYPE_CHECKING:
    from ...scenarios.cells.experiment import Experiment

Rules = Sequence[RuleLike] | RuleLike | None
Summaries = dict[str, CellSummary]


@dataclass
class Known:
    """What has been worked out for one request, by cell."""

    summaries: Summaries = field(default_factory=dict)
    predictions: dict[tuple[str, bool], Predicted] = field(default_factory=dict)


class ChosenRules(tuple[RuleLike, ...]):
    """Checked rules, with what one call has worked out for them."""

    @cached_property
    def known(self) -> dict[RuleLike | None, Known]:
        return {}


class Reader:
    """A run passes what it has at hand: its cells' `records`, told apart, and their `experiments` by id."""

    def __init__(
        self,
        store: Store,
        manifest: Manifest | None = None,
        records: Sequence[CellRecord] = (),
        experiments: "Mapping[str, Experiment] | None" = None,
    ) -> None:
        self.store = store
        self.manifest = manifest or store.read_manifest()
        self._base = store.input_path(self.manifest.inputs)
        self._experiments = experiments or {}
        self._records = records
        self._is_fresh = False
        self._known: dict[object, Known] = {}

    def adopt(self, summaries: Summaries) -> None:
        """Take the summaries that a run has just made, in place of reading those cells."""
        self._is_fresh = bool(summaries)
        self._known[None, None] = Known(dict(summaries))

    @property
    def is_saved(self) -> bool:
        """Whether the folder has the study's whole summary, and every file behind it is sound."""
        return self._saved is not None

    @cached_property
    def stored(self) -> dict[str, StoredCell]:
        """The study's cells that have been started, or skipped, by id."""
        plans = {plan.cell: plan for plan in self.manifest.cells}
        records = self._records or told_apart(
            [record for cell in plans if (record := self.store.read_record(cell))]
        )
        return {
            each.cell: StoredCell(
                self.store,
                each,
                plans[each.cell],
                self._base,
                Predictor(self.store, each, self._experiments.get(each.cell)),
            )
            for each in records
        }

    def cells(self, where: Where | None = None) -> pd.DataFrame:
        """Settings, true values and limit constants.

        Parameters
        ----------
        where : dict, optional
            Keeps the rows with these values, as in ``{"n": [50, 200]}``.

        Returns
        -------
        DataFrame
            A row for each cell and estimand.
        """
        return select(self._cells, where or {})

    def summary(
        self,
        rules: Rules = None,
        *,
        reference: RuleLike | None = None,
        where: Where | None = None,
        measures: Sequence[str | Measure] = (),
        predictions: bool = True,
    ) -> pd.DataFrame:
        """Each measure with its Monte Carlo standard error, beside its finite-n prediction and its limit.

        Parameters
        ----------
        rules : list, optional
            Any rules or stored estimators. By default the study's.
        reference : rule, optional
            What `difference` and `ratio` compare with. By default ``"wide"``.
        where : dict, optional
            Keeps the rows with these values, as in ``{"n": [50, 200]}``.
        measures : list of Measure or str, optional
            More measures, by name or of your own; ``"file.py:name"`` names one in a file.
        predictions : bool
            Whether to add the columns that end in ``_at_truth``, which take some time for each cell.

        Returns
        -------
        DataFrame
            A row for each cell, estimand and rule.
        """
        request = self.request(rules, reference, measures)
        if request == Request() and (not where or self._saved is not None):
            frame = self._whole_summary
        else:
            frame = frames.summary_frame(self._cells, self._summaries(request, where), request.measures)
        for name, rows in frame.query("replicates > 0").groupby("rule", sort=False) if rules else ():
            notes = map(from_columns, rows.note, rows.note_topics)
            if all(Topic.NOT_SIMULATED in dict(each) for each in notes):
                raise MisspecError(
                    f"{name} was not simulated: add it to the study's rules and run that again"
                )
        return self._selected(frame, where, request if predictions else None)

    def intervals(
        self,
        rules: Rules = None,
        *,
        where: Where | None = None,
        measures: Sequence[str | Measure] = (),
        kinds: Sequence[str | Interval] = (),
        predictions: bool = True,
    ) -> pd.DataFrame:
        """Coverage, length and risk of confidence intervals, beside their limits.

        Parameters
        ----------
        rules, where, measures, predictions : optional
            As for `summary`.
        kinds : list of Interval or str, optional
            Kinds of interval of your own, beside the built-in ones.

        Returns
        -------
        DataFrame
            A row for each cell, estimand and interval.
        """
        if not self.has_intervals:
            raise MisspecError("this study has no intervals: add `intervals = 0.9` to it and run it again")
        request = self.request(rules, None, measures, kinds)
        frame = frames.intervals_frame(self._cells, self._summaries(request, where), request.measures)
        return self._selected(frame, where, request if predictions else None)

    @property
    def has_intervals(self) -> bool:
        """Whether any cell stores what intervals need."""
        return any(cell.record.intervals for cell in self.stored.values())

    def estimates(self, cell: str, rules: Rules = None, *, limit: int | None = None) -> pd.DataFrame:
        """One cell's z and each rule's estimate, in each replicate whose row is kept.

        Parameters
        ----------
        cell : str
            The cell's id.
        rules : list, optional
            By default the study's.
        limit : int, optional
            The most replicates to read.

        Returns
        -------
        DataFrame
            A row for each estimand and replicate, and a column for each rule.
        """
        stored = self.stored[self.cells({"cell": cell}).cell[0]]
        problems, stop = stored.problems(self.request(rules)), int(min(stored.wanted(), limit or np.inf))
        parts = []
        for start, batch in stored.chunks(stop):
            for problem in problems:
                fits = problem.fits(batch)
                keys = {"replicate": start + np.arange(len(fits.z)), "estimand": problem.estimand.name}
                values = {method.name: method.rule.apply(fits) for method in problem.methods}
                parts.append(
                    pd.DataFrame(
                        keys | {"z": fits["hausman"] if stored.record.z == "hausman" else fits.z} | values
                    )
                )
        if not parts:
            raise MisspecError(f"cell {cell} has no replicates")
        return pd.concat(parts, ignore_index=True)

    def notes(self) -> list[str]:
        """What a csv of the summary has no room to say: whether it is partial."""
        return self.progress(self._whole_summary)

    def progress(self, summary: pd.DataFrame) -> list[str]:
        """A sentence on what the rows of `summary` lack of the study, if they lack anything."""
        return progress_notes(self.manifest, len(self.stored), summary)

    def footer(self, summary: pd.DataFrame) -> list[str]:
        """That sentence, after one on how the rows were made."""
        return [*method_note(self.manifest, summary), *self.progress(summary)]

    def save(self) -> None:
        """Write cells.parquet and summary.parquet."""
        derived.save_frame(self.store, self.manifest, CELLS, self._cells)
        if not self.is_saved:
            derived.save_frame(self.store, self.manifest, SUMMARY, self._whole_summary)

    def request(
        self,
        rules: Rules = None,
        reference: RuleLike | None = None,
        measures: Sequence[str | Measure] = (),
        kinds: Sequence[str | Interval] = (),
    ) -> Request:
        """Those arguments, checked and loaded."""
        against = self._chosen(reference)
        own_measures = [named_or_given(spec, Measure, BY_NAME.values()) for spec in measures]
        own_kinds = [find_interval(spec) for spec in kinds]
        for given, built_in in ((own_measures, MEASURES), (own_kinds, INTERVALS)):
            names = [each.name for each in (*built_in, *(each for each in given if each not in built_in))]
            if len(set(names)) < len(names):
                raise MisspecError(f"the name {max(names, key=names.count)} is taken: give yours another")
        return Request(
            self._chosen(rules),
            against[0] if against else None,
            (*MEASURES, *(each for each in own_measures if each not in MEASURES)),
            tuple(each for each in own_kinds if each not in INTERVALS),
        )

    def paired_summary(self, pair: Sequence[RuleLike], where: Where | None) -> pd.DataFrame:
        """Two rules' rows, with the second as reference. The study's own summary serves if it has them."""
        is_at_hand = (self._is_fresh or self._saved is not None) and pair[1] == DEFAULT_REFERENCE
        built_in = [list(filter(is_built_in, plan.rules)) for plan in self.manifest.cells]
        if is_at_hand and all(rule in rules for rule in pair for rules in built_in):
            return select(self._whole_summary.loc[self._whole_summary.rule.isin(pair)], where or {})
        return self.summary(pair, reference=pair[1], where=where, predictions=False)

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return frames.cells_frame([cell.record for cell in self.stored.values()])

    @cached_property
    def _saved(self) -> pd.DataFrame | None:
        """A user's rule can rest on modules and data that the folder lacks, so it is applied anew."""
        is_early = len(self.stored) < len(self.manifest.cells)
        if is_early or not all(is_built_in(rule) for plan in self.manifest.cells for rule in plan.rules):
            return None
        return derived.saved_summary(self.store, self.manifest)

    @cached_property
    def _whole_summary(self) -> pd.DataFrame:
        if self._saved is not None:
            return self._saved
        return frames.summary_frame(self._cells, self._summaries(Request(), None), MEASURES)

    def _summaries(self, request: Request, where: Where | None) -> Summaries:
        chosen = self.cells({key: value for key, value in (where or {}).items() if key in self._cells})
        known = self._cache(request).summaries
        for cell in chosen.cell.unique():
            if cell not in known:
                known[cell] = self.stored[cell].summary(request)
        return {cell: known[cell] for cell in chosen.cell.unique()}

    def _selected(self, frame: pd.DataFrame, where: Where | None, request: Request | None) -> pd.DataFrame:
        """The rows that are wanted, with the predictions for `request` if there is one."""
        frame = select(frame, where or {})
        if request is None:
            return frame
        of_intervals = "interval" in frame
        names = [f"{each.name}_at_truth" for each in request.measures if each.of_intervals == of_intervals]
        predicted = {
            (cell, *key): row
            for cell in frame.cell[frame.replicates > 0].unique()
            for key, row in self._predictions(cell, request, of_intervals).items()
        }
        keys = zip(
            *(frame[name] for name in ("cell", "estimand", "rule", "interval") if name in frame), strict=True
        )
        blank = np.full(len(names), np.nan)
        columns = pd.DataFrame(
            np.reshape([predicted.get(key, blank) for key in keys], (-1, len(names))), columns=names
        )
        if "n_mse_at_truth" in frame:
            # The record has narrow's and wide's, should the model be out of reach.
            columns["n_mse_at_truth"] = columns["n_mse_at_truth"].fillna(frame.pop("n_mse_at_truth"))
        return pd.concat([frame, columns], axis=1)

    def _predictions(self, cell: str, request: Request, of_intervals: bool) -> Predicted:
        known = self._cache(request).predictions
        if (cell, of_intervals) not in known:
            known[cell, of_intervals] = self.stored[cell].predictions(request, of_intervals=of_intervals)
        return known[cell, of_intervals]

    def _cache(self, request: Request) -> Known:
        """Only what is built in is known by its name."""
        rules, reference = request.rules, request.reference
        if request != Request(rules, reference) or not (reference is None or is_built_in(reference)):
            return Known()
        if isinstance(rules, ChosenRules) and not all(map(is_built_in, rules)):
            return rules.known.setdefault(reference, Known())
        return self._known.setdefault((rules, reference), Known())

    def _chosen(self, rules: Rules) -> ChosenRules | None:
        """A file is looked for in the working directory, then among the folder's copies."""
        if not rules:
            return None
        if isinstance(rules, ChosenRules):
            return rules
        estimators = {name for cell in self.stored.values() for name in cell.record.estimators}
        specs = rules if isinstance(rules, Sequence) and not isinstance(rules, str) else [rules]
        return ChosenRules(
            spec if isinstance(spec, str) and spec in estimators else self._checked(spec) for spec in specs
        )

    def _checked(self, spec: RuleLike) -> RuleLike:
        file = parse_call(spec).file if isinstance(spec, str) else None
        if file and (Path(file).exists() or not (self._base / file).exists()):
            spec = users_rule(spec, Path()) or spec
        call = check_study_rule(spec, self._base)
        return str(call) if isinstance(spec, str) else spec
