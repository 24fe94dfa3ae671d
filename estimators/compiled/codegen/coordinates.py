"""The working coordinates in which the solver moves, and the way back to the parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from ...errors import MisspecError
from ...models.symbols import Expr
from .calculus import tidied

sp: Any = sympy

_LOG_STRIDE = 2.0


@dataclass(frozen=True)
class Coordinate:
    parameter: Expr
    symbol: Expr
    forward: Expr  # in terms of the parameters

    def at(self, value: Expr) -> Expr:
        return self.forward.xreplace({self.parameter: sp.sympify(value)})

    @property
    def lower(self) -> Expr:
        end = self.parameter.range.at_least
        return -sp.oo if end is None else self.at(end)

    @property
    def upper(self) -> Expr:
        end = self.parameter.range.at_most
        return sp.oo if end is None else self.at(end)

    @property
    def stride(self) -> Expr:
        """The longest step. A parameter with no ends has units, so it can have no such limit."""
        ends = self.parameter.range
        if ends.at_least is not None and ends.at_most is not None:
            return (self.upper - self.lower) / 3
        return sp.oo if ends.above is None and ends.below is None else _LOG_STRIDE

    def far_places(self, value: Expr) -> list[Expr]:
        """Where else to look for a maximum, on each side of `value`: a closed end, or a stride away.

        If `value` is itself the lower of two closed ends, a place between them is the second.
        """
        ends, places = self.parameter.range, []
        for end, place, sign in ((ends.at_least, self.lower, -1), (ends.at_most, self.upper, 1)):
            if end is None and self.stride != sp.oo:
                places.append(self.at(value) + sign * self.stride)
            elif end is None and self.lower != -sp.oo:  # a variance or the like, whose units are unknown
                places.append(self.at(value) + _LOG_STRIDE)
            elif end is not None and end - value != 0:
                places.append(place)
        if len(places) == 1 and ends.at_least is not None and ends.at_most is not None:
            places.append(self.upper - self.stride)
        return places

    def snapped(self, inverse: Expr) -> Expr:
        """`inverse`, but exactly the end of the range where the coordinate is at its own."""
        ends = self.parameter.range
        for end, reached in (
            (ends.at_least, self.lower - self.symbol),
            (ends.at_most, self.symbol - self.upper),
        ):
            if end is not None:
                inverse = sp.Piecewise(
                    (end, sp.Ge(reached, 0, evaluate=False)), (inverse, True), evaluate=False
                )
        return inverse


def coordinate_for(parameter: Expr, declared: Mapping[Expr, Expr]) -> Coordinate:
    """The declared coordinate, or else the log of the distance to each open end."""
    ends = parameter.range
    forward = sp.log(parameter - ends.above) if ends.above is not None else 0
    forward -= sp.log(ends.below - parameter) if ends.below is not None else 0
    forward = declared.get(parameter, parameter if forward == 0 else forward)
    return Coordinate(parameter, sp.Symbol(f"u_{parameter.name}", real=True), tidied(forward))


def inverses(coordinates: list[Coordinate]) -> dict[Expr, Expr]:
    """Each parameter in terms of the coordinates' symbols."""
    solved = {c.parameter: _solve(c) for c in coordinates}
    for _ in range(len(solved) + 1):
        if not any(formula.free_symbols & solved.keys() for formula in solved.values()):
            return {parameter: tidied(formula) for parameter, formula in solved.items()}
        solved = {parameter: formula.xreplace(solved) for parameter, formula in solved.items()}
    raise MisspecError("the working coordinates depend on each other in a circle")


def _solve(coordinate: Coordinate) -> Expr:
    if coordinate.forward == coordinate.parameter:
        return coordinate.symbol
    # SymPy sees only the parameter's own path; all else is an opaque name.
    unknown, names = sp.Dummy(), {}

    def hidden(node: Expr) -> Expr:
        if node == coordinate.parameter:
            return unknown
        if node.has(coordinate.parameter):
            return node.func(*map(hidden, node.args))
        return node if node.is_Number else names.setdefault(node, sp.Dummy())

    equation = hidden(coordinate.forward) - coordinate.symbol
    try:
        (root,) = sp.solve(equation, unknown, check=False, simplify=False)
    except (ValueError, NotImplementedError):
        raise MisspecError(
            f"the working coordinate of {coordinate.parameter} has no single inverse"
        ) from None
    return root.xreplace({name: node for node, name in names.items()})
