"""From a study to its cells. Planning checks everything and writes nothing."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...estimators.errors import MisspecError
from ...estimators.rules.catalogue import Context, check_study_rule, needs_of
from ...estimators.specs.user_code import forget_files
from ...results.storage.chunk_format import row_bytes
from ...results.storage.chunks import Grid, Stretch, chunk_size, most_rows
from ...results.storage.manifest import CellPlan
from ...results.storage.recipe import Recipe
from ...results.summary.precision import FINENESS
from ...scenarios.cells.design_points import over_design
from ...scenarios.cells.experiment import Experiment
from ...scenarios.cells.setting import Setting
from .budget import largest_share
from .study import Study, naming_sweep
from .sweep import Sweep

# Coarse stretches make few files, and fine ones share out evenly.
_FINENESS_OF_ROWS, _FINENESS_OF_SUMS = 8, 4
_LEAST_SECONDS, _LEAST_SECONDS_AN_OBSERVATION = 1e-7, 5e-10


@dataclass(frozen=True)
class Cell:
    """`family` is the same for the cells of one scenario in one sweep, which share their compiled code."""

    recipe: Recipe
    experiment: Experiment
    plan: CellPlan
    scenario: str
    family: tuple[int, int]

    @property
    def id(self) -> str:
        return self.plan.cell

    @property
    def n(self) -> int:
        return self.recipe.setting["n"]

    def next_generation(self) -> "Cell":
        """The same cell under a new id, for code that no longer gives the replicates stored under this."""
        options: dict[str, Any] = self.recipe.options | {"generation": self.experiment.generation + 1}
        experiment = Experiment(self.experiment.setting, self.recipe.departure, **options)
        plan = replace(self.plan, cell=experiment.id)
        return replace(self, recipe=self.recipe._replace(options=options), experiment=experiment, plan=plan)

    @property
    def grid(self) -> Grid:
        return self.plan.grid(self.n)

    @property
    def replicates(self) -> int:
        """The most that are to be made."""
        return 0 if self.experiment.skipped else self.plan.replicates

    @property
    def row_bytes(self) -> int:
        return _row_bytes(self.experiment)

    @property
    def methods(self) -> int:
        return len(self.plan.rules) + len(self.experiment.estimators)

    @property
    def summary_rows(self) -> int:
        return self.methods * len(self.experiment.estimands)

    @property
    def least_seconds(self) -> float:
        """No machine makes one of its replicates faster."""
        return _LEAST_SECONDS + _LEAST_SECONDS_AN_OBSERVATION * self.n * (1 + self.experiment.bootstrap)

    def stretch(self, replicate: int, shards: int = 1) -> Stretch:
        """The most that one file holds. Shards share these out, and precision is tested at their ends."""
        plan, grid = self.plan, self.grid
        if not plan.keeps(replicate):
            return grid.stretch(replicate, FINENESS if plan.precision else _FINENESS_OF_SUMS * shards)
        turn, stop = grid.stretch(
            replicate, FINENESS if plan.precision else _FINENESS_OF_ROWS, most_rows(self.row_bytes)
        )
        return Stretch(turn, min(stop, plan.kept or stop))

    def within(self, share: float) -> "Cell":
        """Keeping the rows of the whole chunks that fit in so many bytes, and of its first in any case."""
        if self.plan.replicates * self.row_bytes <= share:
            return self
        kept = max(self.grid.floor(int(share // self.row_bytes)), self.grid.after(0))
        return replace(self, plan=replace(self.plan, kept=kept)) if kept < self.plan.replicates else self


@dataclass(frozen=True)
class Plan:
    """The cells of a study in order, each once, and the user's files that they name."""

    study: Study
    cells: list[Cell]
    files: set[str]

    @classmethod
    def of(cls, study: Study) -> "Plan":
        cells: dict[str, Cell] = {}
        files: set[str] = set()
        named: dict[str, Any] = {}
        forget_files()
        for index, sweep in enumerate(study.sweeps):
            with naming_sweep(index, len(study.sweeps)):
                rules = _checked_rules(sweep.rules, study.base, files, named)
                for cell in _cells(sweep, index, rules, study.base, files):
                    cells[cell.id] = _joined(cells[cell.id], cell) if cell.id in cells else cell
        share = largest_share([cell.plan.replicates * cell.row_bytes for cell in cells.values()], study.keep)
        return cls(study, [cell.within(share) for cell in cells.values()], files)

    @property
    def needs_processes(self) -> bool:
        return any(cell.experiment.needs_process for cell in self.cells)

    def families(self) -> list[list[Cell]]:
        """The cells that are not skipped, by family."""
        running = (cell for cell in self.cells if not cell.experiment.skipped)
        return [list(cells) for _, cells in itertools.groupby(running, lambda cell: cell.family)]


def _row_bytes(experiment: Experiment) -> int:
    return row_bytes(len(experiment.estimands), len(experiment.extras))


def _checked_rules(specs: list[Any], base: Path, files: set[str], named: dict[str, Any]) -> tuple[Any, ...]:
    """Each rule once, in its one spelling. `named` has those of all sweeps so far."""
    rules: dict[str, Any] = {}
    for spec in specs:
        call = check_study_rule(spec, base)
        rule = str(call) if isinstance(spec, str) else spec
        rules[str(call)] = rule
        if named.setdefault(str(call), rule) != rule:
            raise MisspecError(f"two rules are both named {str(call)!r}: give each function its own name")
        if call.file:
            files.add(call.file)
    return tuple(rules.values())


def _cells(sweep: Sweep, index: int, rules: tuple[Any, ...], base: Path, files: set[str]) -> Iterator[Cell]:
    keys = ("seed", "estimands", "intervals", "bootstrap", "estimators", "quantities")
    targets = ("replicates", "controls", "interval_weight", "precision", "level", "null")
    asked = CellPlan("", rules, **{key: getattr(sweep, key) for key in targets})
    grid = itertools.product(enumerate(sweep.scenario), sweep.settings, sweep.z, sweep.n)
    for (place, scenario), shared, z, n in grid:
        arguments = {"scenario": scenario, "n": n, **shared}
        setting = Setting(**arguments, base=base)
        files.update(setting.files)
        context = Context(n, setting.gamma_names, None, base, z)
        needs = {
            name for rule in rules for name in needs_of(rule, context, with_errors=bool(sweep.intervals))
        }
        options: dict[str, Any] = {key: getattr(sweep, key) for key in keys} | {
            "z": z,
            "needs": sorted(needs),
        }
        options["estimands"] = [each for spec in sweep.estimands for each in over_design(setting, spec)]
        for departure in sweep.departures:
            experiment = Experiment(setting, departure, **options)
            files.update(experiment.files)
            for estimator in experiment.estimators:
                if estimator.name in (*rules, "narrow", "wide"):
                    raise MisspecError(f"the estimator {estimator.name} has a rule's name: give it another")
            recipe = Recipe(arguments, departure, options)
            chunk = chunk_size(n, _row_bytes(experiment), experiment.bootstrap, experiment.has_unknown_cost)
            plan = replace(asked, cell=experiment.id, chunk=chunk)
            yield Cell(recipe, experiment, plan, setting.name, (index, place))


def _joined(first: Cell, second: Cell) -> Cell:
    """A cell that two sweeps ask for gets the rules of both, and the more demanding of their targets."""
    one, other = first.plan, second.plan
    for key in ("controls", "interval_weight", "level", "null"):
        if getattr(one, key) != getattr(other, key):
            raise MisspecError(
                f"an earlier sweep gives the cell {first.experiment.label} another value of {key}"
            )
    plan = replace(
        one,
        rules=(*one.rules, *(rule for rule in other.rules if rule not in one.rules)),
        replicates=max(one.replicates, other.replicates),
        precision=one.precision and other.precision and min(one.precision, other.precision),
    )
    return replace(first, plan=plan)
