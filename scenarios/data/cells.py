"""From the text of a table's cells to numbers, without guessing what 1,234 means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from ...estimators.errors import MisspecError, unknown

# Arrow makes these functions at import, so a type checker cannot see them.
pc: Any = pyarrow.compute

_MISSING = [
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "n.a.",
    "nan",
    "null",
    "none",
    "missing",
    ".",
    "-",
    "–",
    "—",
    "?",
]
_TRUTH = {"1": "^(true|yes)$", "0": "^(false|no)$"}
_SPACES = " '’\u00a0\u202f\u2009"
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True, eq=False)
class Cells:
    """One column, as an Arrow array of text or of numbers."""

    source: str
    name: str
    given: Any
    rows: np.ndarray

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The numbers, if all are written as a program would write them."""
        given = self.given
        if given.type == pa.string():
            given = pc.if_else(pc.is_in(given, pa.array(["", "NA"])), None, given)
        try:
            return np.asarray(given.cast(pa.float64()).fill_null(np.nan))
        except pa.ArrowInvalid:
            return None

    @cached_property
    def text(self) -> Any:
        """Trimmed and in lower case, with null for what is missing."""
        text = pc.utf8_lower(pc.utf8_trim(pc.utf8_trim_whitespace(self.given), "\"'"))
        text = pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, pc.replace_substring(text, "−", "-"))
        for digit, words in _TRUTH.items():
            text = pc.replace_substring_regex(text, words, digit)
        return text

    @cached_property
    def misfits(self) -> dict[str, np.ndarray]:
        """For each decimal mark, the places of the cells that are no numbers with it."""
        return {
            mark: np.flatnonzero(
                ~np.asarray(pc.match_substring_regex(self.text, _number(mark)).fill_null(True))
            )
            for mark in _OTHER_MARK
        }

    @property
    def mark(self) -> str | None:
        """The decimal mark that fits more cells than the other."""
        point, comma = map(len, self.misfits.values())
        return None if point == comma else "." if point < comma else ","

    def read_with(self, mark: str) -> np.ndarray:
        if len(self.misfits[mark]):
            place = self.misfits[mark][0]
            other_fits = place not in self.misfits[_OTHER_MARK[mark]]
            raise self.fault(
                place, f"is not a number with the decimal mark {mark!r}" if other_fits else "is not a number"
            )
        bare = pc.replace_substring_regex(self.text, f"[+{_SPACES}{_OTHER_MARK[mark]}]", "")
        return np.asarray(pc.replace_substring(bare, mark, ".").cast(pa.float64()).fill_null(np.nan))

    def fault(self, place: int, problem: str) -> MisspecError:
        value = self.given[place].as_py()[:40]
        return MisspecError(f"{self.source}, row {self.rows[place]}: {self.name} = {value!r} {problem}")


def numbers(columns: list[Cells], decimal: str | None, semicolons: bool) -> list[np.ndarray]:
    """Each column's numbers. One that does not show its decimal mark takes that of the others.

    A lone point is taken for the decimal mark, unless `semicolons` or another column hint at commas.
    """
    if decimal not in (None, *_OTHER_MARK):
        raise unknown("decimal mark", decimal, _OTHER_MARK)
    texts = [cells for cells in columns if cells.given.type != pa.float64()]
    commas = semicolons or any(cells.plain is None and cells.mark == "," for cells in texts)
    trusted = decimal == "." or (decimal is None and not commas)

    def read(cells: Cells) -> np.ndarray:
        if cells.plain is not None and (trusted or cells not in texts):
            return cells.plain
        return cells.read_with(decimal or cells.mark or borrowed_mark(cells))

    def borrowed_mark(cells: Cells) -> str:
        shown = {other.mark for other in texts} - {None}
        if len(shown) == 1:
            return str(shown.pop())
        doubtful = pc.match_substring_regex(cells.text, "[.,]" if commas else ",").fill_null(False)
        if np.any(doubtful) and not len(cells.misfits["."]):
            raise cells.fault(
                int(np.argmax(doubtful)), "may have decimals or thousands; give --decimal . or --decimal ,"
            )
        return "."

    return [read(cells) for cells in columns]


def is_blank(text: Any) -> np.ndarray:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(text), ""))


def _number(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_SPACES}{_OTHER_MARK[mark]}]\d{{3}})+"
    return rf"^[+-]?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$"
