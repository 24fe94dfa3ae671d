"""The focused information criterion of Claeskens and Hjort, and its model average."""

import numpy as np

from ..limit.experiment import submodel_projections
from ..limit.problem import Limit


def focused_criteria(limit: Limit, n: float) -> dict[str, np.ndarray]:
    """Each submodel's estimated bias, standard error, root MSE, FIC and weight.

    `limit` has the information and gradient at the wide fit, and δ = √n(γ̂ − γ₀).
    """
    whitener, q = limit.tolerance.whitener, limit.tolerance.q
    # In whitened coordinates a submodel projects on its columns, and the estimate of δ has variance 1.
    b, z = np.linalg.solve(whitener.T, limit.b), whitener @ np.asarray(limit.delta)
    kept = submodel_projections(whitener) @ b
    kept[-1] = b
    bias, added_variance = (b - kept) @ z, (kept**2).sum(axis=1)
    squared_bias = np.maximum(bias**2 - ((b - kept) ** 2).sum(axis=1), 0)
    variance, fic = limit.tau0**2 + added_variance, bias**2 + 2 * added_variance
    weights = np.ones(2**q) if limit.b_is_zero else np.exp((fic.min() - fic) / (2 * limit.spread))
    return {
        "bias": np.sign(bias) * np.sqrt(squared_bias / n) + 0.0,
        "se": np.sqrt(variance / n),
        "rmse": np.sqrt((squared_bias + variance) / n),
        "fic": fic,
        "weight": weights / weights.sum(),
    }
