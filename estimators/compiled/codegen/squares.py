"""Kernels for a likelihood that its coordinates enter through one mean of squares, and in no other way."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy

from ...models.symbols import Expr, Mean
from .calculus import Expansion, averaged, lowered
from .coordinates import Coordinate
from .emitter import Kernel
from .layout import Layout

sp: Any = sympy


def least_squares_kernels(
    layout: Layout, coordinates: Sequence[Coordinate], closed: Mapping[Expr, Expr], results: Sequence[Expr]
) -> str:
    """The source of two kernels, or nothing if the model is not of that kind.

    `wide_squares` gives minus that mean, with its gradient and information. `wide_from_squares` is given
    a point and then minus the mean there, and gives the `results` with no pass over the sample.
    """
    free = [c.parameter for c in coordinates]
    closed, results = {p: lowered(f) for p, f in closed.items()}, [lowered(sp.sympify(f)) for f in results]
    means = {mean for f in (*closed.values(), *results) for mean in f.atoms(Mean) if mean.has(*free)}
    is_plain = all(c.forward == c.parameter and (c.lower, c.upper) == (-sp.oo, sp.oo) for c in coordinates)
    if not is_plain or len(means) != 1 or (squares := means.pop()).has(*closed):
        return ""
    expansion = Expansion.of(-squares.args[0], free)
    if any(entry.has(*free) for row in expansion.hessian for entry in row):
        return ""
    source = Kernel(layout, given=free).outputs("wide_squares", expansion.map(averaged).packed())
    height = sp.Symbol("minus_squares", real=True)
    closed = {p: formula.xreplace({squares: -height}) for p, formula in closed.items()}
    kernel = Kernel(layout, given=[*free, height], definitions=closed)
    return source + kernel.outputs("wide_from_squares", [f.xreplace({squares: -height}) for f in results])
