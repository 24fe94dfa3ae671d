"""The four kinds of test statistic, each of which tends to N(a, 1)."""

import numpy as np

from .likelihood.fitter import Fit, eliminated
from .models.model import Model
from .status import FAILED, NO_MAXIMUM

KINDS = ("lr", "wald_narrow", "known", "score")
NEEDS_INFORMATION = ("wald_narrow", "score")


def statistic(kind: str, model: Model, narrow: Fit, wide: Fit, information: np.ndarray | None) -> np.ndarray:
    """z for each sample: signed for one departure, and the unsigned root for several.

    `information` is the sample's total: for "known" the one matrix Q⁻¹n, and for the kinds that
    need it at each narrow fit, what the kernel `at_null` gives.
    """
    p, size, count = len(model.theta), len(model.parameters), len(wide.loglik)
    departure = wide.parameters[p:] - np.array([[g.value] for g in model.gamma])
    sign = departure[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        if information is None:
            square = 2 * np.maximum(wide.loglik - narrow.loglik, 0)
        elif kind == "known":
            square = np.einsum("ir,ij,jr->r", departure, information, departure)
        else:
            scores, pivots, entry = eliminated(information[1 : 1 + size, :count], information[1 + size :])
            if kind == "score":
                square, sign = (scores[p:] ** 2 / pivots[p:]).sum(axis=0), scores[p]
            else:
                parts = [
                    sum((entry(i, j) * departure[i - p] for i in range(j + 1, size)), departure[j - p])
                    for j in range(p, size)
                ]
                square = (pivots[p:] * np.square(parts)).sum(axis=0)
        if kind in ("known", "wald_narrow"):
            square = np.where(wide.status == NO_MAXIMUM, np.inf, square)
        z = np.sqrt(square) * (np.sign(sign) if size - p == 1 else 1)
    if wide.status.max() >= NO_MAXIMUM or narrow.status.max() >= NO_MAXIMUM:
        z[narrow.status == NO_MAXIMUM] = 0
        z[(narrow.status == FAILED) | ((wide.status == FAILED) & (kind != "score"))] = np.nan
    return np.maximum(z, 0) if model.boundary else z
