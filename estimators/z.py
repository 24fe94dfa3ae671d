"""The kinds of test statistic, each of which tends to N(a, 1)."""

from typing import Literal, get_args

import numpy as np

from .likelihood.fitter import eliminated
from .numerics.typing import Array

Kind = Literal["lr", "wald_narrow", "known", "score", "hausman"]
KINDS: tuple[str, ...] = get_args(Kind)
NEEDS_INFORMATION = ("wald_narrow", "score")
MEANINGS = {
    "lr": "the root of the likelihood ratio statistic",
    "wald_narrow": "Wald's statistic with κ at the narrow fit",
    "known": "Wald's statistic with κ at the scenario's θ, not the fitted one",
    "score": "the score statistic",
    "hausman": "the difference of the wide and the narrow estimate, over its standard error",
}


def statistic(
    kind: str, departure: Array, rise: Array, at_null: tuple[Array, Array] | None, precision: Array | None
) -> Array:
    """z for each sample: signed for one departure, and the unsigned root for several.

    `departure` is γ̂ − γ₀, and `rise` the wide log-likelihood less the narrow. `at_null` is the score and
    the packed information at each narrow fit, and `precision` the true nQ⁻¹, for the kinds that need them.
    """
    q, sign = len(departure), departure[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        if kind == "lr":
            square = 2 * np.maximum(rise, 0)
        elif kind == "known":
            assert precision is not None
            square = np.einsum("ir,ij,jr->r", departure, precision, departure)
        else:
            assert at_null is not None
            scores, pivots, entry = eliminated(*at_null)
            size, p = len(scores), len(scores) - q
            if kind == "score":
                square, sign = (scores[p:] ** 2 / pivots[p:]).sum(axis=0), scores[p]
            else:
                parts = [
                    sum((entry(i, j) * departure[i - p] for i in range(j + 1, size)), departure[j - p])
                    for j in range(p, size)
                ]
                square = (pivots[p:] * np.square(parts)).sum(axis=0)
        return np.sqrt(square) * (np.sign(sign) if q == 1 else 1)
