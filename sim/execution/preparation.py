"""From a plan to a results folder that is ready for chunks. Whatever can be refused is refused first."""

from collections.abc import Callable
from pathlib import Path

from ...results.storage.chunk_format import Record
from ...results.storage.manifest import Manifest
from ...results.storage.store import Store
from ...results.summary.cell_summary import summarise
from ...results.summary.tally import tally_chunk
from ..studies.plan import Cell, Plan
from ..studies.recipe import RecipeWriter
from .shards import Shard

_REHEARSED_REPLICATES = 2


def prepare(
    plan: Plan, out: Path, shard: Shard, carry_on: Callable[[str], None]
) -> tuple[Store, Manifest, list[Record]]:
    """Make `plan` the current study of the folder `out`. Returns each cell's record too.

    `carry_on` is told of each step, and raises if the run must stop.
    """
    study = plan.study
    for family in plan.families():
        carry_on(f"compiling {family[0].scenario}")
        _rehearse(family[0], study.base)
    for cell in plan.cells:
        carry_on("planning")
        cell.experiment.setting.tolerance  # noqa: B018 (it refuses a singular information)

    store = Store.create(out)
    inputs = store.copy_inputs(study.base, plan.files)
    recipe = RecipeWriter(store, inputs)
    records: dict[str, Record] = {}
    # A record can take a second, so each is stored at once, and shards start with different ones.
    in_turn = sorted(enumerate(plan.cells), key=lambda pair: shard.turn(pair[0]))
    for _, cell in in_turn:
        carry_on(f"computing true values and limits, {len(records):,} of {len(plan.cells):,} cells")
        record = store.read_record(cell.id)
        if record is None:
            record = cell.experiment.record()
            store.write_record(record | {"recipe": recipe(cell.recipe)})
        records[cell.id] = record
    manifest = Manifest(study.name, study.to_toml(), tuple(cell.plan for cell in plan.cells), inputs)
    store.write_manifest(manifest)
    return store, manifest, [records[cell.id] for cell in plan.cells]


def _rehearse(cell: Cell, base: Path) -> None:
    """Compile what the cell needs: faults show before anything is written, and workers find it cached."""
    experiment = cell.experiment
    if experiment.needs_processes:
        experiment = cell.recipe._replace(options=cell.recipe.options | {"estimators": []}).experiment(base)
    record, arrays = experiment.record(), experiment.simulate(0, _REHEARSED_REPLICATES)
    assert arrays
    summarise(record, cell.plan, tally_chunk(record, cell.plan, 0, arrays, base), base)
