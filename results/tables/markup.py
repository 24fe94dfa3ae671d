"""Tables as Markdown and as HTML."""

import html
import itertools
import re
from collections.abc import Collection

from rich.cells import cell_len

from .page import Entry, Page, Table, one_line, paddings, spelled

# An underscore inside a word is not emphasis, and most of ours are there.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_IN_A_MARKDOWN_FORMULA = {"\\|": r"\Vert ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt "}
_PUNCTUATION_SPACE, _FIGURE_SPACE = "\u2008", "\u2007"  # Markdown would drop plain spaces

Formulas = Collection[str]


def as_markdown(page: Page) -> str:
    parts = [f'<a id="{page.label}"></a>'] if page.label else []
    if page.caption:
        parts.append(_markdown_paragraph(page.caption, page.formulas))
    for table in page.tables:
        if table.title:
            parts.append(_markdown_paragraph(table.title, page.formulas))
        parts.append(_markdown_table(table, page.formulas))
        parts += [_markdown_paragraph(note, page.formulas) for note in table.notes]
    return "\n\n".join([*parts, *(_markdown_paragraph(note, page.formulas) for note in page.notes)]) + "\n"


def _markdown(text: str, formulas: Formulas = ()) -> str:
    def words(piece: str) -> str:
        return html.escape(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(piece)), quote=False)

    def maths(formula: str) -> str:
        safe = re.sub(r"\\\||[|<>]", lambda match: _IN_A_MARKDOWN_FORMULA[match[0]], formula[1:-1])
        return f"${safe.strip()}$"

    return spelled(text, formulas, words, maths)


def _markdown_paragraph(text: str, formulas: Formulas) -> str:
    return re.sub(r"^(\d*)([-+]|(?<=\d)[.)](?= ))", r"\1\\\2", _markdown(text, formulas).strip())


def _markdown_column(name: str, entries: list[Entry], formulas: Formulas) -> list[str]:
    """Its lines, which line up both as they are and once rendered."""
    indent = "  " if any(entry.is_best for entry in entries) else ""
    lines = [_markdown(name, formulas)]
    for entry, padding in zip(entries, paddings(entries, _PUNCTUATION_SPACE, _FIGURE_SPACE), strict=True):
        text = _markdown(entry.joined, formulas)
        text = f"{padding}**{text}**" if entry.is_best else indent + padding + text
        lines.append(text + (_markdown(f" [{entry.marks}]") if entry.marks else ""))
    width = max(4, *map(cell_len, lines))
    head, *body = (line + " " * (width - cell_len(line)) for line in lines)
    return [head, ":".ljust(width, "-"), *body]


def _markdown_table(table: Table, formulas: Formulas) -> str:
    columns = [_markdown_column(name, table.column(c), formulas) for c, name in enumerate(table.header)]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def as_html(page: Page) -> str:
    parts = []
    for table in page.tables:
        parts += [_html_table(table, page.formulas), *(_html_note(n, page.formulas) for n in table.notes)]
    body = "\n".join([*parts, *(_html_note(note, page.formulas) for note in page.notes)]) + "\n"
    if not page.caption:
        return body
    anchor = f' id="{page.label}"' if page.label else ""
    return f"<figure{anchor}><figcaption>{_html(page.caption, page.formulas)}</figcaption>\n{body}</figure>\n"


def _html(text: str, formulas: Formulas) -> str:
    def maths(formula: str) -> str:
        return f'<span class="tex2jax_process mathjax_process">\\({html.escape(formula[1:-1])}\\)</span>'

    return spelled(text, formulas, html.escape, maths)


def _html_note(note: str, formulas: Formulas) -> str:
    return f'<p class="note">{_html(note, formulas)}</p>'


def _html_column(entries: list[Entry], formulas: Formulas) -> list[str]:
    """Where the numbers' whole parts differ, each stands at the right of a box of one width."""
    is_ragged = any(paddings(entries, "-", "0"))
    room = max((entry.whole_part.end() for entry in entries if entry.is_number), default=0)
    box = f'<span style="display:inline-block;min-width:{room}ch;text-align:right">'
    cells = []
    for entry in entries:
        text = _html(entry.text, formulas)
        if is_ragged and entry.is_number:
            end = entry.whole_part.end()
            text = f"{box}{html.escape(entry.text[:end])}</span>{html.escape(entry.text[end:])}"
        text = f"<b>{text}</b>" if entry.is_best else text
        error = f" <small>{html.escape(entry.error)}</small>" if entry.error else ""
        cells.append(f"<td>{text}{error}{f'<sup>{entry.marks}</sup>' if entry.marks else ''}</td>")
    return cells


def _html_table(table: Table, formulas: Formulas) -> str:
    names = (re.sub(r"(?<!\\)\(", "<wbr>(", _html(name, formulas)) for name in table.header)
    header = "".join(f"<th>{name}</th>" for name in names)
    columns = [_html_column(table.column(c), formulas) for c in range(len(table.header))]
    rows = (f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    body = "\n".join(f"<tbody>{''.join(itertools.islice(rows, len(g)))}</tbody>" for g in table.groups)
    caption = f"<caption>{_html(table.title, formulas)}</caption>" if table.title else ""
    return f'<div class="table"><table>{caption}<thead><tr>{header}</tr></thead>\n{body}</table></div>'
