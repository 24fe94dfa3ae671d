"""What a rule does in the limit experiment, as a list of outcomes with their probabilities.

In whitened coordinates the experiment is Z ~ N(a, I) in q dimensions, and the estimand looks along a unit
vector u. Then Λ = τ₀N + √(b′Qb)·error, where error = u′(a − â(Z)) and N is independent of Z.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ive, ndtr

from ..numerics.panels import gauss
from ..numerics.threads import one_thread
from ..numerics.typing import Array
from ..rules.combination import Combination
from ..rules.quadrature import REACH, finite_estimates, just_inside, nodes_near, normal_density, smooth_edges
from ..rules.rule import Curve
from ..rules.submodels import SubmodelRule
from .experiment import LimitExperiment, submodel_projections
from .tolerance import Tolerance

_CELLS_PER_UNIT = 256
_ANGLE_CELLS, _KNOTS = 384, 4096
_LARGEST_BESSEL = 1e8


@dataclass(frozen=True, eq=False)
class Outcomes:
    errors: Array
    probabilities: Array
    wide_weights: Array
    half_widths: Array | float = 0.0  # of an outcome that is spread evenly about its error
    variance: float = 0.0  # of a normal term that every outcome has
    gap: float = 0.0  # the largest step in error between neighbouring outcomes


def normal(error: float, variance: float, wide_weight: float) -> Outcomes:
    """A rule that is linear in Z."""
    return Outcomes(np.array([error]), np.ones(1), np.array([wide_weight]), variance=variance)


def on_line(curve: Curve, a: float, sign: float, boundary: bool) -> Outcomes:
    """One departure, at Gauss nodes: exact for the mean of anything smooth."""
    nodes = nodes_near(curve, a, boundary)
    errors = sign * (a - nodes.estimates)
    steps = np.abs(np.diff(errors[int(boundary) :].reshape(len(nodes.edges) - 1, -1)))
    return Outcomes(errors, nodes.probabilities(np.array([a]))[0], curve.weights(nodes.z), gap=steps.max())


def on_line_in_cells(curve: Curve, a: float, sign: float, boundary: bool) -> Outcomes:
    """One departure, in short cells over which â is nearly straight: for means of steps as well."""
    edges = nodes_near(curve, a, boundary).edges
    fine = np.arange(round((a - 6.5) * _CELLS_PER_UNIT), round((a + 6.5) * _CELLS_PER_UNIT)) / _CELLS_PER_UNIT
    edges = np.union1d(edges, fine[fine > edges[0]])
    cells, probabilities = just_inside(np.stack([edges[:-1], edges[1:]], axis=1)), np.diff(ndtr(edges - a))
    if boundary:
        cells, probabilities = np.vstack([[0, 0], cells]), np.append(ndtr(-a), probabilities)
    first, last = sign * (a - finite_estimates(curve, cells).T)
    return Outcomes(
        (first + last) / 2, probabilities, curve.weights(cells.mean(axis=1)), np.abs(last - first) / 2
    )


def in_space(curve: Curve, along: float, across: float, q: int, in_cells: bool) -> Outcomes:
    """Several departures and a rule in |Z|, where a has these parts along u and across it.

    The error depends on Z through its length and its angle to u, so two dimensions suffice for any q.
    """
    size, reach = math.hypot(along, across), REACH - 2 + math.sqrt(q)
    lengths, widths = gauss(smooth_edges(curve, max(math.floor(size - reach), 0), math.ceil(size + reach)))
    centre, half = math.atan2(across, along), math.asin(reach / size) if size > reach else math.pi
    low, high = max(centre - half, 0), min(centre + half, math.pi)
    if in_cells:
        edges = np.linspace(low, high, _ANGLE_CELLS + 1)
        angles, angle_widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    else:
        angles, angle_widths = gauss(np.linspace(low, high, 7))
    parallel, radial = np.outer(lengths, np.cos(angles)), np.outer(lengths, np.sin(angles))
    if in_cells:
        # Cells are good to five digits at best, and a Bessel function for each would take most of the time.
        knots = np.linspace(radial.min(), radial.max(), _KNOTS)
        of_radial = np.interp(radial, knots, _noncentral_chi_density(knots, q - 1, across))
    else:
        of_radial = _noncentral_chi_density(radial, q - 1, across)
    probabilities = normal_density(parallel - along) * of_radial * np.outer(lengths * widths, angle_widths)
    estimates = finite_estimates(curve, lengths)[:, None]
    errors = along - estimates * np.cos(angles)
    half_widths = np.abs(estimates) * np.sin(angles) * angle_widths / 2 * in_cells
    weights = np.broadcast_to(curve.weights(lengths)[:, None], errors.shape)
    kept = probabilities > (1e-11 if in_cells else 1e-17)
    gap = np.abs(np.diff(errors))[probabilities[:, 1:] > 1e-7].max()
    total = probabilities.sum()
    return Outcomes(errors[kept], probabilities[kept] / total, weights[kept], half_widths[kept], gap=gap)


def of_submodel(member: int, tolerance: Tolerance, a: Array, u: Array) -> Outcomes:
    """A submodel estimates a by projecting Z on its own directions."""
    seen = submodel_projections(tolerance, (member,))[0] @ u
    return normal(float((u - seen) @ a), float(seen @ seen), member == 2**tolerance.q - 1)


def among_submodels(rule: SubmodelRule, experiment: LimitExperiment, u: Array) -> Outcomes:
    """A rule whose weights are the same for every estimand."""
    estimates, wide_weights = _averaged(rule, experiment.tolerance, tuple(experiment.a), experiment.rough)
    errors = u @ experiment.a - u @ estimates
    return Outcomes(errors, np.full(len(errors), 1 / len(errors)), wide_weights)


@lru_cache(maxsize=8)
@one_thread()
def _averaged(
    rule: SubmodelRule, tolerance: Tolerance, a: tuple[float, ...], rough: bool
) -> tuple[Array, Array]:
    """â(Z) and the wide model's weight at quasi-random Z. A cell's estimands share them."""
    q = tolerance.q
    projections = submodel_projections(tolerance, rule.members).reshape(-1, q * q)
    estimates, wide_weights = [], []
    for fits in LimitExperiment(tolerance, np.array(a), np.ones(q), 1.0, 1, 0.0, rough).batches(rule):
        blended = (projections.T @ rule.weights(fits)).reshape(q, q, -1)
        estimates.append(np.einsum("ijr,jr->ir", blended, tolerance.whitener @ fits["delta_hat"]))
        wide_weights.append(rule.wide_weights(fits).copy())
    return np.hstack(estimates), np.concatenate(wide_weights)


@one_thread()
def by_simulation(rule: Combination, experiment: LimitExperiment) -> Outcomes:
    """Any rule, applied to the experiment's Gaussian fits."""
    applied = [(rule.apply(fits), rule.wide_weights(fits)) for fits in experiment.batches(rule)]
    estimates, wide_weights = np.hstack(applied)
    errors = math.sqrt(experiment.n) * estimates / (np.linalg.norm(experiment.b) or 1)
    return Outcomes(errors, np.full(len(errors), 1 / len(errors)), wide_weights)


def _noncentral_chi_density(x: Array, degrees: int, centre: float) -> Array:
    order, centre = degrees / 2 - 1, max(centre, 1e-7)
    # SciPy's function is NaN far out, where it falls as one over the root of its argument.
    beyond = np.maximum(centre * x / _LARGEST_BESSEL, 1)
    bessel = ive(order, centre * x / beyond) / np.sqrt(beyond)
    return x * (x / centre) ** order * np.exp(-0.5 * (x - centre) ** 2) * bessel
