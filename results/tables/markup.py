"""Tables as Markdown and as HTML."""

import html
import re

from .page import Entry, Page, Table, one_line

# An underscore inside a word is not emphasis, and most of ours are there.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")


def as_markdown(page: Page) -> str:
    parts = [part for table in page.tables for part in _markdown_table(table)]
    return "\n\n".join([*parts, *map(_markdown_paragraph, page.notes)]) + "\n"


def as_html(page: Page) -> str:
    parts = [part for table in page.tables for part in (_html_table(table), *map(_html_note, table.notes))]
    return "\n".join([*parts, *map(_html_note, page.notes)]) + "\n"


def _html_note(note: str) -> str:
    return f'<p class="note">{html.escape(note)}</p>'


def _markdown(text: str) -> str:
    return html.escape(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text)), quote=False)


def _markdown_paragraph(text: str) -> str:
    return re.sub(r"^(\d*)([-+]|(?<=\d)[.)](?= ))", r"\1\\\2", _markdown(text).strip())


def _markdown_entry(entry: Entry) -> str:
    text = _markdown(entry.joined)
    return (f"**{text}**" if entry.is_best else text) + (
        _markdown(f" [{entry.marks}]") if entry.marks else ""
    )


def _markdown_table(table: Table) -> list[str]:
    rule = ["---:" if table.is_numeric(column) else "---" for column in range(len(table.header))]
    rows = [map(_markdown, table.header), rule, *(map(_markdown_entry, row) for row in table.rows)]
    title = [_markdown_paragraph(table.title)] if table.title else []
    return [
        *title,
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *map(_markdown_paragraph, table.notes),
    ]


def _html_entry(entry: Entry) -> str:
    text = f"<b>{html.escape(entry.text)}</b>" if entry.is_best else html.escape(entry.text)
    error = f" <small>{html.escape(entry.error)}</small>" if entry.error else ""
    return f"<td>{text}{error}{f'<sup>{entry.marks}</sup>' if entry.marks else ''}</td>"


def _html_table(table: Table) -> str:
    header = "".join(f"<th>{html.escape(name).replace('(', '<wbr>(')}</th>" for name in table.header)
    groups = ("".join(f"<tr>{''.join(map(_html_entry, row))}</tr>" for row in g) for g in table.groups)
    body = "\n".join(f"<tbody>{group}</tbody>" for group in groups)
    caption = f"<caption>{html.escape(table.title)}</caption>" if table.title else ""
    return f'<div class="table"><table>{caption}<thead><tr>{header}</tr></thead>\n{body}</table></div>'
