"""A page as LaTeX, which needs only the booktabs package. With a caption it is a float, or several."""

from dataclasses import replace

from .latex_tabular import COLUMN_EMS, Block, Typesetter, packed
from .page import Page

# The least that the article class has, at 10 to 12 points on A4 or letter paper, in units of \footnotesize.
_TEXT_EMS, _PAGE_LINES = 38.5, 43.0
_EMS_A_CHARACTER = 0.5
_CAPTION_SIZE = 1.3  # over \footnotesize
_AROUND_CAPTION = 2.0
_MOST_WAITING = 16  # floats; LaTeX stops if it has to hold many more
_BELOW = "\\par\\medskip\n"
_SETTINGS = "\\footnotesize\\setlength{\\tabcolsep}{0.4em}"


def as_latex(page: Page, width: int | None = None) -> str:
    """`width` is in characters, each as wide as a digit."""
    setter = Typesetter(width * _EMS_A_CHARACTER if width else _TEXT_EMS, page.formulas)
    return "% needs \\usepackage{booktabs}\n" + (_floats if page.caption else _in_place)(page, setter)


def _in_place(page: Page, setter: Typesetter) -> str:
    def notes(lines: list[str]) -> str:
        source = "".join(f"{setter.paragraph(line, COLUMN_EMS).source}\\par\n" for line in lines)
        return f"\\begin{{flushleft}}\\footnotesize\n{source}\\end{{flushleft}}\n" if lines else ""

    parts = []
    for table in page.tables:
        for tabular in setter.tabulars(table, _PAGE_LINES):
            if tabular.width > COLUMN_EMS:
                parts.append("% For one of two columns, ask for a caption or for a width of 44.\n")
            parts.append(f"\\begin{{center}}\\samepage{_SETTINGS}\n{tabular.source}\\end{{center}}\n")
        parts.append(notes(table.notes))
    return "".join(parts) + notes(page.notes)


def _floats(page: Page, setter: Typesetter) -> str:
    """All are of one kind, so that they keep their order. In one column, table* is the same as table."""
    widths = [block.width for table in page.tables for block in setter.tabulars(table, _PAGE_LINES)]
    is_wide = max(widths, default=0) > COLUMN_EMS
    if not is_wide:
        setter = replace(setter, width=min(setter.width, COLUMN_EMS))
    caption = setter.paragraph(page.caption, setter.width / _CAPTION_SIZE)
    height = max(_PAGE_LINES - _AROUND_CAPTION - _CAPTION_SIZE * caption.height, _PAGE_LINES / 3)

    # Notes are as wide as the tables. Room is kept for them, so that they stay under the last rows.
    measure = min(max([*widths, COLUMN_EMS]), setter.width)

    def notes(lines: list[str]) -> list[Block]:
        runs = packed([setter.paragraph(line, measure) for line in lines], height / 2) if lines else []
        return [_in_a_box(run, measure) for run in runs]

    blocks = []
    for table in page.tables:
        under = notes([*table.notes, *(page.notes if table is page.tables[-1] else [])])
        reserve = under[0].height if under else 0
        tabulars = setter.tabulars(table, height, reserve)
        *earlier, last = (replace(block, source=block.source + _BELOW) for block in tabulars)
        source = "".join(block.source for block in [last, *under[:1]])
        blocks += [*earlier, Block(source, last.height + reserve), *under[1:]]

    kind, floats = "table*" if is_wide else "table", []
    label = f"\\label{{{page.label}}}" if page.label else ""
    for count, run in enumerate(packed(blocks or notes(page.notes), height)):
        head = (
            "\\tablename~\\thetable{} (continued)\\par" if count else f"\\caption{{{caption.source}}}{label}"
        )
        body = "".join(block.source for block in run)
        flush = "\\clearpage\n" if count and count % _MOST_WAITING == 0 else ""
        floats.append(
            f"{flush}\\begin{{{kind}}}[tp]\n\\centering\n{head}\n\\smallskip{_SETTINGS}\n{body}\\end{{{kind}}}\n"
        )
    return "".join(floats)


def _in_a_box(notes: list[Block], width: float) -> Block:
    lines = "".join(f"{note.source}\\par\n" for note in notes)
    source = f"\\begin{{minipage}}{{{width:.1f}em}}\\raggedright\n{lines}\\end{{minipage}}{_BELOW}"
    return Block(source, sum(note.height for note in notes) + 1)
