"""A table before it has a format."""

import string
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from .numbers import EXACT


@dataclass(frozen=True)
class Entry:
    """What one place in a table holds. All of it is plain text, which each format escapes."""

    text: str = ""
    error: str = ""
    marks: str = ""
    is_number: bool = False
    is_best: bool = False

    @property
    def joined(self) -> str:
        return f"{self.text} {self.error}".rstrip()


Row = list[Entry]


@dataclass(frozen=True)
class Table:
    """Rows come in groups, which stay together. The first `keys` columns say what a row is about."""

    title: str
    header: list[str]
    groups: list[list[Row]]
    keys: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group]

    def is_numeric(self, column: int) -> bool:
        return any(row[column].is_number for row in self.rows)

    def stacked(self) -> "Table":
        """Narrower: each standard error goes under its estimate."""
        groups = [[line for row in group for line in _stack(row)] for group in self.groups]
        return replace(self, groups=groups)

    def panel(self, columns: Iterable[int]) -> "Table":
        """The keys and some of the other columns."""
        kept = [*range(self.keys), *columns]
        groups = [[[row[c] for c in kept] for row in group] for group in self.groups]
        return replace(self, header=[self.header[c] for c in kept], groups=groups)


@dataclass(frozen=True)
class Page:
    tables: list[Table]
    notes: list[str] = field(default_factory=list)


class Footnotes:
    """Hands out a letter for each different note."""

    def __init__(self) -> None:
        self.marks: dict[str, str] = {}

    def mark(self, note: str) -> str:
        turn, letter = divmod(len(self.marks), 26)
        return self.marks.setdefault(note, string.ascii_lowercase[letter] + (str(turn + 1) if turn else ""))

    def marks_of(self, notes: Iterable[str]) -> str:
        marks = {self.mark(note) for note in notes}
        return ",".join(mark for mark in self.marks.values() if mark in marks)

    def lines(self) -> list[str]:
        return [f"[{mark}] {note}" for note, mark in self.marks.items()]


def header_lines(name: str) -> list[str]:
    """A call's arguments go under its name, and so does a name under its file."""
    file, colon, call = name.rpartition(".py:")
    head, bracket, arguments = call.partition("(")
    return [line for line in (file + colon, head.rstrip(), bracket + arguments) if line] or [""]


def one_line(text: str) -> str:
    """Line breaks and terminal codes in a user's text would break a table, so they become spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _stack(row: Row) -> list[Row]:
    if not any(entry.error for entry in row):
        return [row]
    estimates = [Entry(e.text, "", e.marks, e.is_number, e.is_best) for e in row]
    return [estimates, [Entry(e.error, is_number=e.error not in ("", EXACT)) for e in row]]
