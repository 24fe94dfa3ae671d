"""Special functions for formulas, written so that they and their derivatives stay accurate."""

import math
from collections.abc import Callable
from typing import Any

import sympy

from .models.symbols import Column, Draw, Expr, Parameter

__all__ = [
    "expit", "expm1", "gamma_quantile", "gamma_survival", "log1p", "log1p_over", "log_bernoulli",
    "log_expit", "log_ndtr", "log_normal", "log_rising", "ndtri_exp", "normal_quantile", "reversed_hazard",
    "sin_pi", "softplus", "t_quantile",
]  # fmt: skip

_sympy: Any = sympy
Abs, Max, Piecewise, exp, log = _sympy.Abs, _sympy.Max, _sympy.Piecewise, _sympy.exp, _sympy.log
HALF: Expr = sympy.S.Half
LOG_ROOT_2PI: Expr = log(2 * _sympy.pi) / 2


def _doc(summary: str, **parameters: str) -> str:
    """A NumPy-style docstring for a function of formulas."""
    listed = "".join(f"{name} : Expr\n    {text}\n" for name, text in parameters.items())
    return f"{summary}\n\nParameters\n----------\n{listed}\nReturns\n-------\nExpr\n"


def _special(
    name: str,
    doc: str,
    partials: Callable[..., list[Expr]] | None = None,
    definition: Callable[..., Expr] | None = None,
    at_zero: Callable[..., Expr] | None = None,
    at_numbers: Callable[..., Expr] | None = None,
) -> Any:
    """A real SymPy function. Its `name` enters seeds and cell ids, so it must never change.

    `partials` gives its partial derivatives. `definition` spells it in simpler functions, once nothing
    is left to differentiate. `at_zero` gives its value where the last argument is 0, and `at_numbers`
    where all are numbers.
    """

    def fdiff(self: Expr, argindex: int = 1) -> Expr:
        assert partials, f"{name} appears only after differentiation"
        return partials(*self.args)[argindex - 1]

    def evaluate(cls: type, *arguments: Expr) -> Expr:
        if at_numbers and all(argument.is_Number for argument in arguments):
            return at_numbers(*arguments)
        return at_zero(*arguments[:-1]) if at_zero and arguments[-1] == 0 else None

    members = {"__doc__": doc, "__module__": __name__, "is_real": True, "fdiff": fdiff}
    members |= {"has_partials": partials is not None}
    members |= {"eval": classmethod(evaluate), "definition": staticmethod(definition) if definition else None}
    return type(name, (sympy.Function,), members | {"_should_evalf": classmethod(lambda cls, argument: -1)})


log1p = _special(
    "log1p",
    _doc("log(1 + x), accurate near 0.", x="Above −1."),
    lambda x: [1 / (1 + x)],
    at_zero=lambda: sympy.S.Zero,
)
expm1 = _special(
    "expm1",
    _doc("exp(x) − 1, accurate near 0.", x="The exponent."),
    lambda x: [exp(x)],
    at_zero=lambda: sympy.S.Zero,
)
sin_pi = _special(
    "sin_pi", _doc("sin(πx).", x="The angle, in half turns."), lambda x: [sympy.pi * sin_pi(x + HALF)]
)

softplus = _special(
    "softplus",
    _doc("log(1 + exp(x)), without overflow.", x="The exponent."),
    lambda x: [expit(x)],
    lambda x: Max(x, 0, evaluate=False) + log(1 + _decay(x)),
)
expit = _special(
    "expit",
    _doc("The logistic function 1/(1 + exp(−x)).", x="The log-odds."),
    lambda x: [expit_slope(x)],
    lambda x: choose(x, 1, _decay(x)) / (1 + _decay(x)),
)
expit_slope = _special(
    "expit_slope",
    "The derivative of expit.",
    lambda x: [expit_slope(x) * (1 - 2 * expit(x))],
    lambda x: _decay(x) / (1 + _decay(x)) ** 2,
)
choose = _special("choose", "The second argument where the first is above 0, and else the third.")
is_level = _special(
    "is_level",
    "1 where the first argument is the whole number in the second, and else 0.",
    lambda x, k: [0, 0],
    lambda x, k: choose(HALF - Abs(x - k, evaluate=False), 1, 0),
    at_numbers=lambda x, k: sympy.Integer(int((x - k).is_zero)),
)
poisson_count = _special("poisson_count", "A Poisson count, from a uniform draw and the mean.")
binomial_count = _special("binomial_count", "A binomial count, from a uniform draw, trials and chance.")


def _decay(x: Expr) -> Expr:
    return exp(-Abs(x, evaluate=False), evaluate=False)


log_bernoulli = _special(
    "log_bernoulli",
    _doc("The log-probability of a binary y.", y="0 or 1.", log_p="The log-probability of 1."),
    lambda y, log_p: [0, log_bernoulli_slope(y, log_p)],
    lambda y, log_p: y * log_p + log(choose(y, 1, -expm1(log_p))),
)
log_bernoulli_slope = _special(
    "log_bernoulli_slope",
    "The derivative of log_bernoulli.",
    lambda y, log_p: [0, log_bernoulli_slope(y, log_p) * (1 - log_bernoulli_slope(y, log_p))],
    lambda y, log_p: choose(y, 1, exp(log_p) / expm1(log_p)),
)

log_ndtr = _special(
    "log_ndtr",
    _doc("log Φ(z), accurate in both tails.", z="A normal deviate."),
    lambda z: [reversed_hazard(z)],
)
reversed_hazard = _special(
    "reversed_hazard",
    _doc("φ(z)/Φ(z).", z="A normal deviate."),
    lambda z: [-reversed_hazard(z) * (z + reversed_hazard(z))],
)
ndtri_exp = _special(
    "ndtri_exp",
    _doc("The inverse of log Φ.", log_p="A log-probability."),
    lambda p: [1 / reversed_hazard(ndtri_exp(p))],
)

log1p_over = _special(
    "log1p_over",
    _doc("log(1 + γs)/γ, smooth through γ = 0.", s="Its value at γ = 0.", gamma="Such that γs > −1."),
    lambda s, gamma: [1 / (1 + gamma * s), -(s**2) * log1p_moment(1, gamma * s)],
    lambda s, gamma: s * _log1p_moment(0, gamma * s),
    at_zero=lambda s: s,
)
log1p_moment = _special(
    "log1p_moment",
    "∫₀¹ tᵏ/(1 + ut)ᵏ⁺¹ dt.",
    lambda k, u: [0, -(k + 1) * log1p_moment(k + 1, u)],
    lambda k, u: _log1p_moment(int(k), u),
    at_zero=lambda k: 1 / (k + 1),
)
exp_moment = _special(
    "exp_moment",
    "∫₀¹ tᵏ exp(ut) dt, which for k = 0 is {exp(u) − 1}/u.",
    lambda k, u: [0, exp_moment(k + 1, u)],
    lambda k, u: _exp_moment(int(k), u),
    at_zero=lambda k: 1 / (k + 1),
)
horner = _special(
    "horner", "A polynomial in the first argument. The rest are its coefficients, lowest first."
)


def _log1p_moment(k: int, u: Expr) -> Expr:
    """What is left of log(1 + u) = w + w²/2 + ..., with w = u/(1 + u). The first three share one series."""
    v = 1 / (1 + u)
    w, shared = u * v, max(k, 2)
    reach, terms = (0.05, 12) if k <= 2 else (0.3, 30)
    series = horner(w, *(1 / (j + shared + 1) for j in range(terms)))
    for j in range(shared, k, -1):
        series = horner(w, 1 / j, series)
    direct = (-log(v, evaluate=False) - sum(w**j / j for j in range(1, k + 1))) / u ** (k + 1)
    return choose(reach - Abs(w, evaluate=False), v ** (k + 1) * series, direct)


def _exp_moment(k: int, u: Expr) -> Expr:
    """A series near 0, and integration by parts beyond."""
    reach, terms = (0.25, 12) if k <= 2 else (1.0, 18)
    series = horner(u, *(1 / (math.factorial(j) * (j + k + 1)) for j in range(terms)))
    growth = exp(u, evaluate=False)
    direct = (growth - 1) / u
    for j in range(1, k + 1):
        direct = (growth - j * direct) / u
    return choose(reach - Abs(u, evaluate=False), series, direct)


# In place of log 0, it makes 0 to a positive power 0, with its derivatives. Its square is a finite float32.
_LOG_OF_ZERO = -1e18
floored_log = _special(
    "floored_log",
    "log x, but finite at 0.",
    lambda x: [1 / x],
    lambda x: choose(_LOG_OF_ZERO - log(x), _LOG_OF_ZERO, log(x)),
)


def log_of_base(base: Expr, log_of_rest: Callable[[Expr], Expr]) -> Expr:
    """The log of a power's base, in which data that may be 0 are set apart from the parameters."""
    factors = _sympy.Mul.make_args(base)
    data = [f for f in factors if f.has(Column) and not f.has(Parameter, Draw) and not f.is_positive]
    rest = _sympy.Mul(*(f for f in factors if f not in data))
    never_negative = all(isinstance(f, Column) and f.range.at_least == 0 for f in data)
    if not data or not (rest.is_positive or never_negative):
        return log_of_rest(base)
    above, below = _sympy.fraction(_sympy.Mul(*data))
    logs = [log(part) if part.is_positive else floored_log(part) for part in (above, below)]
    return log_of_rest(rest) + logs[0] - logs[1]


stirling = _special(
    "stirling",
    "The kth derivative in t of what Stirling's formula leaves of log Γ(1/t).",
    lambda k, t: [0, stirling(k + 1, t)],
    at_zero=lambda k: sympy.Rational(int(k == 1), 12),
)

# These three serve estimands only. No formula gives their derivatives in the shape, so differences do.
gamma_quantile = _special(
    "gamma_quantile",
    _doc("A quantile of the gamma law with rate 1, for estimands.", p="Its level.", shape="Above 0."),
    lambda p, shape: [0, _difference(lambda at: gamma_quantile(p, at), shape, shape / 500)],
)
gamma_survival = _special(
    "gamma_survival",
    _doc("P(X > x) in the gamma law with rate 1, for estimands.", x="Above 0.", shape="Above 0."),
    lambda x, shape: [
        -exp((shape - 1) * log(x) - x - _sympy.loggamma(shape)),
        _difference(lambda at: gamma_survival(x, at), shape, shape / 500),
    ],
)
t_quantile = _special(
    "t_quantile",
    _doc("A quantile of Student's t, for estimands.", p="Its level.", gamma="1/(degrees of freedom)."),
    lambda p, gamma: [0, _difference(lambda at: t_quantile(p, at), gamma, sympy.Rational(1, 500))],
)


def _difference(function: Callable[[Expr], Expr], at: Expr, step: Expr) -> Expr:
    """A sixth-order derivative from the right, so that it also serves at the end of a range."""
    weights = _sympy.finite_diff_weights(1, range(7), 0)[1][-1]
    return sum(weight * function(at + k * step) for k, weight in enumerate(weights)) / step


def log_expit(x: Expr) -> Expr:
    """The logarithm of `expit`, accurate in both tails.

    Parameters
    ----------
    x : Expr
        The log-odds.

    Returns
    -------
    Expr
    """
    return -softplus(-x)


def log_rising(k: Expr, gamma: Expr) -> Expr:
    """log{γᵏ Γ(1/γ + k)/Γ(1/γ)}, which is 0 at γ = 0: the constant of the t and negative binomial laws.

    Parameters
    ----------
    k : Expr
        The length of the rising factorial, which need not be whole.
    gamma : Expr
        0 or above.

    Returns
    -------
    Expr
    """
    remainder = stirling(0, gamma / (1 + gamma * k)) - stirling(0, gamma)
    return (1 + gamma * (k - HALF)) * log1p_over(k, gamma) - k + remainder


def log_normal(y: Expr, mean: Expr, variance: Expr) -> Expr:
    """The log-density of N(mean, variance) at y.

    Parameters
    ----------
    y : Expr
        The observation.
    mean : Expr
        Its mean.
    variance : Expr
        Its variance, not its standard deviation.

    Returns
    -------
    Expr
    """
    return -((y - mean) ** 2) / (2 * variance) - log(variance) / 2 - LOG_ROOT_2PI


def normal_quantile(p: Expr) -> Expr:
    """Φ⁻¹(p).

    Parameters
    ----------
    p : Expr
        A probability.

    Returns
    -------
    Expr
    """
    return ndtri_exp(log(p))
