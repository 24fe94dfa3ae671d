"""What a cell's true distribution implies: true and least false values, variances, and control variates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...estimators.compiled.simd.lanes import aligned
from ...estimators.compiled.solver.driver import project_controls
from ...estimators.models.estimand import Focus
from ..record import EstimandRecord, InfiniteMse
from .setting import Setting
from .source import Source


@dataclass(frozen=True, eq=False)
class TrueValues:
    estimands: list[EstimandRecord]
    weights: list[np.ndarray]  # for each estimand, what turns a score and Hessian into its controls

    @classmethod
    def of(
        cls, setting: Setting, source: Source, estimands: Sequence[Focus], outside: Sequence[float] | None
    ) -> "TrueValues":
        """`outside` holds the estimands' true values if the truth lies outside the model."""
        true, null, p = source.parameters, setting.source.parameters, len(setting.theta)
        if outside is None:
            population, wide = source.quick_population(), true
            information = population.moments(true).information
        else:
            population = source.simulation()
            wide, information = population.least_false(wide=True), np.full((len(true), len(true)), math.nan)
        narrow = population.least_false() if outside or (true != null).any() else null
        at_narrow = population.moments(narrow)

        records, weights = [], []
        for k, focus in enumerate(estimands):
            gradient, null_gradient = focus.gradient(true), focus.gradient(null)
            influence = _solved(at_narrow.information[:p, :p], focus.gradient(narrow)[:p])
            has_limit = outside is None and np.isfinite(null_gradient).all()
            record = EstimandRecord(
                focus.name,
                scale=focus.estimand.scale,
                true_value=_finite(focus.value(true) if outside is None else outside[k]),
                gradient=null_gradient.tolist() if has_limit else None,
                infinite_mse=infinite_mse(focus, true if outside is None else None),
                wide_variance=_finite(gradient @ _solved(information, gradient)),
                least_false_narrow=_finite(focus.value(narrow)),
                least_false_wide=_finite(focus.value(wide)),
                sandwich_variance=_finite(influence @ at_narrow.score_variance @ influence),
                nonparametric_variance=_finite(
                    focus.nonparametric_variance(null) if outside is None else None
                ),
            )
            records.append(record)
            weights.append(_control_weights(information, gradient, p, setting.n))
        return cls(records, weights)

    def controls(self, at_truth: np.ndarray | None, count: int) -> np.ndarray:
        """Five controls for each estimand and replicate, from what the kernel `at_truth` gave."""
        if at_truth is None:
            return np.zeros((len(self.weights), 5, count))
        controls = aligned(len(self.weights), 5, at_truth.shape[1])
        for weights, out in zip(self.weights, controls, strict=True):
            project_controls(weights, at_truth[1:], out)
        return controls[..., :count]


def infinite_mse(focus: Focus, true: np.ndarray | None) -> InfiniteMse:
    """What the estimand declares at the `true` parameter, which is None outside the model."""
    estimand = focus.estimand
    both, narrow, wide = (
        focus.infinite_reason(declared, true)
        for declared in (estimand.infinite_mse, estimand.infinite_narrow_mse, estimand.infinite_wide_mse)
    )
    return InfiniteMse(both or narrow, both or wide)


def _finite(value: float | np.ndarray | None) -> float:
    return float(value) if value is not None and np.isfinite(value) else math.nan


def _solved(information: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """J⁻¹`vector`, or NaN where J is no information matrix."""
    try:
        np.linalg.cholesky(information)
        return np.linalg.solve(information, vector)
    except np.linalg.LinAlgError:
        return np.full_like(vector, math.nan)


def _control_weights(information: np.ndarray, gradient: np.ndarray, p: int, n: int) -> np.ndarray:
    """Rows that give u'S, v'S, u'Iu, u'Iv and v'Iv from a score S and a packed information I.

    u'S follows the narrow estimator's error, and v'S what the wide one adds. Both have variance 1.
    """
    size = len(gradient)
    u = np.append(_solved(information[:p, :p], gradient[:p]), np.zeros(size - p))
    b = (information @ u - gradient)[p:]
    v = _solved(information, np.append(np.zeros(p), b if size - p > 1 and b.any() else np.ones(size - p)))
    with np.errstate(all="ignore"):
        u, v = (np.nan_to_num(w / np.sqrt(n * w @ information @ w), posinf=0, neginf=0) for w in (u, v))
    i, j = np.tril_indices(size)
    weights = np.zeros((5, size + len(i)))
    weights[:2, :size] = u, v
    weights[2:, size:] = [(a[i] * c[j] + a[j] * c[i]) / (1 + (i == j)) for a, c in ((u, u), (u, v), (v, v))]
    return weights
