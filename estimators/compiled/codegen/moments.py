"""The kernel that integrates over y for each row of a design. Here lanes are rows, and i runs over nodes."""

from typing import Any

import numpy as np
import sympy

from ...functions import choose, expit, log_expit
from ...models.evaluation import evaluate
from ...models.model import Model
from ...models.symbols import Column, Covariate, Expr, Mean
from .calculus import Expansion, averaged, tidied
from .emitter import Kernel, program_source
from .generator import truths
from .layout import Layout, N

sp: Any = sympy

_LEAST_MASS, _MOST_MASS = 1e-140, 1e100  # beyond these, a node's mass is underflow or overflow
_FAINT_MASS = 1e-75  # far enough from _LEAST_MASS that a node lies between them


def moments_program(model: Model) -> str:
    """The kernel is given parameters, the centre and spread of a row's nodes, and the row's covariates.

    Under the true parameter it gives the mass, the mass at the outer nodes, and the integrals of the
    log-density's packed expansion and of the products of θ's scores. Last comes the part of the
    information's diagonal that is from the outer nodes, or from those whose mass is about to underflow.
    """
    (y,) = model.columns
    true = truths(model)
    node, width, outer = Covariate("node"), Covariate("width"), Covariate("outer")
    centre, spread = sp.symbols("centre spread", real=True)
    row = {c: sp.Symbol(f"row{k}", real=True) for k, c in enumerate(model.covariates)}
    density = tidied(model.log_density.xreplace(model.design_constants)).xreplace(row)
    expansion = Expansion.of(density, model.parameters)
    scores = expansion.gradient[: len(model.theta)]
    terms = [1, outer, *expansion.packed(), *(a * b for i, a in enumerate(scores) for b in scores[: i + 1])]

    weight, candidate = Column("node weight"), Column("candidate", y.range, y.kind)
    value, log_jacobian = _onto_support(y, centre + spread * node)
    mass = Column("node mass")  # named, since SymPy rewrites a condition that holds a Piecewise
    ends = y.range
    tests = [
        (sp.Gt, mass, _LEAST_MASS),
        (sp.Lt, mass, _MOST_MASS),
        (sp.Ge, value, ends.at_least),
        (sp.Le, value, ends.at_most),
    ]
    counts = sp.And(*(test(a, b, evaluate=False) for test, a, b in tests if b is not None), evaluate=False)
    definitions = {
        candidate: value,
        mass: sp.exp(density.xreplace(true | {y: candidate}) + log_jacobian) * spread * width,
        weight: sp.Piecewise((mass, counts), (0, True), evaluate=False),
        # Far nodes have no mass, but their terms may overflow, so they are moved to the centre.
        y: sp.Piecewise((candidate, counts), (_onto_support(y, centre)[0], True), evaluate=False),
    }
    layout = Layout([*true.values(), *model.design_constants.values()], [node, width, outer], [])
    kernel = Kernel(layout, given=[*model.parameters, centre, spread, *row.values()], definitions=definitions)
    remote = choose(_FAINT_MASS - mass, 1, outer)
    terms += [-remote * expansion.second(k, k) for k in range(len(model.parameters))]
    integrals = [N * averaged(term, mean=lambda inner: Mean(weight * inner)) for term in terms]
    return program_source(layout, kernel.outputs("moments", integrals), {})


def on_support(y: Expr, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `y.unbounded` at the points `t`, with the log of its derivative."""
    point = sp.Symbol("t", real=True)
    value, log_jacobian = (evaluate(sp.sympify(part), {point: t}) for part in _onto_support(y, point))
    return value, log_jacobian


def _onto_support(y: Expr, t: Expr) -> tuple[Expr, Expr]:
    """y at the point t of the whole line, and the log of dy/dt."""
    low, high = y.open_ends
    if low is not None and high is not None:
        return low + (high - low) * expit(t), sp.log(high - low) + log_expit(t) + log_expit(-t)
    if low is not None:
        return low + sp.exp(t), t
    return (t, 0) if high is None else (high - sp.exp(-t), -t)
