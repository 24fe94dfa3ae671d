"""A study file that asks how the rules behave for data like the user's."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from ...estimators.comparison.evidence import Evidence
from ...estimators.errors import MisspecError
from ...estimators.specs.calls import parse_call
from ...results.storage.files import read_if_present
from ...scenarios.cells.setting import Setting
from .observations import Observations

_HEADING = "# θ is the narrow model's fit to the data, and n and the design are theirs.\n"


def study_text(
    path: Path,
    scenario: Any,
    setting: Setting,
    seen: Observations,
    theta: np.ndarray,
    evidence: Evidence,
    named: Mapping[str, Sequence[Any]],
) -> str:
    """The file to be written at `path`. `named` has the estimands and rules."""
    if not all(isinstance(spec, str) for specs in ([scenario], *named.values()) for spec in specs):
        raise MisspecError("a study file cannot hold a Python object: name it as in 'mine.py:name'")
    if evidence.tolerance is None:
        raise MisspecError("no study can be written: the narrow model has no regular fit to these data")
    one_sided = setting.model.boundary or len(setting.gamma_names) > 1
    # A built-in scenario's options are keys of the study, and a user's are arguments of its call.
    call = setting.call
    keys: dict[str, Any] = {
        "scenario": _moved(str(call), path) if call.file else call.name,
        **({} if call.file else call.arguments),
        "n": seen.n,
        "a": [0, 0.5, 1, 1.5, 2, 3] if one_sided else [-2, -1, 0, 0.5, 1, 2, 3],
        **{key: [_moved(spec, path) for spec in specs] for key, specs in named.items()},
        "z": evidence.z_kind,
        "intervals": evidence.level,
        "theta": dict(zip(setting.theta, theta.tolist(), strict=True)),
    }
    departure = evidence.gamma_hat - evidence.gamma_null
    if len(departure) > 1 and np.isfinite(departure).all() and departure.any():
        keys["direction"] = departure.tolist()
    if names := [x.name for x in setting.model.covariates]:
        keys["x"] = (
            {"file": _relative(seen.file, path), "columns": {name: seen.headings[name] for name in names}}
            if seen.file
            else {"values": {name: seen.values[name].tolist() for name in names}}
        )
    # Each list goes on one line, as a person would write it.
    text = _HEADING + re.sub(r"\n    |,\n(?=\])", "", tomli_w.dumps(keys).replace(",\n    ", ", "))
    if read_if_present(path) not in (None, text.encode()):
        raise MisspecError(f"{path} exists already: delete it, or give the study another name")
    return text


def _moved(spec: str, study: Path) -> str:
    call = parse_call(spec)
    return str(replace(call, file=call.file and _relative(Path(call.file), study)))


def _relative(file: Path, study: Path) -> str:
    return Path(os.path.relpath(file.resolve(), study.parent.resolve())).as_posix()
