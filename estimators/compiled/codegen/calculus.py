"""From a log-density to its sums over a sample, with their first and second derivatives."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy

from ... import functions
from ...models.dependence import Dependent, by_row
from ...models.size import check_operations
from ...models.symbols import Column, Covariate, Expr, Mean, Parameter

sp: Any = sympy


def _log_gamma(x: Expr) -> Expr:
    return (x - functions.HALF) * _log(x) - x + functions.LOG_ROOT_2PI + functions.stirling(0, 1 / x)


def _log(x: Expr) -> Expr:
    """Logs of products as sums, which is what lets sufficient statistics appear."""
    if x.is_Add and len(x.args) == 2 and 1 in x.args and isinstance(x - 1, sp.exp):
        return functions.softplus((x - 1).args[0])
    if isinstance(x, sp.exp):
        return x.args[0]
    if isinstance(x, sp.Abs):  # so that |x|^γ can be differentiated
        return sp.log(x.args[0] ** 2) / 2
    if x.is_Add and len(x.args) == 2 and 1 in x.args:  # log(1 − p), where p may round to 1
        if isinstance(p := 1 - x, sp.exp):
            tail = isinstance(p.args[0], functions.log_ndtr)
            return functions.log_ndtr(-p.args[0].args[0]) if tail else sp.log(-functions.expm1(p.args[0]))
        if isinstance(p, functions.expit):
            return functions.log_expit(-p.args[0])
    if isinstance(x, functions.expit):
        return functions.log_expit(x.args[0])
    if x.is_Mul and any(factor.is_positive for factor in x.args):
        others = sp.Mul(*(factor for factor in x.args if not factor.is_positive))
        return sp.Add(*(_log(factor) for factor in x.args if factor.is_positive)) + _log(others)
    if x.is_Pow and x.base.is_positive:
        return x.exp * _log(x.base)
    return sp.log(x)


def _product(*factors: Expr) -> Expr:
    # θ^γ and y^γ can overflow where (θy)^γ does not.
    powers = [factor.args[0] for factor in factors if isinstance(factor, sp.exp)]
    if len(powers) < 2:
        return sp.Mul(*factors)
    return sp.Mul(
        *(f for f in factors if not isinstance(f, sp.exp)), sp.exp(sp.factor_terms(sp.Add(*powers)))
    )


def _power(base: Expr, exponent: Expr) -> Expr:
    if not exponent.is_Number:
        return sp.exp(exponent * functions.log_of_base(base, _log))
    if exponent == -1 and base.is_Add and isinstance(base - 1, sp.exp):  # the exp may overflow
        return functions.expit(-(base - 1).args[0])
    return base**exponent


def _log_bernoulli(y: Expr, log_p: Expr) -> Expr:
    if isinstance(-log_p, functions.softplus):
        logit = -(-log_p).args[0]
        return y * logit - functions.softplus(logit)
    return functions.log_bernoulli(y, log_p)


_REWRITES: dict[Any, Callable[..., Expr]] = {
    sp.log: _log,
    functions.log_bernoulli: _log_bernoulli,
    sp.Mul: _product,
    sp.Pow: _power,
    sp.loggamma: _log_gamma,
    sp.gamma: lambda x: sp.exp(_log_gamma(x)),
    sp.factorial: lambda k: sp.exp(_log_gamma(k + 1)),
    sp.binomial: lambda m, k: sp.exp(_log_gamma(m + 1) - _log_gamma(k + 1) - _log_gamma(m - k + 1)),
    sp.beta: lambda a, b: sp.exp(_log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)),
    sp.erfc: lambda x: 2 * sp.exp(functions.log_ndtr(-sp.sqrt(2) * x)),
    sp.erf: lambda x: 2 * sp.exp(functions.log_ndtr(sp.sqrt(2) * x)) - 1,
    sp.erfinv: lambda x: functions.normal_quantile((1 + x) / 2) / sp.sqrt(2),
    sp.ceiling: lambda x: -sp.floor(-x),
    sp.atanh: lambda x: (functions.log1p(x) - functions.log1p(-x)) / 2,
    sp.sin: lambda x: functions.sin_pi(x / sp.pi),
    sp.cos: lambda x: functions.sin_pi(x / sp.pi + functions.HALF),
    sp.tan: lambda x: functions.sin_pi(x / sp.pi) / functions.sin_pi(x / sp.pi + functions.HALF),
    sp.sinh: lambda x: (functions.expm1(x) - functions.expm1(-x)) / 2,
    sp.cosh: lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
    sp.tanh: lambda x: 2 * functions.expit(2 * x) - 1,
}


@lru_cache(maxsize=50_000)
def tidied(formula: Expr) -> Expr:
    """The same formula in the few functions that kernels have, before it is differentiated."""
    if not formula.args:
        return formula
    return (_REWRITES.get(formula.func) or formula.func)(*map(tidied, formula.args))


@lru_cache(maxsize=50_000)
def lowered(formula: Expr) -> Expr:
    """The same formula with special functions spelled out, after it is differentiated."""
    arguments = tuple(map(lowered, formula.args))
    if getattr(formula, "definition", None):
        return formula.definition(*arguments)
    if isinstance(formula, sp.asinh):
        (x,) = arguments
        size = functions.log1p(sp.Abs(x, evaluate=False) + x**2 / (1 + sp.sqrt(1 + x**2)))
        return functions.choose(x, size, -size)
    return formula if arguments == formula.args else formula.func(*arguments)


def averaged(
    formula: Expr, varies: Callable[[Expr], bool] = by_row, mean: Callable[[Expr], Expr] = Mean
) -> Expr:
    """The mean of `formula` over the observations, with as little as possible left inside each mean."""

    def split(term: Expr) -> Expr:
        if not varies(term):
            return term * mean(sp.S.One)
        if term.is_Add:
            return sp.Add(*map(split, term.args))
        fixed = [factor for factor in sp.Mul.make_args(term) if not varies(factor)]
        if not fixed:
            return mean(term) if (spread := _distributed(term)) is None else split(spread)
        rest = sp.Mul(*(factor for factor in term.args if varies(factor)))
        return sp.Mul(*fixed, split(_summed_singly(rest) if any(f.has(Parameter) for f in fixed) else rest))

    return split(lowered(sp.sympify(formula)))


def _summed_singly(term: Expr) -> Expr:
    """A sum of logs is taken as the log of a product, losing small terms that a parameter may magnify."""
    logs = [part for part in sp.Add.make_args(term) if isinstance(part, sp.log)]
    return term.xreplace(
        {f: functions.log1p(f.args[0] - 1) for f in logs if isinstance(f.args[0] - 1, sp.exp)}
    )


def _distributed(term: Expr) -> Expr | None:
    """y(α + βx) as αy + βxy, whose means a sample needs only once. None for any other kind of term."""
    sums = [factor for factor in sp.Mul.make_args(term) if factor.has(Parameter)]
    if (
        len(sums) != 1
        or not sums[0].is_Add
        or not all(isinstance(c, Covariate) for c in sums[0].atoms(Column))
    ):
        return None
    return sp.Add(*(term / sums[0] * part for part in sums[0].args))


def sharing_residuals(formulas: Sequence[Expr]) -> list[Expr]:
    """SymPy multiplies out the 2(y − α) in the derivative of (y − α)², and a pass would compute both sums."""
    sums = {total for formula in formulas for total in formula.atoms(sp.Add) if by_row(total)}
    multiples = {}
    for total in sums:
        content, rest = total.primitive()
        for sign in (1, -1):
            if content != 1 and sign * rest in sums:
                multiples[total] = sp.Mul(sign * content, sign * rest, evaluate=False)
    return [formula.xreplace(multiples) for formula in formulas]


@dataclass(frozen=True)
class Expansion:
    """A value with its gradient and its Hessian's lower triangle, row by row."""

    value: Expr
    gradient: list[Expr]
    hessian: list[list[Expr]]

    @classmethod
    def of(cls, formula: Expr, variables: Sequence[Expr]) -> "Expansion":
        gradient = [_derivative(formula, v) for v in variables]
        hessian: list[list[Expr]] = []
        for i, slope in enumerate(gradient):
            hessian.append([_derivative(slope, v) for v in variables[: i + 1]])
            check_operations([formula, *gradient, *itertools.chain(*hessian)])
        return cls(formula, gradient, hessian)

    def second(self, i: int, j: int) -> Expr:
        return self.hessian[max(i, j)][min(i, j)]

    def map(self, change: Callable[[Expr], Expr]) -> "Expansion":
        rows = [[change(entry) for entry in row] for row in self.hessian]
        return Expansion(change(self.value), [change(g) for g in self.gradient], rows)

    def packed(self) -> list[Expr]:
        """Value, gradient, then minus the Hessian: the order in which kernels give them."""
        return [self.value, *self.gradient, *(-entry for row in self.hessian for entry in row)]

    def without(self, k: int, profiled: bool) -> "Expansion":
        """Variable k at its maximum: either following the others (`profiled`), or held there."""
        kept = [i for i in range(len(self.gradient)) if i != k]

        def entry(i: int, j: int) -> Expr:
            lost = self.second(i, k) * self.second(j, k) / self.second(k, k) if profiled else 0
            return self.second(i, j) - lost

        rows = [[entry(i, j) for j in kept if j <= i] for i in kept]
        return Expansion(self.value, [self.gradient[i] for i in kept], rows)

    def through(self, variables: Sequence["Expansion"]) -> "Expansion":
        """The chain rule, given each of this expansion's variables as a function of new ones."""
        count = len(variables)
        moved = [[k for k in range(count) if variables[k].gradient[i] != 0] for i in range(count)]

        def entry(i: int, j: int) -> Expr:
            curvature = (self.gradient[k] * variables[k].second(i, j) for k in moved[i])
            pairs = ((k, m) for k in moved[i] for m in moved[j])
            products = (
                self.second(k, m) * variables[k].gradient[i] * variables[m].gradient[j] for k, m in pairs
            )
            return sp.Add(*curvature, *products)

        gradient = [
            sp.Add(*(self.gradient[k] * variables[k].gradient[i] for k in moved[i])) for i in range(count)
        ]
        return Expansion(self.value, gradient, [[entry(i, j) for j in range(i + 1)] for i in range(count)])


@lru_cache(maxsize=50_000)
def _derivative(formula: Expr, variable: Expr) -> Expr:
    """SymPy's derivative, term by term, so that shared parts are differentiated once."""
    if variable not in formula.free_symbols:
        return sp.S.Zero
    if formula.is_Add:
        return sp.Add(*(_derivative(term, variable) for term in formula.args))
    if formula.is_Mul:
        parts = formula.args
        terms = (sp.Mul(*parts[:k], _derivative(f, variable), *parts[k + 1 :]) for k, f in enumerate(parts))
        return sp.Add(*terms)
    if formula.is_Pow and formula.exp.is_Number:
        return sp.Mul(formula.exp, formula.base ** (formula.exp - 1), _derivative(formula.base, variable))
    if isinstance(formula, Dependent):
        return formula.derivative(variable, _derivative)
    if isinstance(formula, sp.Piecewise):
        return sp.Piecewise(*((_derivative(value, variable), test) for value, test in formula.args))
    if isinstance(formula, sp.exp | sp.log) or getattr(formula, "has_partials", False):
        inner = [_derivative(argument, variable) for argument in formula.args]
        return sp.Add(*(formula.fdiff(k) * slope for k, slope in enumerate(inner, 1) if slope != 0))
    return formula.diff(variable)
