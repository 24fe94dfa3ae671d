"""Intercepts moved to the centre of the design, for covariates whose origin is far from their values.

In α + βx with timestamps as x, the scores of α and β agree in nearly all their digits. The solver then
works with α′ + β(x − x̄), and α = α′ − βx̄ follows at the end.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sympy

from ...models.dependence import Previous, by_row
from ...models.symbols import Column, Expr, Mean, Parameter

sp: Any = sympy

_Effect = tuple[Expr, Expr]  # a coefficient, and the function of the design that it multiplies


@dataclass(frozen=True)
class Centring:
    """The effects that always go with each intercept. With none, it changes nothing."""

    effects: dict[Expr, set[_Effect]]

    @classmethod
    def of(cls, density: Expr, free: Collection[Expr], covariates: Collection[Expr]) -> "Centring":
        """Only the `free` parameters and the fixed `covariates` take part."""
        effects: dict[Expr, set[_Effect]] = {}
        for intercept in (p for p in free if covariates and all(end is None for end in p.range.ends)):
            sums = [total for total in density.atoms(sp.Add) if _multiple(total, intercept) != 0]
            if not sums:
                continue
            shared = set.intersection(*(_effects(total, intercept, covariates) for total in sums))
            taken = {effect for others in effects.values() for effect in others}
            shared = {e for e in shared - taken if e[0].free_symbols <= {*free} - {intercept, *effects}}
            if shared and not any(coefficient.has(intercept) for coefficient, _ in taken):
                effects[intercept] = shared
        return cls(effects)

    def centred(self, formula: Expr) -> Expr:
        """`formula` with each intercept's symbol standing for its value at the centre."""
        if not self.effects or not formula.has(*self.effects):
            return formula
        if formula in self.effects:
            return formula - self._shift(formula)
        if not formula.is_Add:
            return formula.func(*map(self.centred, formula.args))
        rest, moved = formula, []
        for intercept, effects in self.effects.items():
            multiple = _multiple(formula, intercept)
            terms = [multiple * intercept, *(multiple * coefficient * x for coefficient, x in effects)]
            if set(terms) <= set(formula.args):
                rest -= sp.Add(*terms)
                moved += [terms[0], *(sp.Mul(multiple, b, x - Mean(x)) for b, x in effects)]
        return sp.Add(*moved, *map(self.centred, sp.Add.make_args(rest)))

    def placed(self, values: dict[Expr, Expr]) -> dict[Expr, Expr]:
        """Parameters' `values`, with the intercepts' at the centre. One that is missing stands for itself."""
        return values | {p: (p + self._shift(p)).xreplace(values) for p in self.effects}

    def _shift(self, intercept: Expr) -> Expr:
        return sp.Add(*(coefficient * Mean(x) for coefficient, x in self.effects[intercept]))


def _multiple(total: Expr, intercept: Expr) -> Expr:
    return total.as_coefficients_dict().get(intercept, sp.S.Zero)


def _effects(total: Expr, intercept: Expr, covariates: Collection[Expr]) -> set[_Effect]:
    parts = ((term / _multiple(total, intercept)).as_independent(Column, as_Add=False) for term in total.args)
    return {
        (coefficient, x)
        for coefficient, x in parts
        if coefficient.has(Parameter)
        and x.has(Column)
        and not by_row(coefficient)
        and not x.has(Parameter, Previous)
        and x.atoms(Column) <= {*covariates}
    }
