"""Tables as LaTeX, which needs only the booktabs package."""

import re
import unicodedata

from .page import Entry, Page, Row, Table, header_lines, one_line

_MOST_COLUMNS = 7
_LINE, _COLUMN = 84, 8  # in characters, on the article class's page
_MOST_LINES = 45  # a tabular cannot break across pages

_SYMBOLS = {"·": "cdot", "×": "times", "±": "pm", "√": "surd", "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx"}
_SYMBOLS |= {"∞": "infty", "∇": "nabla", "∂": "partial", "→": "to"}
_SPELLINGS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*-!?"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"$\backslash$",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': "''",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "′": "$'$",
    **{character: f"$\\{name}$" for character, name in _SYMBOLS.items()},
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"
_HATTED = re.compile("([^\u0302]\u0302?|\u0302)")


def as_latex(page: Page) -> str:
    tables = ("".join(map(_tabular, _parts(t.stacked()))) + _notes(t.notes) for t in page.tables)
    return "% needs \\usepackage{booktabs}\n" + "".join(tables) + _notes(page.notes)


def escape(text: str) -> str:
    """Text that pdflatex prints as it is. A character that it has no glyph for becomes its code point."""
    letters = _HATTED.findall(one_line(text))
    return "".join(f"$\\hat{{\\mbox{{{_spell(c[0])}}}}}$" if len(c) > 1 else _spell(c) for c in letters)


def _spell(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii():
        return character
    kind, _, base = unicodedata.decomposition(character).partition(" ")
    if kind in ("<sub>", "<super>") and " " not in base:
        return f"\\text{kind[1:-1]}script{{{_spell(chr(int(base, 16)))}}}"
    greek = _GREEK.fullmatch(unicodedata.name(character, ""))
    if greek and ("α" <= character <= "ω" or character in _GREEK_CAPITALS) and character != "ο":
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if greek[1] == 'SMALL' else name.title()}$"
    is_latin = "À" <= character <= "ž" and (base or character in "ÆØßæøŁłŒœ") and base != "0328"
    return character if is_latin and kind != "<compat>" else f"(U+{ord(character):04X})"


def _notes(notes: list[str]) -> str:
    lines = "".join(f"{escape(note)}\\par\n" for note in notes)
    return f"\\begin{{flushleft}}\\footnotesize\n{lines}\\end{{flushleft}}\n" if notes else ""


def _parts(table: Table) -> list[Table]:
    others = range(table.keys, len(table.header))
    keys = sum(max((len(row[c].text) for row in table.rows), default=0) for c in range(table.keys))
    across = max(min(_MOST_COLUMNS, (_LINE - keys) // _COLUMN), 3)
    panels = (
        [table.panel(others[s : s + across]) for s in range(0, len(others), across)] if table.keys else []
    )
    parts = []
    for panel in panels or [table]:
        step = _MOST_LINES // max(map(len, panel.groups), default=1)
        for start in range(0, len(panel.groups) or 1, step):
            parts.append(Table(panel.title, panel.header, panel.groups[start : start + step], panel.keys))
    return parts


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    if entry.is_number:
        text = re.sub(r"e(-?)\+?0*(\d+)", r"\\cdot10^{\1\2}", entry.text).replace("inf", r"\infty")
        text = text.replace("<", "{<}")
        text = f"$\\mathbf{{{text}}}$" if entry.is_best else f"${text}$" if text else ""
    return text + (f"\\textsuperscript{{{entry.marks}}}" if entry.marks else "")


def _row(row: Row) -> str:
    return " & ".join(map(_entry, row)) + " \\\\\n"


def _tabular(table: Table) -> str:
    kinds = "".join("r" if table.is_numeric(c) else "l" for c in range(len(table.header)))
    names = [header_lines(name) for name in table.header]
    depth = max(map(len, names), default=0)
    header = [[Entry(lines[i] if i < len(lines) else "") for lines in names] for i in range(depth)]
    between = "\\addlinespace\n" if any(len(group) > 1 for group in table.groups) else ""
    title = f"{escape(table.title)}\\par\\nopagebreak\\smallskip\n" if table.title else ""
    return (
        f"\\begin{{center}}\\samepage\\footnotesize\\setlength{{\\tabcolsep}}{{3pt}}\n{title}"
        f"\\begin{{tabular}}{{{kinds}}}\n\\toprule\n{''.join(map(_row, header))}\\midrule\n"
        + between.join("".join(map(_row, group)) for group in table.groups)
        + "\\bottomrule\n\\end{tabular}\n\\end{center}\n"
    )
