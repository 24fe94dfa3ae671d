"""Polynomials of `Lanes`, with coefficients computed from power series."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .lanes import in_both_precisions, lanes


def polynomial(coefficients: Sequence[float]) -> Any:
    """A compiled function that evaluates these coefficients, constant term first."""

    @in_both_precisions(lanes)
    def evaluate(builder: Any, x: Any) -> Any:
        # Even and odd powers apart, which halves the chain of dependent steps.
        def horner(terms: Sequence[float], at: Any) -> Any:
            value = x.type([float(terms[-1])] * x.type.count)
            for term in terms[-2::-1]:
                value = add_product(x.type([float(term)] * x.type.count), value, at)
            return value

        def add_product(term: Any, a: Any, b: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=("contract",)), term, flags=("contract",))

        square = builder.fmul(x, x)
        return add_product(horner(coefficients[::2], square), horner(coefficients[1::2], square), x)

    return evaluate


def economised(series: Sequence[float], low: float, high: float, degree: int) -> Any:
    """A polynomial of lower degree, as accurate on [low, high] as the power series allows."""
    tail = np.polynomial.Polynomial([0.0] * (degree + 1) + list(series[degree + 1 :]))
    folded = np.polynomial.Chebyshev.interpolate(tail, degree, (low, high)).convert(kind=type(tail))
    return polynomial(np.add(series[: degree + 1], folded.coef).tolist())


def exp_tail(degree: int) -> Any:
    """(exp(r) − 1 − r)/r² for |r| ≤ log(2)/2."""
    return economised([1 / math.factorial(k + 2) for k in range(16)], -np.log(2) / 2, np.log(2) / 2, degree)


def atanh_tail(degree: int) -> Any:
    """(2 atanh(s) − 2s)/s³ as a function of s², for (1 + s)/(1 − s) between √½ and √2."""
    return economised([2 / (2 * k + 3) for k in range(12)], 0, (3 - 2 * 2**0.5) ** 2, degree)
