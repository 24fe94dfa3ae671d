"""Columns of labels, such as a factor or an outcome written as dead and alive, coded as numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, unknown
from ...scenarios.data.cells import MISSING, TRUTH, fault, trimmed

_GLANCE = 100  # rows that spare reading a long column of numbers as words
_NUMBER = "[-+−]?[.,]?[0-9][0-9.,'’ \u00a0\u202f\u2009]*([eE][-+]?[0-9]+)?"
_LIKE_A_NUMBER = r"[-+−<>≤≥=~$€£(.,\s]*\d"
_NO_LABEL = [word for word in MISSING if word != "none"]
# Labels that say that the event did not happen.
_NO_EVENT = (
    r"(no|not|non)\b.*|n|none|false|absent|control|healthy"
    r"|alive|survived|survivor|(right.?)?cens.*|suspen.*|running"
)


def has_labels(source: str, cells: pd.Series) -> bool:
    """Whether a column is of words. One that has any number in it is a column of numbers, however faulty."""
    if cells.dtype.kind in "biuf" or trimmed(cells.iloc[:_GLANCE]).str.fullmatch(_NUMBER).any():
        return False
    words = trimmed(pd.Series(cells.unique())).str.lower()
    words = words.loc[~words.isin([*MISSING, *TRUTH])]
    if words.empty or words.str.fullmatch(_NUMBER).any():
        return False
    if words.str.match(_LIKE_A_NUMBER).mean() > 1 / 2:
        problem = f"is not a number; if it is a label, give --factors {cells.name}"
        raise fault(source, cells, trimmed(cells).str.match(_LIKE_A_NUMBER), problem)
    return True


def coded(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each row's place among the levels, and the levels: in a categorical's own order, or else sorted."""
    places, distinct = pd.factorize(cells, sort=isinstance(cells.dtype, pd.CategoricalDtype))
    labels = trimmed(pd.Series(np.asarray(distinct))).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    labels = labels.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    table = pd.DataFrame({"label": labels, "key": labels.str.lower()})
    levels = table.loc[~table["key"].isin(_NO_LABEL)].drop_duplicates("key")
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        levels = levels.assign(number=pd.to_numeric(levels["key"], errors="coerce")).sort_values(
            ["number", "key"]
        )
    codes = pd.Index(levels["key"]).get_indexer(pd.Index(table["key"]))
    by_row = np.append(codes, -1)[places]
    return pd.Series(np.where(by_row < 0, np.nan, by_row), cells.index, name=cells.name), list(
        levels["label"]
    )


def level_that_is_one(heading: str, levels: Sequence[str], chosen: object, is_indicator: bool) -> int:
    """Its place among two levels. A wrong guess for a censoring indicator would change the whole fit."""
    keys = [level.lower() for level in levels]
    if chosen is not None:
        if str(chosen).lower() not in keys:
            raise unknown(f"level of {heading}", chosen, levels)
        return keys.index(str(chosen).lower())
    first, second = pd.Series(keys).str.fullmatch(_NO_EVENT)
    if first != second:
        return int(first)
    if is_indicator and pd.Series(keys).str.match(_LIKE_A_NUMBER).sum() < len(keys):
        raise MisspecError(
            f"{heading} is {levels[0]} or {levels[1]}: say which is the event, "
            f"as in --one {heading}={levels[0]}"
        )
    return 1
