"""A DataFrame that shows itself as its command prints it."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from ...estimators.display import NotedFrame, for_notebook
from .formats import render_frame, render_page
from .page import Page
from .style import Style


class PagedFrame(NotedFrame):
    """It shows as pandas' own do, above its notes, if it is long or its columns have been changed."""

    _metadata: ClassVar[list[str]] = ["_first_columns"]  # pyright: ignore[reportIncompatibleVariableOverride]
    _first_columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, notes: list[str]) -> Self:
        """The frame, with these notes."""
        paged = super().of(frame, notes)
        paged._first_columns = tuple(frame.columns)
        return paged

    def table(self, format: str = "text", **style: Any) -> str:
        """The table that the command prints.

        Parameters
        ----------
        format : {"text", "csv", "markdown", "latex", "html"}
        **style
            ``caption``, ``label``, ``digits``, ``names``, ``math``, ``standard_errors`` and ``width``, as for
            `Results.table`.

        Returns
        -------
        str
        """
        chosen = Style(**style)
        if format == "csv":
            return render_frame(self, format, (), chosen)
        return render_page(self._page(chosen), format, chosen)

    @abstractmethod
    def _page(self, style: Style) -> Page: ...

    def __repr__(self) -> str:
        return render_page(self._overview(), "text").rstrip() if self._is_paged() else super().__repr__()

    def _repr_html_(self) -> str | None:
        if not self._is_paged():
            return super()._repr_html_()
        return for_notebook(render_page(self._overview(), "html"))

    def _overview(self) -> Page:
        page = self._page(Style())
        shape = f"[A DataFrame of {len(self):,} rows × {len(self.columns)} columns, not all of them shown]"
        return replace(page, notes=[*page.notes, shape])

    def _is_paged(self) -> bool:
        is_short = len(self) <= (pd.get_option("display.max_rows") or len(self))
        return is_short and tuple(self.columns) == self._first_columns and "notes" in self.attrs
