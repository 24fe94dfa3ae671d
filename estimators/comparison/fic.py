"""The focused information criterion of Claeskens and Hjort, and its model average."""

from collections.abc import Sequence

import numpy as np

from .regression import solved

_NIL = 1e-16  # a variance that is this share of the wide one


def loadings(information: np.ndarray, gradient: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """To first order, the estimate of the submodel with the `kept` parameters is this times the wide fit."""
    kept = list(kept)
    if len(kept) == len(gradient):
        return gradient
    return information[:, kept] @ solved(information[np.ix_(kept, kept)], gradient[kept])


def focused_criteria(
    submodels: np.ndarray, covariance: np.ndarray, gamma_hat: np.ndarray, n: float
) -> dict[str, np.ndarray]:
    """Each submodel's estimated bias, standard error, root MSE, FIC and weight.

    `submodels` has their loadings in rows, from narrow to wide. `covariance` is the wide fit's, with γ last.
    """
    q = len(gamma_hat)
    omitted = (submodels - submodels[-1])[:, -q:]
    bias, bias_variance = omitted @ gamma_hat, ((omitted @ covariance[-q:, -q:]) * omitted).sum(axis=1)
    variance = np.maximum(((submodels @ covariance) * submodels).sum(axis=1), 0)
    squared_bias, spread = np.maximum(bias**2 - bias_variance, 0), bias_variance[0]
    fic = n * (bias**2 - bias_variance + variance - variance[0] + spread)
    is_tie = spread <= _NIL * variance[-1]
    weights = np.ones(len(fic)) if is_tie else np.exp((fic.min() - fic) / (2 * n * spread))
    return {
        "bias": np.sign(bias) * np.sqrt(squared_bias) + 0.0,
        "se": np.sqrt(variance),
        "rmse": np.sqrt(squared_bias + variance),
        "fic": fic,
        "weight": weights / weights.sum(),
    }
