"""The formula of a focus, found by handing it symbols that NumPy's functions accept."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..models.symbols import Expr
from .focus import Focus

_UFUNCS: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "exp": sympy.exp,
    "log": sympy.log,
    "sqrt": sympy.sqrt,
    "square": lambda x: x**2,
    "expm1": lambda x: sympy.exp(x) - 1,
    "expit": lambda x: 1 / (1 + sympy.exp(-x)),
}


def formula_of(focus: Focus, parameters: Sequence[Expr]) -> Expr | None:
    """With these formulas for its parameters. None if it does what symbols cannot, such as compare them."""
    try:
        return np.asarray(focus(np.array([_Traced(each) for each in parameters]))).item().formula
    except Exception:
        return None


class _Traced(NDArrayOperatorsMixin):
    def __init__(self, formula: Expr) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        def traced(*values: Any) -> _Traced:
            formulas = (each.formula if isinstance(each, _Traced) else sympy.sympify(each) for each in values)
            return _Traced(_UFUNCS[ufunc.__name__](*formulas))

        return np.frompyfunc(traced, len(inputs), 1)(*(np.asarray(each, object) for each in inputs))

    def __getattr__(self, name: str) -> Callable[[], "_Traced"]:
        """On an array of objects, NumPy calls each one's method of the function's name."""
        if name not in _UFUNCS:
            raise AttributeError(name)
        return lambda: _Traced(_UFUNCS[name](self.formula))
