"""Tables for a terminal or a log."""

import itertools
import shutil
import sys
import textwrap

from rich.cells import cell_len

from .page import Entry, Page, Table, header_lines, one_line

BEST = "*"
_WIDTH_IN_A_FILE = 120
_GAP = 2


def available_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_FILE


def crowding(page: Page, width: int) -> int:
    """0 if the page fits as it is, 1 with standard errors stacked, 2 with narrow gaps too, else 3."""
    if _fits(page.tables, width, _GAP):
        return 0
    stacked = [table.stacked() for table in page.tables]
    return 1 if _fits(stacked, width, _GAP) else 2 if _fits(stacked, width, 1) else 3


def as_text(page: Page, width: int) -> str:
    """As a last resort, a table's columns are split into panels."""
    level = crowding(page, width)
    parts = [_wrap(page.caption, width)]
    for table in page.tables:
        shown = table.stacked() if level else table
        panels = _panels(shown, width) if level == 3 else [shown]
        parts += [_lines(panel, width, 1 if level == 2 else _GAP) for panel in panels]
        parts.append(_wrap_all(table.notes, width))
    return "\n\n".join("\n".join(lines) for lines in [*parts, _wrap_all(page.notes, width)] if lines) + "\n"


def _fits(tables: list[Table], width: int, gap: int) -> bool:
    return all(
        sum(cell_len(column[0]) + gap for column in _columns(table)) - gap <= width for table in tables
    )


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(text), width, subsequent_indent="    ", break_on_hyphens=False)


def _wrap_all(notes: list[str], width: int) -> list[str]:
    return [line for note in notes for line in _wrap(note, width)]


def _panels(table: Table, width: int) -> list[Table]:
    widths = [cell_len(column[0]) + _GAP for column in _columns(table)]
    room = width + _GAP - sum(widths[: table.keys])
    if not table.keys or room < max(widths[table.keys :], default=0):
        return [table]
    panels: list[list[int]] = [[]]
    for column in range(table.keys, len(widths)):
        if sum(widths[c] for c in [*panels[-1], column]) > room:
            panels.append([])
        panels[-1].append(column)
    return [table.panel(columns) for columns in panels]


def _lines(table: Table, width: int, gap: int) -> list[str]:
    lines = [(" " * gap).join(parts).rstrip() for parts in zip(*_columns(table), strict=True)]
    depth = len(lines) - len(table.rows)
    out = [*_wrap(table.title, width), *lines[:depth], "-" * min(max(map(cell_len, lines), default=0), width)]
    body = iter(lines[depth:])
    for previous, group in itertools.pairwise([[], *table.groups]):
        # Deep groups are set apart from each other, and shallow ones where their first key changes.
        if previous and (len(previous) > 2 or (table.keys > 1 and _opens_section(group, previous))):
            out.append("")
        out.extend(itertools.islice(body, len(group)))
    return out


def _opens_section(group: list[list[Entry]], previous: list[list[Entry]]) -> bool:
    return len(previous) > 1 and group[0][0].text != previous[0][0].text


def _columns(table: Table) -> list[list[str]]:
    """Each column's lines, header first, all of one length."""
    headers = [header_lines(one_line(name)) for name in table.header]
    depth, rows = max(map(len, headers), default=1), table.rows
    columns = []
    for index, header in enumerate(headers):
        body = _aligned([row[index] for row in rows])
        lines = [*header, *[""] * (depth - len(header)), *body]
        # A hat takes no room in a terminal, and a Chinese character takes two places.
        sizes = [len(line) if line.isascii() else cell_len(line) for line in lines]
        widest = max(sizes)
        columns.append([line + " " * (widest - size) for line, size in zip(lines, sizes, strict=True)])
    return columns


def _aligned(entries: list[Entry]) -> list[str]:
    """Numbers line up on the decimal point."""
    wholes = [_whole_length(entry) if entry.is_number else None for entry in entries]
    longest = max((whole for whole in wholes if whole is not None), default=0)
    return [
        " " * (0 if whole is None else longest - whole)
        + one_line(entry.joined)
        + (BEST if entry.is_best else "")
        + (f" [{entry.marks}]" if entry.marks else "").removeprefix("" if entry.text else " ")
        for entry, whole in zip(entries, wholes, strict=True)
    ]


def _whole_length(number: Entry) -> int:
    return max(number.whole_part.end(), 1)
