"""From a plan to a results folder that is ready for chunks. Whatever can be refused is refused first."""

from collections.abc import Callable
from pathlib import Path

from ..results.cell_summary import summarise
from ..results.chunk_format import Record
from ..results.manifest import Manifest
from ..results.store import Store
from ..results.tally import tally_chunk
from .plan import Cell, Plan
from .recipe import RecipeWriter
from .supervision import Abandoned

_REHEARSED_REPLICATES = 2


def prepare(plan: Plan, out: Path, stopping: Callable[[], bool]) -> tuple[Store, Manifest, list[Record]]:
    """Make `plan` the current study of the folder `out`. Returns each cell's record too."""
    study, found = plan.study, Store.find(out)

    def carry_on() -> None:
        if stopping():
            raise Abandoned

    records: dict[str, Record] = {}
    new: list[Cell] = []
    for cell in plan.cells:
        carry_on()
        stored = found and found.read_record(cell.id)
        records[cell.id] = stored or cell.experiment.record()
        if not stored:
            new.append(cell)
    for first, *_ in plan.families():
        carry_on()
        _rehearse(first, records[first.id], study.base)

    carry_on()
    store = Store.create(out)
    inputs = store.copy_inputs(study.base, plan.files)
    recipe = RecipeWriter(store, inputs)
    for cell in new:
        carry_on()
        store.write_record(records[cell.id] | {"recipe": recipe(cell.recipe)})
    manifest = Manifest(study.name, study.to_toml(), tuple(cell.plan for cell in plan.cells), inputs)
    store.write_manifest(manifest)
    return store, manifest, [records[cell.id] for cell in plan.cells]


def _rehearse(cell: Cell, record: Record, base: Path) -> None:
    """Compile what the cell needs: faults show before anything is written, and workers find it cached."""
    experiment = cell.experiment
    if experiment.needs_processes:
        experiment = cell.recipe._replace(options=cell.recipe.options | {"estimators": []}).experiment(base)
        record = experiment.record()
    arrays = experiment.simulate(0, _REHEARSED_REPLICATES)
    assert arrays
    summarise(record, cell.plan, tally_chunk(record, cell.plan, 0, arrays, base), base)
