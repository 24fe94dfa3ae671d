"""From a table's cells to numbers, without guessing what 1,234 means."""

import numpy as np
import pandas as pd

from ...estimators.errors import MisspecError, unknown

MISSING = ["", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "none", "missing", ".", "-", "–", "—", "?"]
TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_GROUPING = {".": "[, '’\u00a0\u202f\u2009]", ",": "[. '’\u00a0\u202f\u2009]"}  # for each decimal mark


def trimmed(cells: pd.Series) -> pd.Series:
    return cells.astype("string[pyarrow]").fillna("").str.strip().str.strip("\"'")


def fault(source: str, cells: pd.Series, faulty: pd.Series, problem: str) -> MisspecError:
    """For the first of the `faulty` cells. A column's index has its rows' numbers."""
    row = faulty.idxmax()
    return MisspecError(f"{source}, row {row}: {cells.name} = {str(cells[row])[:40]!r} {problem}")


def numbers(source: str, columns: list[pd.Series], decimal: str | None, semicolons: bool) -> np.ndarray:
    """A column that does not show its decimal mark takes the others'. `semicolons` hint at commas."""
    if decimal not in (None, *_GROUPING):
        raise unknown("decimal mark", decimal, _GROUPING)
    texts = {k: trimmed(each).str.lower() for k, each in enumerate(columns) if each.dtype.kind not in "biuf"}
    texts = {
        k: text.mask(text.isin(MISSING)).replace(TRUTH).str.replace("−", "-") for k, text in texts.items()
    }
    misfits = {k: {mark: ~_are_numbers(text, mark) for mark in _GROUPING} for k, text in texts.items()}
    shown = {
        k: min(m, key=lambda mark: m[mark].sum()) for k, m in misfits.items() if m["."].sum() != m[","].sum()
    }
    borrowed = next(iter(shown.values())) if len(set(shown.values())) == 1 else None
    values = list(columns)
    for k, text in texts.items():
        mark = decimal or shown.get(k, borrowed)
        if (faulty := misfits[k][mark or "."]).any():
            fits_other = not all(each[faulty.idxmax()] for each in misfits[k].values())
            raise fault(
                source,
                columns[k],
                faulty,
                f"is not a number{f' with the decimal mark {mark!r}' if fits_other else ''}",
            )
        if (
            not mark
            and (doubtful := text.str.contains("[.,]" if semicolons or shown else ",", na=False)).any()
        ):
            problem = "may have decimals or thousands; give --decimal . or --decimal ,"
            raise fault(source, columns[k], doubtful, problem)
        bare = text.str.replace(rf"\+|{_GROUPING[mark or '.']}", "", regex=True)
        values[k] = bare.str.replace(",", ".").astype("float64[pyarrow]")
    return np.array([each.to_numpy(float, na_value=np.nan) for each in values])


def _are_numbers(text: pd.Series, mark: str) -> pd.Series:
    whole = rf"[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{3}})+|[0-9]+"
    return text.str.fullmatch(rf"[+-]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?", na=True)
