"""What the observed information leaves out of a standard error: degrees of freedom, and a wrong model."""

import math
from collections.abc import Mapping

import numpy as np
import sympy

from ...estimators.errors import MisspecError
from ...estimators.limit.tolerance import Tolerance
from ...estimators.models.evaluation import evaluate
from ...estimators.models.model import Model
from ...estimators.models.symbols import Expr, Parameter
from ...scenarios.cells.source import Source

_STEP = 1e-3  # in standard errors


def residual_degrees(model: Model, n: int) -> tuple[float, float]:
    """For the narrow and the wide fit, if it is least squares; infinite if not."""
    narrow = model.log_density.xreplace(model.null)
    return _degrees(narrow, model.columns[0], n), _degrees(model.log_density, model.columns[0], n)


def _degrees(log_density: Expr, y: Expr, n: int) -> float:
    """A normal log-density is a parabola in y. In least squares its curvature has one parameter to itself."""
    if y.kind != "real" or y.open_ends != (None, None) or not log_density.is_polynomial(y):
        return math.inf
    slope = log_density.diff(y)
    curvature = slope.diff(y)
    scales = curvature.atoms(Parameter)
    if curvature.has(y) or len(scales) != 1:
        return math.inf
    mean = sympy.factor_terms(slope.xreplace({y: 0})) / sympy.factor_terms(curvature)
    return math.inf if mean.has(*scales) else n - len(mean.atoms(Parameter))


def sandwich_error(
    source: Source,
    values: Mapping[str, np.ndarray],
    tolerance: Tolerance,
    at: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """The narrow estimate's standard error from the spread of its scores, whichever model holds."""
    model, p = source.model, tolerance.p
    whitened = np.linalg.solve(tolerance.factor[:p, :p], gradient[:p]) / math.sqrt(source.n)
    if not (size := float(np.linalg.norm(whitened))) > 0:
        return math.nan
    step = _STEP * np.linalg.solve(tolerance.factor[:p, :p].T, whitened / size) / math.sqrt(source.n)
    known = source.design_values | {c: values[c.name] for c in (*model.columns, *model.covariates)}
    log_density = model.log_density.xreplace(model.null)
    points = (dict(zip(model.theta, at[:p] + each, strict=True)) for each in (step, -step))
    try:
        above, below = (evaluate(log_density, known | point) for point in points)
    except MisspecError:  # it has a function that only kernels know
        return math.nan
    with np.errstate(invalid="ignore"):
        return size * float(np.linalg.norm(above - below)) / (2 * _STEP)
