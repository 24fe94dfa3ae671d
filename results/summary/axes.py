"""Settings as axes of a table or a figure: z, the direction, the design, θ's parts and each option."""

import re

import pandas as pd

AXIS = "axis"
_WHOLE = ("z", "direction", "design", "seed", "truth", "theta", "options")
_HOLDERS = ("options", "theta", "design", "truth")  # texts that are lists of name=value


def axis_column(frame: pd.DataFrame, name: str) -> str | None:
    """The column that is this axis, or that has it as a part."""
    if name in _WHOLE or name == "x":
        return "design" if name == "x" else name
    return next((each for each in _HOLDERS if frame[each].str.extract(_part(name))[0].notna().any()), None)


def along_axis(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """With the axis in the column `AXIS`, and taken out of the setting, so that its values share a table."""
    column = axis_column(frame, name)
    assert column
    if name in (*_WHOLE, "x"):
        return frame.assign(**{AXIS: frame[column].astype(str), column: ""})
    values = frame[column].str.extract(_part(name))[0].fillna("default")
    rest = frame[column].str.replace(_part(name), "", regex=True).str.replace(r",\s*(?=\)|$)", "", regex=True)
    return frame.assign(**{AXIS: values, column: rest.str.removesuffix("()")})


def _part(name: str) -> str:
    return rf"(?<!\w){re.escape(name)}=(\[[^\]]*\]|[^,;)]*)(?:, )?"


def varying_axes(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Each setting that differs between the rows, in its named parts where those tell as much."""
    axes = {}
    for column in _WHOLE:
        whole = frame[column].astype(str)
        names = dict.fromkeys(re.findall(r"(\w+)=", " ".join(whole.unique())) if column in _HOLDERS else [])
        parts = {name: whole.str.extract(_part(name))[0].fillna("default") for name in names}
        parts = {name: values for name, values in parts.items() if values.nunique() > 1}
        tell_as_much = len(set(zip(*parts.values(), strict=True))) == whole.nunique()
        if len(set(whole)) > 1 and column != "truth":
            axes |= parts if tell_as_much and not parts.keys() & axes.keys() else {column: whole}
    return axes
