"""The notes under a summary table."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from ..storage.manifest import Manifest

_NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_MOST_VARIANTS = 3


def condensed(notes: Iterable[str]) -> dict[str, str]:
    """The footnote for each note. Many that differ only in their first number share one, with a range."""
    families = defaultdict(list)
    for note in dict.fromkeys(notes):
        families[tuple(_NUMBER.split(note, 1)[::2])].append(note)
    return {
        note: note if len(family) <= _MOST_VARIANTS else ranged
        for family in families.values()
        for ranged in [_ranged(family)]
        for note in family
    }


def progress_notes(manifest: Manifest, started: int, frame: pd.DataFrame) -> list[str]:
    """Whether the rows of `frame` rest on all that the study asks for."""
    cells = frame.drop_duplicates("cell")
    counts = {
        "not started": len(manifest.cells) - started,
        "short of replicates": int((cells.replicates < cells.replicates_wanted).sum()),
    }
    lacking = " and ".join(f"{count} {state}" for state, count in counts.items() if count)
    if not lacking:
        return []
    return [
        f"These results are partial: of {len(manifest.cells)} cells, {lacking}. `misspec run` completes them."
    ]


def method_note(manifest: Manifest, frame: pd.DataFrame) -> list[str]:
    """How many replicates, which z, and whether control variates were on."""
    run = frame.query("replicates > 0")
    if run.empty:
        return []
    fewest, most = run.replicates.min(), run.replicates.max()
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    shown = set(run.cell)
    states = {"on" if plan.controls else "off" for plan in manifest.cells if plan.cell in shown}
    controls = " and ".join(sorted(states, reverse=True))
    if controls == "on" and "controlled" in run and not run.controlled.any():
        controls = "on, but of no use here"
    return [f"{count} replicates a cell; z = {', '.join(run.z.unique())}; control variates {controls}."]


def _ranged(family: list[str]) -> str:
    pieces = zip(*(_NUMBER.split(note, 1) for note in family), strict=True)
    return "".join(
        variants[0]
        if len(set(variants)) == 1
        else f"{min(variants, key=float)} to {max(variants, key=float)}"
        for variants in pieces
    )
