"""From a table's cells to numbers, without guessing what 1,234 means."""

import contextlib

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
    texts = {k: trimmed(each) for k, each in enumerate(columns) if each.dtype.kind not in "biuf"}
    if decimal == "." or not (decimal or semicolons):
        # Numbers as a program writes them need no patterns, which are slow.
        with contextlib.suppress(ValueError):
            return _array(columns, {k: text.mask(text.isin(["", "NA"])) for k, text in texts.items()})
    texts = {k: text.str.lower().str.replace("−", "-").replace(TRUTH) for k, text in texts.items()}
    texts = {k: text.mask(text.isin(MISSING)) for k, text in texts.items()}
    misfits = {k: pd.DataFrame({m: ~_are_numbers(text, m) for m in _GROUPING}) for k, text in texts.items()}
    shown = {k: str(each.sum().idxmin()) for k, each in misfits.items() if len(set(each.sum())) > 1}
    borrowed = next(iter(shown.values())) if len(set(shown.values())) == 1 else None
    for k, text in texts.items():
        mark = decimal or shown.get(k, borrowed)
        if (faulty := misfits[k].loc[:, mark or "."]).any():
            reading = "" if misfits[k].loc[faulty.idxmax()].all() else f" with the decimal mark {mark!r}"
            raise fault(source, columns[k], faulty, f"is not a number{reading}")
        in_doubt = "[.,]" if semicolons or shown else ","
        if not mark and (faulty := text.str.contains(in_doubt, na=False)).any():
            problem = "may have decimals or thousands; give --decimal . or --decimal ,"
            raise fault(source, columns[k], faulty, problem)
        texts[k] = text.str.replace(rf"\+|{_GROUPING[mark or '.']}", "", regex=True).str.replace(",", ".")
    return _array(columns, texts)


def _array(columns: list[pd.Series], texts: dict[int, pd.Series]) -> np.ndarray:
    read = (texts[k].astype("float64[pyarrow]") if k in texts else each for k, each in enumerate(columns))
    return np.array([each.to_numpy(float, na_value=np.nan) for each in read])


def _are_numbers(text: pd.Series, mark: str) -> pd.Series:
    whole = rf"[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{3}})+|[0-9]+"
    return text.str.fullmatch(rf"[+-]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?", na=True)
