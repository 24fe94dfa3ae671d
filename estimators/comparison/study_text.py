"""The text of a study of data like the user's, for `fit` and `compare`."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import tomli_w

from ..errors import MisspecError
from ..limit.tolerance import Tolerance
from ..rules.quadrature import LARGEST_A
from ..specs.calls import parse_call

_HEADING = "# θ is the narrow model's fit to the data, and n and the design are theirs.\n"
_ONE_SIDED, _TWO_SIDED = [0, 0.5, 1, 1.5, 2, 3], [-2, -1, 0, 0.5, 1, 2, 3]
_DIGITS = 6


def study_text(
    keys: Mapping[str, object],
    tolerance: Tolerance,
    n: int,
    departure: np.ndarray,
    remarks: Sequence[str] = (),
) -> str:
    """With a grid of departures, which has the fitted one, γ̂ − γ₀, if the theory reaches it."""
    grid = _ONE_SIDED if tolerance.boundary or tolerance.q > 1 else _TWO_SIDED
    scenario, *others = keys.items()
    study, lines = dict([scenario, ("n", n), ("a", grid), *others]), list(remarks)
    if np.isfinite(departure).all() and departure.any():
        fitted = _rounded_down(tolerance.a(math.sqrt(n) * departure))
        if abs(fitted) < LARGEST_A:
            study["a"] = sorted({*grid, fitted})
        lines.insert(0, f"The fitted γ is at a = {fitted:g}.")
        if tolerance.q > 1:
            study["direction"] = departure.tolist()
    # Each list goes on one line, as a person would write it.
    body = re.sub(r"\n    |,\n(?=\])", "", tomli_w.dumps(study).replace(",\n    ", ", "))
    return _HEADING + "".join(f"# {line}\n" for line in lines) + body


def check_free(path: Path, text: str) -> None:
    if path.exists() and not (path.is_file() and path.read_bytes() == text.encode()):
        raise MisspecError(f"{path} exists already: delete it, or give the study another name")


def moved(spec: object, study: Path) -> str:
    """A call, with any file named from the study's folder."""
    if not isinstance(spec, str):
        raise MisspecError("a study file cannot hold a Python object: name it as in 'mine.py:name'")
    call = parse_call(spec)
    return str(replace(call, file=call.file and relative(Path(call.file), study)))


def relative(file: Path, study: Path) -> str:
    file, folder = file.resolve(), study.parent.resolve()
    # On Windows, no relative path leads to another drive.
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _rounded_down(a: float) -> float:
    """Towards 0, so that a γ̂ at the end of its range stays in it."""
    return float(f"{a * (1 - 10.0 ** (1 - _DIGITS)):.{_DIGITS}g}")
