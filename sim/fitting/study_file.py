"""A study file that asks how the rules behave for data like the user's."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...estimators.comparison.evidence import Evidence
from ...estimators.comparison.study_text import check_free, moved, relative, study_text
from ...estimators.errors import MisspecError
from ...estimators.specs.calls import parse_call
from ...scenarios.cells.setting import Setting
from ...scenarios.data.files import read_design
from ..studies.sweep import Sweep
from .censoring import censored_like
from .observations import Observations


def study_of_fit(
    path: Path,
    scenario: Any,
    options: Collection[str],
    setting: Setting,
    seen: Observations,
    theta: np.ndarray,
    evidence: Evidence,
    named: Mapping[str, Any],
) -> str:
    """The file to be written at `path`. `named` has the estimands, the rules and z."""
    moved(scenario, path)
    tolerance = evidence.tolerance
    if tolerance is None:
        raise MisspecError("no study can be written: the narrow model has no regular fit to these data")
    call = censored_like(setting, {*options, *parse_call(scenario).arguments}, theta, seen)
    values = {x.name: seen.values[x.name] for x in setting.model.covariates}
    true = dict(zip(setting.theta, theta.tolist(), strict=True))
    if len(setting.model.columns) > 1:
        # The study measures a by its sampler's information, and the fit had only the data's.
        tolerance = Setting(str(call), seen.n, true, {"values": values} if values else None).tolerance
    own_keys = {} if call.file else {k: v for k, v in call.arguments.items() if k in Sweep.model_fields}
    arguments = {key: value for key, value in call.arguments.items() if key not in own_keys}
    keys = {
        "scenario": moved(str(replace(call, arguments=arguments)), path),
        **own_keys,
        **{key: [moved(spec, path) for spec in named[key]] for key in ("estimands", "rules")},
        "z": named["z"],
        "intervals": evidence.level,
        "theta": true,
        **({"x": _design(path, list(values), seen)} if values else {}),
    }
    remarks = [] if call == setting.call else ["The censoring gives the data's share of events at a = 0."]
    text = study_text(keys, tolerance, seen.n, evidence.gamma_hat - evidence.gamma_null, remarks)
    check_free(path, text)
    return text


def _design(path: Path, names: Sequence[str], seen: Observations) -> dict[str, object]:
    """The file, if a study reads the same numbers from it, and else the numbers."""
    if seen.file and seen.headings.keys() >= set(names):
        headings = {name: seen.headings[name] for name in names}
        with contextlib.suppress(MisspecError):
            if np.array_equal(
                read_design(seen.file, list(headings.values())).T, [seen.values[x] for x in names]
            ):
                return {"file": relative(seen.file, path), "columns": headings}
    return {"values": {name: seen.values[name].tolist() for name in names}}
