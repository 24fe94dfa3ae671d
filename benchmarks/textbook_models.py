"""Models as a textbook prints them, with no `Search`. To add one, write a function and list it in MODELS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy
from scipy import signal

from misspec.estimators import (
    Model,
    column,
    covariate,
    exponential,
    lag,
    normal,
    parameter,
    recursion,
    standard_gamma,
    uniform,
)
from misspec.scenarios import Scenario

sp: Any = sympy
exp, log, sqrt, pi, Piecewise = sp.exp, sp.log, sp.sqrt, sp.pi, sp.Piecewise
Expr = Any


@dataclass(frozen=True)
class Textbook:
    """A model with one departure, the γ that its samples come from, and how its data change units."""

    log_density: Expr
    theta: list[Expr]
    gamma: Expr
    true_gamma: float
    sampler: Any
    rescaled: tuple[str, ...] = ("y",)  # the columns and covariates that have units
    densities: Expr = 1  # how many of those a row has a density in
    design: Mapping[str, Any] = field(default_factory=dict)
    # For a recursion: each row's log-density in NumPy, from numbers for θ and γ and from the columns.
    by_numpy: Callable[..., np.ndarray] | None = None

    def scenario(self) -> Scenario:
        model = Model(self.log_density, self.theta, [self.gamma])
        return Scenario(model, self.sampler, {"gamma": self.gamma}, design=self.design)


y, t, count, binary = column("y"), column("y", above=0), column("y", "count"), column("y", "binary")
x = covariate("x")
mu, alpha, beta, g = parameter("mu", 0), parameter("alpha", 0.5), parameter("beta", 1), parameter("g", 0)
sigma, rate, shape = (parameter(name, 1, above=0) for name in ("sigma", "rate", "shape"))
z = (y - mu) / sigma


def gaussian(value: Expr, mean: Expr, sd: Expr) -> Expr:
    return -log(sd) - log(2 * pi) / 2 - (value - mean) ** 2 / (2 * sd**2)


def weibull() -> Textbook:
    density = log(shape * rate) + (shape - 1) * log(rate * t) - (rate * t) ** shape
    return Textbook(density, [rate], shape, 1.3, exponential() ** (1 / shape) / rate)


def gamma() -> Textbook:
    density = log(rate**shape * t ** (shape - 1) * exp(-rate * t) / sp.gamma(shape))
    return Textbook(density, [rate], shape, 1.5, standard_gamma(shape) / rate)


def gompertz() -> Textbook:
    density = log(rate) + g * t - rate * (exp(g * t) - 1) / g
    return Textbook(density, [rate], g, 0.3, log(1 + g * exponential() / rate) / g)


def gev() -> Textbook:
    xi = parameter("xi", 0, at_least=-0.5, at_most=1)
    density = -log(sigma) - (1 + 1 / xi) * log(1 + xi * z) - (1 + xi * z) ** (-1 / xi)
    return Textbook(density, [mu, sigma], xi, 0.1, mu + sigma * (exponential() ** -xi - 1) / xi)


def generalised_pareto() -> Textbook:
    xi = parameter("xi", 0, at_least=-0.9)
    density = log((1 + xi * t / sigma) ** (-1 / xi - 1) / sigma)
    return Textbook(density, [sigma], xi, 0.1, sigma * (uniform() ** -xi - 1) / xi)


def box_cox() -> Textbook:
    lam, sd = parameter("lam", 0, at_least=-1, at_most=1), parameter("sigma", 0.8, above=0)
    density = gaussian((t**lam - 1) / lam, mu, sd) + (lam - 1) * log(t)
    return Textbook(density, [mu, sd], lam, 0.05, (1 + lam * (mu + sd * normal())) ** (1 / lam))


def sinh_arcsinh() -> Textbook:
    skew = parameter("skew", 0, at_least=-2, at_most=2)
    w = sp.asinh(z) - skew
    density = gaussian(sp.sinh(w), 0, 1) + log(sp.cosh(w)) - log(sigma) - log(1 + z**2) / 2
    return Textbook(density, [mu, sigma], skew, 0.2, mu + sigma * sp.sinh(sp.asinh(normal()) + skew))


def student() -> Textbook:
    tail = parameter("tail", 0, at_least=0, at_most=1)
    nu = 1 / tail
    constant = sp.loggamma((nu + 1) / 2) - sp.loggamma(nu / 2) - log(nu * pi) / 2
    density = constant - log(sigma) - (nu + 1) / 2 * log(1 + z**2 / nu)
    return Textbook(
        density, [mu, sigma], tail, 1 / 7, mu + sigma * normal() / sqrt(standard_gamma(3.5) / 3.5)
    )


def contaminated_normal() -> Textbook:
    eps = parameter("eps", 0, at_least=0, at_most=0.5)
    density = log((1 - eps) * exp(gaussian(y, mu, sigma)) + eps * exp(gaussian(y, mu, 1.3 * sigma)))
    sampler = mu + sigma * normal() * Piecewise((1.3, uniform() < eps), (1, True))
    return Textbook(density, [mu, sigma], eps, 0.2, sampler)


def burr() -> Textbook:
    power = parameter("power", 2, above=0)
    k = parameter("k", 1, at_least=0.2, at_most=5)
    density = log(k * power / t) + power * log(t / sigma) - (k + 1) * log(1 + (t / sigma) ** power)
    return Textbook(density, [sigma, power], k, 1.2, sigma * (uniform() ** (-1 / k) - 1) ** (1 / power))


def frailty() -> Textbook:
    v = parameter("v", 0, at_least=0)
    density = log(shape * rate * (rate * t) ** (shape - 1) * (1 + v * (rate * t) ** shape) ** (-1 / v - 1))
    return Textbook(density, [rate, shape], v, 0.3, ((uniform() ** -v - 1) / v) ** (1 / shape) / rate)


def exponentiated_exponential() -> Textbook:
    density = log(shape * rate) - rate * t + (shape - 1) * log(1 - exp(-rate * t))
    return Textbook(density, [rate], shape, 1.4, -log(1 - uniform() ** (1 / shape)) / rate)


def censored_weibull() -> Textbook:
    event, life, follow_up = column("event", "binary"), exponential() ** (1 / shape) / rate, exponential() / 2
    density = event * (log(shape * rate) + (shape - 1) * log(rate * t)) - (rate * t) ** shape
    sampler = {t: sp.Min(life, follow_up), event: life < follow_up}
    return Textbook(density, [rate], shape, 1.2, sampler, densities=event)


def interval_censored() -> Textbook:
    left, right = column("left", at_least=0), column("right", above=0)
    visit = sp.floor(2 * exponential() ** (1 / shape) / rate) / 2
    density = log(exp(-((rate * left) ** shape)) - exp(-((rate * right) ** shape)))
    return Textbook(density, [rate], shape, 1.2, {left: visit, right: visit + 0.5}, ("left", "right"), 0)


def hill() -> Textbook:
    dose, top, k = covariate("x", at_least=0), parameter("top", 10), parameter("k", 2, above=0)
    curve = top * dose**shape / (k**shape + dose**shape)
    design = {"values": {"x": [0, 1, 2, 4, 16]}}
    density, sampler = gaussian(y, curve, sigma), curve + sigma * normal()
    return Textbook(density, [top, k, sigma], shape, 1.3, sampler, ("y", "x"), design=design)


def exponential_decay() -> Textbook:
    size = parameter("size", 10)
    curve = size * exp(-rate * x) + g
    density, sampler = gaussian(y, curve, sigma), curve + sigma * normal()
    return Textbook(density, [size, rate, sigma], g, 0.3, sampler, ("y", "x"), design={"high": 5})


def parabola() -> Textbook:
    curve = alpha + beta * x + g * x**2
    return Textbook(
        gaussian(y, curve, sigma), [alpha, beta, sigma], g, 0.5, curve + sigma * normal(), ("y", "x")
    )


def log_linear_variance() -> Textbook:
    line, sd = alpha + beta * x, sigma * exp(g * x)
    return Textbook(gaussian(y, line, sd), [alpha, beta, sigma], g, 0.5, line + sd * normal(), ("y", "x"))


def random_intercept() -> Textbook:
    other, shared = column("other"), normal()
    rho = parameter("rho", 0, at_least=0, below=1)
    density = gaussian(y, mu, sigma) + gaussian(other, mu + rho * (y - mu), sigma * sqrt(1 - rho**2))
    sampler = {c: mu + sigma * (sqrt(rho) * shared + sqrt(1 - rho) * normal()) for c in (y, other)}
    return Textbook(density, [mu, sigma], rho, 0.2, sampler, ("y", "other"), 2)


def tobit() -> Textbook:
    seen, line = column("y", at_least=0), alpha + g * x
    below = log(sp.erfc(line / (sigma * sqrt(2))) / 2)
    density = Piecewise((below, sp.Eq(seen, 0)), (gaussian(seen, line, sigma), True))
    sampler, positive = sp.Max(line + sigma * normal(), 0), sp.sign(seen)
    return Textbook(density, [alpha, sigma], g, 0.5, sampler, ("y", "x"), positive)


def zero_inflated() -> Textbook:
    def counts(rng: Any, n: int, mean: float, extra: float) -> Any:
        return rng.poisson(mean, n) * (rng.random(n) > extra)

    mean, extra = parameter("mean", 2, above=0), parameter("extra", 0, at_least=0, below=1)
    poisson = (1 - extra) * exp(-mean) * mean**count / sp.factorial(count)
    density = Piecewise((log(extra + (1 - extra) * exp(-mean)), sp.Eq(count, 0)), (log(poisson), True))
    return Textbook(density, [mean], extra, 0.15, counts, (), 0)


def negative_binomial() -> Textbook:
    def counts(rng: Any, n: int, mean: float, k: float) -> Any:
        return rng.negative_binomial(1 / k, 1 / (1 + k * mean), n) if k > 0 else rng.poisson(mean, n)

    mean, k = parameter("mean", 3, above=0), parameter("k", 0, at_least=0)
    density = sp.loggamma(count + 1 / k) - sp.loggamma(1 / k) - sp.loggamma(count + 1)
    density += count * log(k * mean) - (count + 1 / k) * log(1 + k * mean)
    return Textbook(density, [mean], k, 0.2, counts, (), 0)


def logistic() -> Textbook:
    chance = 1 / (1 + exp(-alpha - g * x))
    density = binary * log(chance) + (1 - binary) * log(1 - chance)
    return Textbook(density, [alpha], g, 2, uniform() < chance, ("x",), 0)


def arma() -> Textbook:
    def by_numpy(mu: float, phi: float, sigma: float, theta: float, y: np.ndarray) -> np.ndarray:
        residuals = signal.lfilter([1, -phi], [1, theta], y - mu)
        return -(np.log(2 * np.pi * sigma**2) + (residuals / sigma) ** 2) / 2

    phi = parameter("phi", 0.5, at_least=-0.95, at_most=0.95)
    theta = parameter("theta", 0, at_least=-0.95, at_most=0.95)
    residual = recursion(lambda last: y - mu - phi * lag(y - mu) - theta * last)
    sampler = mu + phi * lag(y - mu) + theta * lag(residual) + sigma * normal()
    return Textbook(gaussian(residual, 0, sigma), [mu, phi, sigma], theta, 0.4, sampler, by_numpy=by_numpy)


def garch() -> Textbook:
    def by_numpy(omega: float, a: float, b: float, y: np.ndarray) -> np.ndarray:
        variances = signal.lfilter([1], [1, -b], omega + a * np.append(0, y[:-1] ** 2), zi=[b * omega])[0]
        return -(np.log(2 * np.pi * variances) + y**2 / variances) / 2

    omega, a = parameter("omega", 1, above=0), parameter("a", 0.3, at_least=0, at_most=1)
    b = parameter("b", 0, at_least=0, at_most=1)
    sd = sqrt(recursion(lambda last: omega + a * lag(y) ** 2 + b * last, before=omega))
    return Textbook(gaussian(y, 0, sd), [omega, a], b, 0.4, sd * normal(), by_numpy=by_numpy)


MODELS: dict[str, Callable[[], Textbook]] = {
    make.__name__: make
    for make in (
        weibull, gamma, gompertz, gev, generalised_pareto, box_cox, sinh_arcsinh, student, burr, frailty,
        contaminated_normal, exponentiated_exponential, censored_weibull, interval_censored, hill, parabola,
        exponential_decay, log_linear_variance, random_intercept, tobit, zero_inflated, negative_binomial,
        logistic, arma, garch,
    )
}  # fmt: skip
