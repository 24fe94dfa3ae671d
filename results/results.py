"""A results folder, for reading."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..estimators.errors import MisspecError
from ..estimators.rules.catalogue import check_study_rule, rule
from ..estimators.rules.submodels import is_submodel_rule
from ..estimators.specs.calls import parse_call
from .storage import derived
from .storage.manifest import Manifest
from .storage.store import CELLS, SUMMARY, Store
from .storage.studies import choose_study
from .summary import frames
from .summary.cell_summary import DEFAULT_REFERENCE, CellSummary
from .summary.contenders import Replicates
from .summary.footnotes import progress_notes, with_notes
from .summary.labels import told_apart
from .summary.selection import Where, select
from .summary.stored_cell import StoredCell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rules = Sequence[Any] | str | None


class ChosenRules(tuple[Any, ...]):
    """Checked rules, with the summaries that one call has made of them."""

    @cached_property
    def summaries(self) -> dict[str | None, dict[str, CellSummary]]:
        return {}


def load(path: str | os.PathLike[str], study: str | None = None) -> "Results":
    """The results in the folder at `path`, which may still be filling, of the current study or another."""
    store = Store.open(path)
    return Results(store, choose_study(store, study))


class Results:
    """The current study of a results folder.

    Everywhere, `rules` are any rules, by default the study's; `where` keeps some rows, as in
    {"n": [50, 200]}. `known` holds summaries that a run has just made, which need not be read back.
    """

    def __init__(
        self, store: Store, manifest: Manifest | None = None, known: dict[str, CellSummary] | None = None
    ) -> None:
        self.store = store
        self.manifest = manifest or store.read_manifest()
        self._base = store.input_path(self.manifest.inputs)
        self._is_fresh = bool(known)
        self._known: dict[Any, dict[str, CellSummary]] = {(None, None): dict(known or {})}

    def __repr__(self) -> str:
        return f"<results of {self.manifest.name}: {len(self.manifest.cells)} cells in {self.store.path}>"

    def _repr_html_(self) -> str:
        return self.table("html")

    @cached_property
    def stored(self) -> dict[str, StoredCell]:
        """The study's cells that have been started, or skipped."""
        plans = {plan.cell: plan for plan in self.manifest.cells}
        records = told_apart([record for cell in plans if (record := self.store.read_record(cell))])
        return {each.cell: StoredCell(self.store, each, plans[each.cell], self._base) for each in records}

    def cells(self, where: Where | None = None) -> pd.DataFrame:
        """Settings, true values and limit constants: a row for each cell and estimand."""
        return select(self._cells, where or {})

    def summary(
        self, rules: Rules = None, *, reference: Any = None, where: Where | None = None
    ) -> pd.DataFrame:
        """A row for each cell, estimand and rule. Differences and ratios are against `reference`, or wide."""
        if not rules and reference is None and (not where or self._saved is not None):
            return select(self._whole_summary, where or {})
        frame = frames.summary_frame(self._cells, self._summaries(rules, reference, where))
        for name, rows in frame.query("replicates > 0").groupby("rule", sort=False):
            if rules and rows.note.str.startswith("not simulated").all():
                raise MisspecError(
                    f"{name} was not simulated: add it to the study's rules and run that again"
                )
        return select(frame, where or {})

    def intervals(self, rules: Rules = None, *, where: Where | None = None) -> pd.DataFrame:
        """Coverage, length and risk beside their limits: a row for each cell, estimand and interval."""
        if not self.has_intervals:
            raise MisspecError("this study has no intervals: add `intervals = 0.9` to it and run it again")
        return select(frames.intervals_frame(self._cells, self._summaries(rules, None, where)), where or {})

    @property
    def has_intervals(self) -> bool:
        return any(cell.record.intervals for cell in self.stored.values())

    def estimates(self, cell: str, rules: Rules = None, *, limit: int | None = None) -> pd.DataFrame:
        """One cell's z and each rule's estimate: a row for each estimand and replicate, up to `limit`."""
        stored = self.stored[self.cells({"cell": cell}).cell[0]]
        entered, stop = stored.contests(self.located(rules)), min(stored.wanted(), limit or np.inf)
        parts = []
        for start, batch in stored.chunks(int(stop)):
            for index, contest in enumerate(entered):
                rows = Replicates(stored.record, batch, index, slice(int(stop) - start))
                keys = {"replicate": start + np.arange(len(rows.z)), "estimand": contest.estimand.name}
                values = {contender.name: contender.estimates(rows) for contender in contest.contenders}
                parts.append(pd.DataFrame(keys | {"z": rows.z} | values))
        if not parts:
            raise MisspecError(f"cell {cell} has no replicates")
        return pd.concat(parts, ignore_index=True)

    def radius(self, rules: Rules = None, *, where: Where | None = None) -> pd.DataFrame:
        """The a, on each side of 0, where two rules' n·MSE cross: by default narrow's and wide's."""
        from .analysis.radius import radius_frame

        pair = self.located(rules) or ("narrow", "wide")
        if len(pair) != 2:
            raise MisspecError(f"a radius compares two rules, not {len(pair)}")
        summary = self._stored_pair(pair, where)
        if summary is None:
            summary = self.summary(pair, reference=pair[1], where=where)
        if len(summary) and summary.rule.nunique() < 2:
            raise MisspecError(f"a radius compares two different rules, but both are {summary.rule[0]}")
        return with_notes(radius_frame(self, summary, pair), self.manifest, len(self.stored), summary)

    def agreement(
        self, rules: Rules = None, *, within: float = 0.05, where: Where | None = None
    ) -> pd.DataFrame:
        """At each departure, the n from which every rule's n·MSE stays `within` a share of its limit."""
        from .analysis.agreement import agreement_frame

        summary = self.summary(rules, where=where)
        return with_notes(agreement_frame(summary, within), self.manifest, len(self.stored), summary)

    def table(self, format: str = "text", measure: str = "n_mse", **options: Any) -> str:
        """The summary as text, csv, markdown, latex or html.

        The options are `rules`, `reference`, `where`, `columns` and `width`.
        """
        from .tables.summary_table import summary_table

        return summary_table(self, format, measure, **options)[0]

    def notes(self) -> list[str]:
        """What a csv of the summary has no room to say: whether it is partial."""
        return progress_notes(self.manifest, len(self.stored), self._whole_summary)

    def plot(self, kind: str = "risk", rules: Rules = None, *, where: Where | None = None) -> "Figure":
        """The risk, gap, radius, errors, z, coverage or status figure of one setting and estimand."""
        from .plots.catalogue import only_figure, subjects

        return only_figure(subjects(self, rules, where), kind)

    def figures(self, *kinds: str, rules: Rules = None, where: Where | None = None) -> "dict[str, Figure]":
        """The figures of these kinds, or of all, for every setting and estimand."""
        from .plots.catalogue import figures, subjects

        return dict(figures(subjects(self, rules, where), kinds))

    def report(self, path: str | os.PathLike[str] | None = None, rules: Rules = None) -> Path:
        """Write tables and figures to one self-contained HTML file, by default report.html in the folder."""
        from .report.page import write_report

        return write_report(self, Path(path or self.store.path / "report.html"), rules)

    def save(self) -> None:
        """Write cells.parquet and summary.parquet."""
        derived.save_frame(self.store, self.manifest, CELLS, self._cells)
        derived.save_frame(self.store, self.manifest, SUMMARY, self._whole_summary)

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return frames.cells_frame([cell.record for cell in self.stored.values()])

    @cached_property
    def _saved(self) -> pd.DataFrame | None:
        is_fresh = self._is_fresh or len(self.stored) < len(self.manifest.cells)
        return None if is_fresh else derived.saved_summary(self.store, self.manifest)

    @cached_property
    def _whole_summary(self) -> pd.DataFrame:
        if self._saved is not None:
            return self._saved
        return frames.summary_frame(self._cells, self._summaries(None, None, None))

    def _stored_pair(self, pair: tuple[Any, ...], where: Where | None) -> pd.DataFrame | None:
        """A rule's rows and wide's, if the study's own summary has them, which saves reading every chunk."""
        is_at_hand = self._is_fresh or self._saved is not None
        if not is_at_hand or pair[1] != DEFAULT_REFERENCE or not _is_built_in(pair[0]):
            return None
        if not all(set(pair) <= set(filter(_is_built_in, plan.rules)) for plan in self.manifest.cells):
            return None
        rows = self._whole_summary.loc[self._whole_summary.rule.isin(pair)]
        return select(rows, where or {}) if len(rows) == 2 * len(self._cells) else None

    def _summaries(self, rules: Rules, reference: Any, where: Where | None) -> dict[str, CellSummary]:
        chosen = self.cells({key: value for key, value in (where or {}).items() if key in self._cells})
        cells = {name: self.stored[name] for name in chosen.cell.unique()}
        specs = self.located(rules)
        against = next(iter(self.located(reference) or ()), None)
        known = self._cache(specs, against)
        for name in cells:
            if name not in known:
                known[name] = cells[name].summary(specs, against)
        return {name: known[name] for name in cells}

    def _cache(self, specs: ChosenRules | None, reference: Any) -> dict[str, CellSummary]:
        """Only built-in rules are known by their names. A user's may do something else the next time."""
        if reference is not None and not _is_built_in(reference):
            return {}
        if specs and not all(map(_is_built_in, specs)):
            return specs.summaries.setdefault(reference, {})
        return self._known.setdefault((specs, reference), {})

    def located(self, rules: Rules) -> ChosenRules | None:
        """Checked rules. A file is looked for in the working directory, then among the folder's copies."""
        if not rules:
            return None
        if isinstance(rules, ChosenRules):
            return rules
        estimators = {name for cell in self.stored.values() for name in cell.record.estimators}
        located = []
        specs: Any = rules if isinstance(rules, list | tuple) else [rules]
        for spec in specs:
            if isinstance(spec, str) and spec not in estimators:
                file = parse_call(spec).file
                if file and (Path(file).exists() or not (self._base / file).exists()):
                    spec = rule(spec)
                else:
                    spec = str(check_study_rule(spec, self._base))
            if not isinstance(spec, str) and not is_submodel_rule(spec):
                check_study_rule(spec)
            located.append(spec)
        return ChosenRules(located)


def _is_built_in(spec: object) -> bool:
    return isinstance(spec, str) and ".py:" not in spec
