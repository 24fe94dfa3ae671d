"""A table before it has a format."""

import re
import string
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace

from .numbers import EXACT

_WHOLE_PART = re.compile(r"\(?(?P<sign>[-<>]?)(?P<digits>\d*)")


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

    @property
    def whole_part(self) -> re.Match[str]:
        """What a number has before its decimal point: a bracket, a `sign` and `digits`."""
        match = _WHOLE_PART.match(self.text)
        assert match
        return match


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

    def column(self, index: int) -> list[Entry]:
        return [row[index] for row in self.rows]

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
    """`formulas` are the pieces of text, with their dollar signs, that a user has declared to be maths."""

    tables: list[Table]
    notes: list[str] = field(default_factory=list)
    caption: str = ""
    label: str = ""
    formulas: frozenset[str] = frozenset()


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


def paddings(column: list[Entry], sign: str, digit: str) -> list[str]:
    """For each entry, the blanks as wide as a sign and a digit that bring its decimal point into line."""
    wholes = [entry.whole_part for entry in column if entry.is_number]
    has_sign = any(whole["sign"] for whole in wholes)
    most_digits = max((len(whole["digits"]) for whole in wholes), default=0)

    def padding(whole: re.Match[str]) -> str:
        lacks_sign = has_sign and not whole["sign"]
        return (sign if lacks_sign else "") + digit * (most_digits - len(whole["digits"]))

    return [padding(e.whole_part) if e.is_number and "inf" not in e.text else "" for e in column]


def spelled(
    text: str, formulas: Collection[str], words: Callable[[str], str], maths: Callable[[str], str]
) -> str:
    """The text in a format that has one way to write words, and another for declared formulas."""
    if not formulas:
        return words(text)
    pieces = re.split(f"({'|'.join(map(re.escape, sorted(formulas)))})", text)
    return "".join(maths(piece) if index % 2 else words(piece) for index, piece in enumerate(pieces))


def header_lines(name: str) -> list[str]:
    """A call's arguments go under its name, and so does a name under its file."""
    if "$" in name:  # a formula must stay whole
        return [name]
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
