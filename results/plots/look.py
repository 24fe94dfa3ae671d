"""What a user may choose about a figure: its size, its title and labels, and the names in it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypedDict, Unpack

from ...estimators.errors import MisspecError, check_known
from ..tables.names import Names
from ..tables.page import one_line
from .text import check_formulas

_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.27}  # TeX's point, as in \the\columnwidth
COLUMN, PAGE = 84 / 25.4, 174 / 25.4
_SMALLEST, _LARGEST = 40 / 25.4, 1000 / 25.4


class LookOptions(TypedDict, total=False):
    width: str | float | None
    height: str | float | None
    title: str | None
    xlabel: str | None
    ylabel: str | None
    names: Mapping[str, str] | None
    math: bool


@dataclass(frozen=True)
class Look:
    """Sizes are in inches. None leaves a choice to the figure, and an empty text leaves the text out."""

    width: float | None = None
    height: float | None = None
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    math: bool = False
    is_for_screen: bool = False  # where several panels go side by side

    @classmethod
    def of(cls, **options: Unpack[LookOptions]) -> "Look":
        """A user's options, checked."""
        check_known("option of a figure", options, LookOptions.__annotations__)
        math = options.get("math", False)
        names = {old: one_line(new) for old, new in Names(options.get("names")).given.items()}
        texts = [_text(options.get(key)) for key in ("title", "xlabel", "ylabel")]
        for text in filter(None, [*texts, *names.values()] if math else []):
            for line in text.split("\n"):
                check_formulas(line)
        width, height = _inches("width", options.get("width")), _inches("height", options.get("height"))
        return cls(width, height, texts[0], texts[1], texts[2], names, math)

    def plain(self, text: str) -> str:
        """A text from the study, which is never mathematics."""
        return one_line(text).replace("$", r"\$") if self.math else one_line(text)

    def name(self, name: str) -> str:
        """What to call a rule or an estimand. A bare name stands for any call of it."""
        new = Names(self.names)(name)
        return new if new in self.names.values() else self.plain(name)

    def check_names(self, *alike: Iterable[str]) -> None:
        """Each old name must be in one of these lists, and no two things of a list may get one name."""
        names = Names(self.names)
        for each in alike:
            names.of_all(each)
        names.check_used()


PLAIN = Look()


def _text(given: str | None) -> str | None:
    return None if given is None else "\n".join(map(one_line, str(given or "").split("\n")))


def _inches(what: str, given: str | float | None) -> float | None:
    if given is None:
        return None
    text = str(given).strip().lower()
    if isinstance(given, int | float):
        inches = float(given)
    elif what == "width" and text in ("column", "page"):
        inches = COLUMN if text == "column" else PAGE
    elif match := re.fullmatch(rf"(\d+\.?\d*|\.\d+)\s*({'|'.join(_PER_INCH)})", text):
        inches = float(match[1]) / _PER_INCH[match[2]]
    else:
        words = ", or column or page" if what == "width" else ""
        raise MisspecError(
            f"cannot read the {what} {given!r}: write it as 84mm, 8.4cm, 3.3in or 240pt{words}"
        )
    if not _SMALLEST <= inches <= _LARGEST:
        raise MisspecError(f"a figure's {what} must be from 40mm to 1000mm, not {25.4 * inches:.4g}mm")
    return inches
