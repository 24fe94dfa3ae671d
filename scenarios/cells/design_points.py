"""Estimands such as ``mean(x=design)``: one for each of some points whose mean loss is the design's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.specs.calls import parse_call
from .setting import Setting

_DESIGN = "design"
_MOST_POINTS = 200
_PROBES = 5


def design_arguments(spec: Any) -> list[str]:
    arguments = parse_call(spec).arguments if isinstance(spec, str) else {}
    return [key for key, value in arguments.items() if value == _DESIGN]


def over_design(setting: Setting, spec: Any) -> list[Any]:
    """The estimands that `spec` stands for, which is itself unless an argument is ``design``."""
    if not (keys := design_arguments(spec)):
        return [spec]
    call = parse_call(spec)
    if not setting.model.covariates or len(keys) > 1:
        raise MisspecError(f"{spec} needs a scenario with covariates, and one argument that takes them all")

    def at(point: np.ndarray) -> str:
        x = [float(f"{value:.6g}") for value in point]
        return str(replace(call, arguments=call.arguments | {keys[0]: x if len(x) > 1 else x[0]}))

    rows, weights = setting.design.quadrature()
    rows = rows[:, [x.default is None for x in setting.model.covariates]]  # an exposure is no part of x
    probes = rows[np.random.default_rng(0).integers(len(rows), size=(_PROBES, 2))]
    lines = [[setting.estimand(at(x))[1] for x in (one, (one + other) / 2, other)] for one, other in probes]
    parameters = setting.source.parameters + 0.01
    slopes = np.array([[focus.gradient(parameters) for focus in line] for line in lines])
    bends = abs(slopes[:, 0] - 2 * slopes[:, 1] + slopes[:, 2])
    if (bends <= 1e-4 * abs(slopes).max(axis=(0, 1))).all() and np.ptp(probes, axis=1).any():
        return [at(point) for point in _with_moments_of(rows, weights)]
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    if setting.design.formulas or len(distinct) > _MOST_POINTS or np.ptp(counts):
        raise MisspecError(
            f"{spec} is not linear in the covariates, so it needs a fixed design of at most {_MOST_POINTS} "
            "distinct rows that occur equally often; or list the points as estimands"
        )
    return [at(point) for point in distinct]


def _with_moments_of(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The corners of a simplex with the design's mean and covariance: all that a linear estimand feels."""
    from scipy.linalg import helmert

    size = rows.shape[1]
    centre = np.average(rows, axis=0, weights=weights)
    shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
    values, vectors = np.linalg.eigh((rows - centre).T * shares @ (rows - centre))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    corners = math.sqrt(size + 1) * helmert(size + 1).T
    return centre + corners @ root
