"""How results show in a notebook: as HTML, with their notes."""

import html
from collections.abc import Iterable
from typing import Self

import pandas as pd

_STYLE = """<style>
div.misspec .table { overflow-x: auto }
div.misspec table { margin: .6em 0; border-collapse: collapse; border-block: 2px solid; table-layout: auto;
                    font-variant-numeric: tabular-nums }
div.misspec caption { caption-side: top; text-align: left; font-weight: 600; color: inherit }
div.misspec .table th, div.misspec .table td { padding: .15em .6em; text-align: left; vertical-align: bottom }
div.misspec .table td { white-space: nowrap }
div.misspec .table tbody tr { background: none }
div.misspec .table tbody + tbody { border-top: 1px solid #8884 }
div.misspec .table tr + tr, div.misspec small { opacity: .75 }
div.misspec figure { margin: 0 }
div.misspec figcaption { font-weight: 600 }
div.misspec p.note { margin: .2em 0; font-size: 90%; text-align: left }
</style>"""


def for_notebook(body: str, notes: Iterable[str] = ()) -> str:
    """HTML with its style, and with notes under it. MathJax is told to leave dollar signs alone."""
    under = "\n".join(f'<p class="note">{html.escape(note)}</p>' for note in notes)
    return f'<div class="misspec tex2jax_ignore mathjax_ignore">{_STYLE}\n{body}{under}</div>'


class NotedFrame(pd.DataFrame):
    """A DataFrame that shows ``attrs["notes"]`` under itself. What is made from it is a plain DataFrame."""

    @classmethod
    def of(cls, frame: pd.DataFrame, notes: list[str]) -> Self:
        """The frame, with these notes."""
        noted = cls(frame)
        noted.attrs = {**frame.attrs, "notes": notes}
        return noted

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), "", *self._notes()]).rstrip()

    def _repr_html_(self) -> str | None:
        body = super()._repr_html_()
        return body and for_notebook(body, self._notes())

    def _notes(self) -> list[str]:
        return self.attrs.get("notes", [])
