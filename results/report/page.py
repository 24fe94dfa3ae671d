"""One self-contained HTML page of a results folder."""

import base64
import itertools
from collections.abc import Iterator
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ..analysis import convergence
from ..analysis.agreement import agreement, agreement_page
from ..analysis.radius import for_reading, radii
from ..plots.catalogue import figures_by_subject
from ..plots.look import Look
from ..plots.style import figure_bytes, styled
from ..plots.subject import Subject, subjects
from ..storage.files import write_atomically
from ..storage.parquet import this_machine
from ..summary.measures import MEASURES
from ..summary.reader import Reader, Rules
from ..summary.risk_scale import b_is_tiny
from ..tables.formats import render, render_page
from ..tables.page import one_line
from ..tables.summary_table import measure_title, summary_table

_MOST_SUBJECTS = 30
_MOST_UNFOLDED = 3
_PIXELS_PER_INCH = 130  # so that the type of a figure is as large as the page's


def write_report(reader: Reader, path: Path, rules: Rules) -> Path:
    rules = reader.request(rules).rules
    summary, about = (
        reader.summary(rules, predictions=False),
        subjects(reader, rules, None, look=Look(is_for_screen=True)),
    )
    radius, radius_notes = for_reading(radii(reader, None, None))
    verdicts = convergence.convergence(reader, rules, None, None)
    verdict_rows, verdict_notes = convergence.for_reading(verdicts)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        manifest=reader.manifest,
        progress=reader.progress(summary),
        headline=verdict_notes[0],
        differing=render(verdict_rows.query("verdict == 'differs'"), "html")
        if "differs" in set(verdicts.verdict)
        else "",
        verdicts=render(verdict_rows, "html", verdict_notes[1:]) if len(verdicts) else "",
        agreement=render_page(agreement_page(agreement(reader, rules, 0.05, None)), "html"),
        tables=_tables(reader, summary, rules),
        radius=render(radius, "html", radius_notes),
        figures=_figures(about[:_MOST_SUBJECTS]),
        settings=len(about),
        most_settings=_MOST_SUBJECTS,
        is_short=len(about) <= _MOST_UNFOLDED,
        versions=render(_versions(reader), "html"),
    )
    write_atomically(path, page.encode())
    return path


def _tables(reader: Reader, summary: pd.DataFrame, rules: Rules) -> Iterator[tuple[str, str]]:
    titles = {
        measure.name: measure_title(measure, summary, reader) for measure in MEASURES if measure.name != "mse"
    }
    for column, title in titles.items():
        rows = summary
        if column == "risk":
            rows = summary.groupby(["scenario", "estimand"]).filter(lambda each: not b_is_tiny(each))
        where = (
            None if len(rows) == len(summary) else {key: rows[key].unique() for key in ("cell", "estimand")}
        )
        if column == "n_mse" or (column in rows and any(rows[column].notna())):
            yield title, summary_table(reader, "html", column, rules=rules, where=where)[0]


def _figures(about: list[Subject]) -> Iterator[tuple[str, list[tuple[str, int, str]]]]:
    for subject, drawn in itertools.groupby(figures_by_subject(about), lambda each: each[0]):
        yield subject.label, [_image(figure) for *_, figure in drawn]


def _image(figure: Figure) -> tuple[str, int, str]:
    """Its title, its width in pixels, and its SVG."""
    if layout := figure.get_layout_engine():
        # Left to itself, saving would draw the whole figure twice.
        with styled():
            layout.execute(figure)
            figure.set_layout_engine(None)
    svg = base64.b64encode(figure_bytes(figure, "svg")).decode()
    return one_line(figure.get_suptitle()), round(_PIXELS_PER_INCH * figure.get_figwidth()), svg


def _versions(reader: Reader) -> pd.DataFrame:
    """What made each cell's first and last chunk, and this page."""
    rows = []
    for cell in reader.stored:
        chunks = reader.store.chunk_files(cell)
        for bounds in chunks[:1] + chunks[-1:]:
            if made_with := reader.store.made_with(cell, bounds):
                rows.append({"made": "replicates"} | made_with)
    return pd.DataFrame([*rows, {"made": "this report"} | this_machine()]).drop_duplicates()
