"""Measuring and wrapping the text of a figure."""

import re
from functools import lru_cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ...estimators.errors import MisspecError

SIZE = 8  # points, at the figure's natural size
LINE = 1.35 * SIZE / 72  # inches
_FORMULA = r"(?<!\\)\$(?:\\.|[^$\\])*\$"


@lru_cache(maxsize=4096)
def text_width(text: str, math: bool = False, size: float = SIZE) -> float:
    """In inches. With `math`, what stands between dollar signs is a formula."""
    is_formula = math and re.search(_FORMULA, text) is not None
    width, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), is_formula)
    return 1.04 * width / 72  # hinting widens text in a bitmap


def check_formulas(text: str) -> None:
    if re.search(r"(?<!\\)\$", re.sub(_FORMULA, "", text)):
        raise MisspecError(f"a $ is not closed in {text!r}: write \\$ for a dollar sign")
    try:
        text_width(text, True)
    except ValueError as error:
        cause = str(error).strip().splitlines()[-1]
        raise MisspecError(f"cannot typeset the mathematics in {text!r}: {cause}") from None


def wrapped(text: str, width: float, math: bool = False, size: float = SIZE) -> str:
    """In lines of at most `width` inches, and of much the same length, so that no word is left alone."""
    return "\n".join(line for part in text.split("\n") for line in _even_lines(part, width, math, size))


def _even_lines(text: str, width: float, math: bool, size: float) -> list[str]:
    if text_width(text, math, size) <= width:
        return [text]
    # A line may end at a space or before a call's bracket; never inside a formula or "n = 50".
    letter = rf"(?:{_FORMULA}|\\\$| = |[^\s(])" if math else r"(?: = |[^\s(])"
    pieces = []
    for word in re.findall(rf"(?:\(+{letter}*|{letter}+)\s*", text):
        is_too_long = text_width(word.strip(), math, size) > width
        pieces += re.findall(rf"{letter}|.", word) if is_too_long else [word]
    widths = [text_width(piece, math, size) for piece in pieces]
    lines = _filled(pieces, widths, width)
    narrower = (_filled(pieces, widths, width * share / 10) for share in range(5, 10))
    return next((each for each in narrower if len(each) == len(lines)), lines)


def _filled(pieces: list[str], widths: list[float], room: float) -> list[str]:
    lines, used = [""], 0.0
    for piece, width in zip(pieces, widths, strict=True):
        if used and used + width > room:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += width
    return [line.strip() for line in lines]
