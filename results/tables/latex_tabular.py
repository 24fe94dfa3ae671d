"""One table as LaTeX tabulars, none of which is too wide or too long for a page.

Widths are in ems of \\footnotesize, and heights in its lines, so they hold at any size of type.
"""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from .latex_text import ems, escape
from .numbers import EXACT
from .page import Entry, Table, header_lines, paddings, spelled

COLUMN_EMS = 22.0  # the article class's narrowest in two columns
_GAP = 0.8  # between columns
_SHRINKAGE = 1.08  # \footnotesize over \scriptsize, at least
_HANGING = "\\llap{(}"
_BOLD = 1.15
_SHORT_HEADING = 4.5
_NARROWEST_WRAP = 4.0
_SLACK = 0.75  # the share of a ragged line that words fill, at least
_BETWEEN_GROUPS = 0.45
_RULES = 2.5  # booktabs' three, and the space around a tabular


@dataclass(frozen=True)
class Block:
    """LaTeX that stays on one page."""

    source: str
    height: float
    width: float = 0


@dataclass(frozen=True)
class Typesetter:
    """Sets text and tables in a measure of `width`."""

    width: float
    formulas: Collection[str]

    def words(self, text: str, longest_word: float = math.inf) -> str:
        return spelled(text, self.formulas, lambda piece: escape(piece, longest_word), str)

    def ems(self, text: str) -> float:
        def as_wide(formula: str) -> str:
            """Each command prints about one symbol, and a relation has space around it."""
            symbols = re.sub(r"[${}^_ ]", "", re.sub(r"\\[A-Za-z]+", "X", formula))
            return re.sub(r"[-+=<>]", "XX", symbols)

        return ems(spelled(text, self.formulas, str, as_wide))

    def paragraph(self, text: str, width: float) -> Block:
        """Text that wraps within `width`."""
        is_crowded = any(self.ems(word) > width for word in text.split())
        # No glyph is much wider than an em, but for a code point.
        source = self.words(text, max(width // (1.1 if text.isascii() else 5), 1) if is_crowded else math.inf)
        size = self.ems(text)
        return Block(source, 1 if size <= width else math.ceil(size / (_SLACK * width)), min(size, width))

    def tabulars(self, table: Table, height: float, reserve: float = 0) -> Iterator[Block]:
        """A table that is too wide is narrowed step by step, and only then split into panels.

        `reserve` is the height that must be left under its last rows.
        """
        if not table.header:
            yield Block("", 0)
            return
        table = replace(table, keys=table.keys or _identifying(table))
        stacked = table.stacked()
        columns = self._columns(stacked)
        room = min(self.width, COLUMN_EMS) if _total(columns) <= COLUMN_EMS else self.width
        if all(len(group) == 1 for group in table.groups) and _total(inline := self._columns(table)) <= room:
            yield from self._parts(table, inline, height, reserve)
            return
        table = stacked
        if _total(columns) > self.width:
            columns = self._columns(table, wraps_headings=True)
        if _total(columns) > _SHRINKAGE * self.width:
            table = _without_constant_keys(table)
            columns = self._columns(table, wraps_headings=True)
        if self.width < _total(columns) <= _SHRINKAGE * self.width:
            yield from self._parts(table, columns, height, reserve, is_small=True)
            return
        keys = min(table.keys, len(columns) - 1)
        widest = max((column[0].width for column in columns), default=0)
        while widest > _NARROWEST_WRAP and _least_total(columns, keys) > self.width:
            widest = max(0.9 * widest, _NARROWEST_WRAP)
            columns = self._columns(table, wraps_headings=True, widest=widest)
        while keys > 0 and _least_total(columns, keys) > self.width:
            keys -= 1
        for panel in self._panels(columns[:keys], columns[keys:]):
            yield from self._parts(table, panel, height, reserve)

    def _columns(
        self, table: Table, *, wraps_headings: bool = False, widest: float = math.inf
    ) -> list[list[Block]]:
        """Each column's heading, which has the width of the whole column, and then its entries."""
        columns = []
        for index, name in enumerate(table.header):
            entries = table.column(index)
            padded = zip(entries, paddings(entries, "-", "0"), strict=True)
            body = [self._entry(entry, padding, widest) for entry, padding in padded]
            width = max((cell.width for cell in body), default=0)
            lines = header_lines(name)
            if wraps_headings:
                lines = [part for line in lines for part in self._wrapped(line, max(width, _SHORT_HEADING))]
            heading = [self._cell(line, widest) for line in lines]
            width = max(width, *(line.width for line in heading))
            source = "\n".join(line.source for line in heading)
            columns.append([Block(source, sum(line.height for line in heading), width), *body])
        return columns

    def _wrapped(self, heading: str, width: float) -> list[str]:
        if "$" in heading:
            return [heading]
        lines = [""]
        for word in re.split(r"(?<=[ _])", heading):
            if lines[-1] and self.ems((lines[-1] + word).rstrip()) > width:
                lines.append("")
            lines[-1] += word
        return [line.rstrip() for line in lines]

    def _cell(self, text: str, widest: float) -> Block:
        cell = self.paragraph(text, widest)
        if cell.height == 1:
            return cell
        return replace(cell, source=f"\\parbox[t]{{{widest:.1f}em}}{{\\raggedright {cell.source}\\strut}}")

    def _entry(self, entry: Entry, padding: str, widest: float) -> Block:
        cell = _number(entry, padding) if entry.is_number else self._cell(entry.text, widest)
        if entry.error:
            error = _number(Entry(entry.error), "") if entry.error != EXACT else self._cell(EXACT, math.inf)
            cell = Block(
                f"{cell.source} {error.source.replace(_HANGING, '(')}", 1, cell.width + error.width + _GAP
            )
        if not entry.marks:
            return cell
        marked = f"{cell.source}\\textsuperscript{{{entry.marks}}}"
        return Block(marked, cell.height, cell.width + 0.9 * ems(entry.marks))

    def _panels(self, keys: list[list[Block]], others: list[list[Block]]) -> list[list[list[Block]]]:
        """As few as can be, with the columns shared evenly among them. Each repeats the keys."""
        panels = []
        for count in range(1, len(others) + 1):
            ends = [math.ceil(k * len(others) / count) for k in range(count + 1)]
            panels = [[*keys, *others[ends[k] : ends[k + 1]]] for k in range(count)]
            if all(_total(panel) <= self.width for panel in panels):
                break
        return panels

    def _parts(
        self,
        table: Table,
        columns: list[list[Block]],
        height: float,
        reserve: float,
        *,
        is_small: bool = False,
    ) -> Iterator[Block]:
        """Each repeats the title and the headings."""
        headings, *rows = zip(*columns, strict=True)
        width = _total(columns)
        title = self.paragraph(table.title, min(self.width, max(width, COLUMN_EMS)))
        head = f"{title.source}\\par\\nopagebreak\\smallskip\n" if table.title else ""
        head += "{\\scriptsize\n" if is_small else ""
        head += f"\\begin{{tabular}}{{@{{}}{'l' * len(columns)}@{{}}}}\n\\toprule\n"
        lines = [heading.source.split("\n") for heading in headings]
        for depth in range(max(map(len, lines))):
            head += " & ".join(each[depth] if depth < len(each) else "" for each in lines) + " \\\\\n"
        foot = "\\bottomrule\n\\end{tabular}" + ("}\n" if is_small else "\n")
        fixed = _RULES + max(heading.height for heading in headings) + (title.height if table.title else 0)

        # A panel may have no standard errors, and so nothing on their lines.
        remaining = iter(rows)
        filled = [
            [row for row in itertools.islice(remaining, len(group)) if any(cell.source for cell in row)]
            for group in table.groups
        ]
        is_spaced = any(len(group) > 1 for group in filled)
        groups = []
        for own in filled:
            source = "".join(" & ".join(cell.source for cell in row) + " \\\\\n" for row in own)
            depth = sum(max(cell.height for cell in row) for row in own)
            groups.append(Block(source, depth + (_BETWEEN_GROUPS if is_spaced else 0)))
        *parts, last = packed(groups, height - fixed)
        if len(last) > 1 and sum(group.height for group in last) > height - fixed - reserve:
            fitting = len(packed(last[::-1], height - fixed - reserve)[0])
            cut = max(len(last) - fitting, len(last) // 2)
            parts, last = [*parts, last[:cut]], last[cut:]
        for part in [*parts, last]:
            body = ("\\addlinespace\n" if is_spaced else "").join(group.source for group in part)
            yield Block(f"{head}\\midrule\n{body}{foot}", fixed + sum(g.height for g in part), width)


def packed(blocks: list[Block], height: float) -> list[list[Block]]:
    """The blocks in order, in runs that are each within `height`."""
    runs: list[list[Block]] = [[]]
    for block in blocks:
        if runs[-1] and sum(each.height for each in runs[-1]) + block.height > height:
            runs.append([])
        runs[-1].append(block)
    return runs


def _number(entry: Entry, padding: str) -> Block:
    """A bracket hangs to the left, and what a number lacks before its point is left blank."""
    bare = entry.text.removeprefix("(")
    text = re.sub(r"e(-?)\+?0*(\d+)", r"\\cdot10^{\1\2}", bare).replace("inf", r"\infty")
    text = re.sub(r"^-|[<>]", r"{\g<0>}", text)  # as signs, with no space around them
    text = f"\\mathbf{{{text}}}" if entry.is_best else text
    text = (_HANGING if bare != entry.text else "") + text
    blank = f"\\phantom{{{padding}}}" if padding else ""
    as_wide = (padding + bare).replace("-", "+").replace("e", " . 10")
    return Block(f"${blank}{text}$", 1, ems(as_wide) * (_BOLD if entry.is_best else 1))


def _total(columns: list[list[Block]]) -> float:
    return sum(column[0].width + _GAP for column in columns) - _GAP


def _least_total(columns: list[list[Block]], keys: int) -> float:
    """The width of the widest panel, if each had one column beside the keys."""
    return max((_total([*columns[:keys], column]) for column in columns[keys:]), default=0)


def _without_constant_keys(table: Table) -> Table:
    """A key that has one value in every row goes into the title. The last key always stays."""
    firsts = [group[0] for group in table.groups]
    constant = [key for key in range(table.keys - 1) if len({row[key] for row in firsts}) == 1]
    said = [f"{table.header[key]} = {firsts[0][key].text}" for key in constant]
    kept = replace(table, keys=0).panel(c for c in range(len(table.header)) if c not in constant)
    return replace(kept, title=", ".join(filter(None, [table.title, *said])), keys=table.keys - len(constant))


def _identifying(table: Table) -> int:
    """How many of the first columns it takes to tell the rows apart."""
    rows = table.rows
    for count in range(1, len(table.header)):
        if len({tuple(row[:count]) for row in rows}) == len(rows):
            return count
    return 1
