"""Telling apart things of one study that differ but share a name, such as a.py:model and b.py:model."""

from collections import defaultdict
from dataclasses import replace

from ...scenarios.record import CellRecord, Departure


def told_apart(records: list[CellRecord]) -> list[CellRecord]:
    """The records, with a digest after each name that stands for more than one thing."""
    meanings: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for record in records:
        for thing, identity in _identities(record).items():
            meanings[_context(record, thing)].add(identity)
    if all(len(identities) == 1 for identities in meanings.values()):
        return records
    return [_renamed(record, meanings) for record in records]


def _identities(record: CellRecord) -> dict[str, str]:
    # A record of format 1 has only the name that the study gave.
    return record.identities or {"scenario": str(record.recipe.get("setting", {}).get("scenario"))[-30:]}


def _context(record: CellRecord, thing: str) -> tuple[str, ...]:
    """What else a reader sees beside a thing's name."""
    return record.scenario, str(record.options), (record.truth or "") if thing == "truth" else "", thing


def _renamed(record: CellRecord, meanings: dict[tuple[str, ...], set[str]]) -> CellRecord:
    def shown(thing: str, name: str) -> str:
        is_shared = len(meanings[_context(record, thing)]) > 1
        return f"{name}#{_identities(record)[thing]}" if is_shared else name

    estimators = {name: shown(f"estimator {name}", name) for name in record.estimators}
    extras = {
        f"{part}[{old}]": f"{part}[{new}]"
        for old, new in estimators.items()
        for part in ("estimator", "raised")
    }
    return replace(
        record,
        scenario=shown("scenario", record.scenario),
        departure=Departure("truth", shown("truth", record.truth)) if record.truth else record.departure,
        estimands=[
            replace(each, name=shown(f"estimand {each.name}", each.name)) for each in record.estimands
        ],
        estimators=list(estimators.values()),
        extras=[extras.get(name, name) for name in record.extras],
    )
