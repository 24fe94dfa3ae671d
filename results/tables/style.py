"""What a user may choose about any table: its caption, label, digits, names and width."""

import numbers
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...estimators.errors import MisspecError
from .names import Names
from .page import Page

_MOST_DIGITS = 12
_LEAST_WIDTH = 20
_LABEL = re.compile(r"[A-Za-z0-9:._/+-]+")
_FORMULA = re.compile(r"\$(?:\\.|[^$\\])+\$")


class Style:
    """The checked choices for one table. The arguments are those of `Results.table`."""

    def __init__(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        names: Mapping[str, str] | None = None,
        math: bool = False,
        standard_errors: bool = True,
        width: int | None = None,
    ) -> None:
        if caption is not None and not (isinstance(caption, str) and caption.strip()):
            raise MisspecError(f"a caption must be some text, not {caption!r}")
        if label is not None and not (isinstance(label, str) and _LABEL.fullmatch(label)):
            raise MisspecError(f"a label has only letters, digits and :._/+-, as in tab:risk, not {label!r}")
        if digits is not None and not (_is_whole(digits) and 0 <= digits <= _MOST_DIGITS):
            raise MisspecError(f"digits is a number of decimals from 0 to {_MOST_DIGITS}, not {digits!r}")
        if width and not (_is_whole(width) and width >= _LEAST_WIDTH):
            raise MisspecError(f"width is a number of characters, at least {_LEAST_WIDTH}, not {width!r}")
        self.caption, self.label = caption or "", label or ""
        self.digits, self.width, self.standard_errors = digits, width, standard_errors
        self.names = Names(names)
        own_texts = [self.caption, *self.names.given.values()] if math else []
        self.formulas = frozenset(formula for text in own_texts for formula in _formulas(text))

    def check_format(self, format: str) -> None:
        if format != "csv":
            return
        chosen = {
            "caption": self.caption,
            "label": self.label,
            "choice of digits": self.digits is not None,
            "new names": self.names.given,
            "choice to leave out standard errors": not self.standard_errors,
        }
        if refused := [name for name, is_chosen in chosen.items() if is_chosen]:
            raise MisspecError(f"a csv is the data in full, and takes no {refused[0]}: choose another format")

    def check_digits_show(self, values: ArrayLike) -> None:
        sizes = np.abs(np.asarray(values, float))
        largest = sizes[np.isfinite(sizes)].max(initial=0)
        if self.digits is not None and largest and not round(largest, self.digits):
            raise MisspecError(
                f"with {self.digits} digits every entry would be 0, as the largest is {largest:.2g}: "
                "ask for more digits"
            )

    def applied(self, page: Page) -> Page:
        """The page with its caption. A lone table's title makes way for it, or serves as one."""
        self.names.check_used()
        page = replace(page, caption=self.caption, label=self.label, formulas=self.formulas)
        if not self.caption and not self.label:
            return page
        if len(page.tables) != 1 or not page.tables[0].title:
            if not self.caption:
                raise MisspecError("a label needs a caption, and this table has no one title to serve as it")
            return page
        (table,) = page.tables
        notes = [f"{table.title}.", *table.notes] if self.caption else table.notes
        untitled = replace(table, title="", notes=notes)
        return replace(page, tables=[untitled], caption=self.caption or table.title)


def _is_whole(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _formulas(text: str) -> list[str]:
    if "$" in _FORMULA.sub("", text):
        raise MisspecError(f"with math, each $ opens or closes a formula, but one is left over in {text!r}")
    formulas = _FORMULA.findall(text)
    for formula in formulas:
        bare = re.sub(r"\\.", "", formula)
        if bare.count("{") != bare.count("}"):
            raise MisspecError(f"the braces of the formula {formula} do not match")
        if stray := re.search(r"[%#&]|[^ -~]", bare):
            raise MisspecError(f"LaTeX cannot take {stray[0]!r} in the formula {formula!r}: use its command")
    return formulas
