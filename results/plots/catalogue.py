"""Which figures a results folder has, and their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.figure import Figure

from ...estimators.errors import MisspecError, unknown
from ...scenarios.record import CellRecord
from ..summary.contenders import Contest
from ..summary.footnotes import progress_notes
from ..summary.frames import setting_label, varying_settings
from ..summary.selection import Where
from ..summary.series import series_of
from . import curves, distributions
from .style import FORMATS, save_figure, styled

if TYPE_CHECKING:
    from ..results import Results, Rules

_HISTOGRAM_REPLICATES = 200_000


@dataclass(eq=False)
class Subject:
    """What one figure is about: the summary's rows for one setting and estimand."""

    results: "Results"
    rows: pd.DataFrame
    rules: "Rules"
    label: str
    setting: str  # the label without the estimand
    _contests: dict[str, Contest] = field(default_factory=dict)

    @cached_property
    def where(self) -> dict[str, Any]:
        return {"cell": list(self.rows.cell.unique()), "estimand": self.rows.estimand.iloc[0]}

    def contest(self, cell: str) -> tuple[CellRecord, Contest]:
        stored = self.results.stored[cell]
        if cell not in self._contests:
            self._contests[cell] = stored.contest(self.results.located(self.rules), self.where["estimand"])
        return stored.record, self._contests[cell]

    def estimates(self, cell: str) -> pd.DataFrame:
        found = self.results.estimates(cell, self.rules, limit=_HISTOGRAM_REPLICATES)
        return found.loc[found.estimand == self.where["estimand"]]

    def intervals(self) -> pd.DataFrame:
        return (
            self.results.intervals(self.rules, where=self.where)
            if self.rows.level.count()
            else pd.DataFrame()
        )

    def radius(self) -> pd.DataFrame:
        is_pair = self.rules and self.rows.rule.nunique() == 2
        return self.results.radius(self.rules if is_pair else None, where=self.where)


KINDS: dict[str, Callable[[Subject], Figure | None]] = {
    "risk": curves.risk,
    "gap": curves.gap,
    "radius": curves.radius,
    "errors": distributions.errors,
    "z": distributions.z,
    "coverage": curves.coverage,
    "status": distributions.status,
}
_ONE_FOR_ALL_ESTIMANDS = ("z", "status")
_NEEDS = {
    "gap": "a finite n·MSE with a limit",
    "radius": "a grid of a that brackets a crossing",
    "coverage": "a study with `intervals = 0.9`",
}


def subjects(results: "Results", rules: "Rules", where: Where | None) -> list[Subject]:
    rules = results.located(rules)
    summary = results.summary(rules, where=where)
    partial = " (partial results)" * bool(progress_notes(results.manifest, len(results.stored), summary))
    varying = varying_settings(summary)
    found = []
    for rows in series_of(summary.query("replicates > 0")):
        head = rows.iloc[0].to_dict()
        truth = f", truth {head['truth']}" if head["truth"] else ""
        label, setting = (setting_label(head, varying, out) + truth + partial for out in ("", "estimand"))
        found.append(Subject(results, rows, rules, label, setting))
    return found


def figures(about: Sequence[Subject], kinds: Sequence[str] = ()) -> Iterator[tuple[str, Figure]]:
    """Each figure of the given kinds, or of all kinds that the study allows, with a name fit for a file."""
    return ((name, figure) for _, name, figure in figures_by_subject(about, kinds))


def figures_by_subject(
    about: Sequence[Subject], kinds: Sequence[str] = ()
) -> Iterator[tuple[Subject, str, Figure]]:
    for kind in kinds:
        if kind not in KINDS:
            raise unknown("kind of figure", kind, KINDS)
    names, seen, drawn = Counter[str](), set(), set()
    for subject in about:
        head = subject.rows.iloc[0]
        for kind in dict.fromkeys(kinds or KINDS):
            is_shared = kind in _ONE_FOR_ALL_ESTIMANDS
            if is_shared and (kind, *subject.where["cell"]) in seen:
                continue
            seen.add((kind, *subject.where["cell"]))
            with styled():
                figure = KINDS[kind](subject)
            if figure is not None:
                words = [kind, head.scenario, *([] if is_shared else [head.estimand])]
                name = "-".join(re.sub(r"[^a-z0-9_]+", "_", word.lower()).strip("_")[:60] for word in words)
                names[name] += 1
                drawn.add(kind)
                yield subject, name + (f"-{names[name]}" if names[name] > 1 else ""), figure
    if kinds and not drawn:
        needs = _NEEDS.get(kinds[0], "a cell with replicates") if about else "a cell with replicates"
        raise MisspecError(f"there is no {kinds[0]} figure to draw: it needs {needs}")


def only_figure(about: Sequence[Subject], kind: str) -> Figure:
    made = figures(about, [kind])
    _, first = next(made)
    if next(made, None):
        raise MisspecError(
            f"there are several {kind} figures, one for each setting and estimand: choose one with `where`, "
            f"as in estimand={about[0].where['estimand']}"
        )
    return first


def save_figures(about: Sequence[Subject], out: Path, kinds: Sequence[str], format: str) -> Iterator[Path]:
    """Write figures into the folder `out`, or one figure to the file `out`."""
    if out.suffix.lower().removeprefix(".") in FORMATS:
        if len(kinds) > 1:
            raise MisspecError(f"{out} can hold one kind of figure; give a folder for more")
        save_figure(only_figure(about, kinds[0] if kinds else "risk"), out)
        yield out
        return
    if re.fullmatch(r"\.(jpe?g|gif|tiff?|eps|ps|webp)", out.suffix.lower()):
        raise unknown("figure format", out.suffix[1:], FORMATS)
    for name, figure in figures(about, kinds if about else ["risk"]):
        save_figure(figure, out / f"{name}.{format}")
        yield out / f"{name}.{format}"
