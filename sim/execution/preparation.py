"""From a plan to a results folder that is ready for chunks. Whatever can be refused is refused first."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...estimators.errors import MisspecError
from ...estimators.release import release
from ...results.storage.manifest import Manifest
from ...results.storage.recipe import RecipeWriter
from ...results.storage.store import Store
from ...results.summary.labels import told_apart
from ...results.summary.measures import MEASURES
from ...results.summary.methods import is_built_in
from ...results.summary.problem import own_problems
from ...results.summary.running_tally import RunningTally
from ...scenarios.conformance.screening import screen
from ...scenarios.record import CellRecord
from ..studies.plan import Cell, Plan
from .disk_space import lacking
from .shards import Shard
from .tasks import SpotCheck
from .workers import Threads

_REHEARSED_REPLICATES = 2


def prepare(
    plan: Plan, out: Path, shard: Shard, workers: Threads, carry_on: Callable[[str], None]
) -> tuple[Store, Manifest, list[Cell], list[CellRecord]]:
    """Make `plan` the current study of the folder `out`. Returns its cells as stored, and their records.

    `carry_on` is told of each step, and raises if the run must stop.
    """
    study, existing = plan.study, Store.find(out)
    if existing and shard.total > 1 and existing.stored_cells():
        existing.check_writer("this shard", ", or if no other shard is running, resume once without --shard")
    current = _current_records(existing, plan.cells)
    new = [cell for cell in plan.cells if cell.id not in current]
    for cell in new:
        carry_on("planning")
        cell.experiment.setting.tolerance  # noqa: B018 (it refuses a singular information)
    if new or not (existing and _is_done(existing, plan, current)):
        for family in plan.families():
            carry_on(f"compiling {family[0].scenario}")
            rehearse(family[0], study.base)
    for cell in new:
        carry_on(f"checking {cell.scenario}")
        _screen(cell)

    store = Store.create(out)
    carry_on("remaking a few stored replicates")
    cells = _reusable(plan.cells, store, workers)
    inputs = store.copy_inputs(study.base, plan.files)
    recipe = RecipeWriter(store, inputs)
    records: dict[str, CellRecord] = {}
    # A record can take a second, so each is stored at once, and shards start with different ones.
    for _, cell in sorted(enumerate(cells), key=lambda pair: shard.first_turn(pair[0])):
        carry_on(f"computing true values and limits, {len(records):,} of {len(cells):,} cells")
        record = current.get(cell.id) or _current_records(store, [cell]).get(cell.id)
        if record is None:
            record = replace(cell.experiment.record(), recipe=recipe(cell.recipe))
            store.write_record(record)
        records[cell.id] = record
    manifest = Manifest(study.name, study.to_toml(), tuple(cell.plan for cell in cells), inputs)
    store.write_manifest(manifest)
    return store, manifest, cells, told_apart([records[cell.id] for cell in cells])


def _current_records(store: Store | None, cells: list[Cell]) -> dict[str, CellRecord]:
    """The stored records that this release, and the estimands as they now are, would write again."""
    stored = ((cell, store and store.read_record(cell.id)) for cell in cells)
    return {
        cell.id: record
        for cell, record in stored
        if record and record.release == release() and cell.experiment.declares(record)
    }


def _is_done(store: Store, plan: Plan, records: dict[str, CellRecord]) -> bool:
    """Whether this very study, with no rules but built-in ones, has a file for every replicate."""
    return (
        store.is_current(tuple(cell.plan for cell in plan.cells))
        and all(is_built_in(rule) for cell in plan.cells for rule in cell.plan.rules)
        and all(records[cell.id].skipped or not lacking(store, cell, plan.study.base) for cell in plan.cells)
    )


def _screen(cell: Cell) -> None:
    experiment = cell.experiment
    if not (experiment.setting.is_built_in or experiment.truth or experiment.skipped):
        try:
            screen(experiment.source, cell.plan.replicates)
        except MisspecError as error:
            raise MisspecError(f"{experiment.label}: {error}") from None


def _reusable(cells: list[Cell], store: Store, workers: Threads) -> list[Cell]:
    """Each cell under the first of its ids whose stored replicates, if any, its Python code still makes."""
    cells, unchecked = list(cells), [k for k, cell in enumerate(cells) if cell.experiment.has_python_code]
    while unchecked := [k for k in unchecked if store.row_files(cells[k].id)]:
        passed = workers.spot_check([SpotCheck(store, cells[k].experiment) for k in unchecked])
        unchecked = [k for k in unchecked if not passed[cells[k].id]]
        for k in unchecked:
            cells[k] = cells[k].next_generation()
    return cells


def rehearse(cell: Cell, base: Path) -> None:
    """Compile what the cell needs: faults show before anything is written, and workers find it cached."""
    experiment = cell.experiment
    if experiment.estimators:
        experiment = cell.recipe._replace(options=cell.recipe.options | {"estimators": []}).experiment(base)
    running = RunningTally(own_problems(experiment.record(), cell.plan, base), MEASURES, cell.plan)
    running.add(0, experiment.simulate(0, _REHEARSED_REPLICATES))
    running.summary()
