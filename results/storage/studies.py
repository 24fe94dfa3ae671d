"""The studies of one results folder, and choosing among them."""

from ...estimators.errors import MisspecError, unknown
from ...estimators.rules.catalogue import PAPER_RULES
from .manifest import CellPlan, Manifest
from .store import Store

EARLIER = "earlier"


def studies_in(store: Store) -> list[Manifest]:
    """Oldest first. Cells that no kept study asks for, as in a folder of format 1, make up `EARLIER`."""
    manifests = store.manifests()
    claimed = {plan.cell for manifest in manifests for plan in manifest.cells}
    unclaimed = {cell: store.row_files(cell) for cell in store.stored_cells() if cell not in claimed}
    records = [record for cell in unclaimed if unclaimed[cell] and (record := store.read_record(cell))]
    records.sort(key=lambda record: (record.scenario, record.n, record.a or 0))
    plans = tuple(CellPlan(record.cell, PAPER_RULES, unclaimed[record.cell][-1].stop) for record in records)
    return [Manifest(EARLIER, "", plans), *manifests] if plans else manifests


def choose_study(store: Store, study: str | None) -> Manifest:
    """The study with this name or id, or by default the current one."""
    if study is None:
        return store.read_manifest()
    studies = studies_in(store)
    matches = [manifest for manifest in studies if str(study) in (manifest.name, manifest.id)]
    if not matches:
        raise unknown("study in this folder", study, [manifest.name for manifest in studies])
    if len(matches) > 1:
        ids = ", ".join(manifest.id for manifest in matches)
        raise MisspecError(f"{len(matches)} studies are named {study!r}: give one's id ({ids}, oldest first)")
    return matches[0]
