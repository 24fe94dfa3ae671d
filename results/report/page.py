"""One self-contained HTML page of a results folder."""

import base64
import html
import itertools
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from ..analysis.agreement import agreement_page
from ..analysis.radius import for_reading
from ..plots.catalogue import Subject, figures_by_subject, subjects
from ..plots.style import figure_bytes
from ..storage.chunk_format import this_machine
from ..storage.files import write_atomically
from ..summary.footnotes import progress_notes
from ..tables.formats import render, render_page
from ..tables.page import one_line

if TYPE_CHECKING:
    from ..results import Results, Rules

_MOST_SUBJECTS = 30
_MOST_UNFOLDED = 3
_PAGE = Template("""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>$title</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; max-width: 80rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
nav a { margin-right: 1rem; color: #0072b2 }
img { max-width: 100%; display: block; margin: 1.5rem auto }
.table { overflow-x: auto; margin: 1.8rem 0 .5rem }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums;
        font-size: 14px }
caption { text-align: left; font-weight: 600; padding-bottom: .3rem }
th, td { padding: .1rem .6rem; text-align: left; vertical-align: bottom }
td { white-space: nowrap }
thead { border-bottom: 1px solid }
tbody + tbody { border-top: 1px solid #e4e4e4 }
tr + tr, small, .note { color: #555 }
.note { font-size: 13px; margin: .2rem 0 }
.partial { background: #fdf0d5; border-left: 4px solid #e69f00; padding: .5rem 1rem }
summary { cursor: pointer; margin: .4rem 0; font-weight: 600 }
pre { background: #f5f5f5; padding: 1rem; overflow-x: auto }
</style></head><body>
<h1>$title</h1>
$partial
<nav>$links</nav>
$sections
</body></html>
""")
_MORE_MEASURES = {
    "risk": "Risk on the R scale",
    "ratio": "Ratio to the wide estimator",
    "n_mse_at_truth": "Beside the theory at the true parameter",
    "bias": "Bias",
    "empirical_se": "Empirical standard error",
    "median_absolute_error": "Median absolute error",
    "wide_share": "Weight of the wide fit",
}


def write_report(results: "Results", path: Path, rules: "Rules") -> Path:
    rules = results.located(rules)
    summary = results.summary(rules)
    about = subjects(results, rules, None)
    is_short = len(about) <= _MOST_UNFOLDED
    radius, notes = for_reading(results.radius())
    sections = {
        "Agreement": render_page(agreement_page(results.agreement(rules)), "html"),
        "Results": "".join(_tables(results, summary, rules, is_short)),
        "Radius": render(radius, "html", notes),
        "Figures": "".join(_figures(about, is_short)),
        "Study": f"<pre>{html.escape(results.manifest.study)}</pre>",
        "Versions": render(_versions(results), "html"),
    }
    progress = progress_notes(results.manifest, len(results.stored), summary)
    page = _PAGE.substitute(
        title=html.escape(f"misspec: {results.manifest.name}"),
        partial="".join(f'<p class="partial">{html.escape(note)}</p>' for note in progress),
        links=" ".join(f'<a href="#{name}">{name}</a>' for name in sections),
        sections="\n".join(f'<h2 id="{name}">{name}</h2>\n{body}' for name, body in sections.items()),
    )
    write_atomically(path, page.encode())
    return path


def _tables(results: "Results", summary: pd.DataFrame, rules: "Rules", is_short: bool) -> Iterator[str]:
    yield _folded("n·MSE", results.table("html", rules=rules), is_open=is_short)
    more = {name: title for name, title in _MORE_MEASURES.items() if any(summary[name].notna())}
    if results.has_intervals:
        more |= {"coverage": "Coverage", "length": "Interval length", "interval_risk": "Interval risk"}
    for measure, title in more.items():
        yield _folded(title, results.table("html", measure, rules=rules), is_open=False)


def _figures(about: list[Subject], is_short: bool) -> Iterator[str]:
    if len(about) > _MOST_SUBJECTS:
        yield f"<p>{_MOST_SUBJECTS} of {len(about)} settings; <code>misspec plot</code> draws all.</p>"
    for subject, made in itertools.groupby(figures_by_subject(about[:_MOST_SUBJECTS]), lambda each: each[0]):
        yield _folded(subject.label, "".join(_image(figure) for *_, figure in made), is_open=is_short)


def _image(figure: Figure) -> str:
    source = base64.b64encode(figure_bytes(figure, "svg")).decode()
    title = html.escape(one_line(figure.get_suptitle()))
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{source}">\n'


def _folded(title: str, body: str, *, is_open: bool) -> str:
    return f"<details{' open' * is_open}><summary>{html.escape(title)}</summary>{body}</details>\n"


def _versions(results: "Results") -> pd.DataFrame:
    """What made each cell's first and last chunk, and this page."""
    store = results.store
    ends = (
        (cell, bounds)
        for cell in results.stored
        for all_ in [store.chunks(cell)]
        for bounds in all_[:1] + all_[-1:]
    )
    made = [
        {"made": "replicates"} | found for cell, bounds in ends if (found := store.made_with(cell, bounds))
    ]
    return pd.DataFrame([*made, {"made": "this report"} | this_machine()]).drop_duplicates()
