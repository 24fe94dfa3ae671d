"""Each scenario's distribution in SciPy's terms, and what the tests derive from it."""

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr

from misspec.scenarios import Experiment, Setting
from misspec.scenarios.cells.analysis import Analysis


class PowerNormal:
    """Φ(z)^λ is the mirror image of SciPy's `powernorm`."""

    def __init__(self, centre, sigma, power):
        mirror = stats.powernorm(power, -centre, sigma)
        self.logpdf, self.cdf = lambda y: mirror.logpdf(-y), lambda y: mirror.sf(-y)
        self.ppf = lambda p: centre + sigma * stats.norm.ppf(p ** (1 / power))


def bend(x):
    """(x − x̄)² in the default design."""
    return (x - 0.5) ** 2


# From the covariates and then the parameters, in the model's order.
LAWS = {
    "weibull": lambda rate, gamma: stats.weibull_min(gamma, scale=1 / rate),
    "gamma": lambda rate, gamma: stats.gamma(gamma, scale=1 / rate),
    "student_t": lambda xi, sigma, gamma: stats.t(1 / gamma, xi, sigma) if gamma else stats.norm(xi, sigma),
    "quadratic": lambda x, a, b, sigma, gamma: stats.norm(a + b * x + gamma * bend(x), sigma),
    "linear_regression": lambda x1, x2, a, b, sigma, gamma: stats.norm(a + b * x1 + gamma * x2, sigma),
    "logistic_regression": lambda x1, x2, a, b, gamma: stats.bernoulli(expit(a + b * x1 + gamma * x2)),
    "heteroscedastic": lambda x, a, b, sigma, gamma: stats.norm(a + b * x, sigma * np.sqrt(1 + gamma * x)),
    "power_normal": lambda x, a, b, sigma, power: PowerNormal(a + b * x, sigma, power),
    "logistic_quadratic": lambda x, a, b, gamma: stats.bernoulli(expit(a + b * x + gamma * bend(x))),
    "logistic_power": lambda x, a, b, eta: stats.bernoulli(expit(a + b * x) ** eta),
    "two_sample": lambda x, xi1, xi2, sigma, gamma: stats.norm(
        np.where(x, xi2, xi1), sigma * np.sqrt(1 + gamma * x)
    ),
    "normal_mean": lambda gamma: stats.norm(gamma),
    "quadratic_heteroscedastic": lambda x, a, b, sigma, curvature, spread: stats.norm(
        a + b * x + curvature * bend(x), sigma * np.sqrt(1 + spread * x)
    ),
}


def law(setting, parameters):
    return LAWS[setting.name](*setting.design.rows.T, *parameters)


def is_binary(setting):
    return setting.name.startswith("logistic")


def log_density(setting, parameters, y):
    return getattr(law(setting, parameters), "logpmf" if is_binary(setting) else "logpdf")(y)


def scores(setting, parameters, y):
    """By differences from the right, which also serve at the end of a range."""
    here, step = log_density(setting, parameters, y), 2e-5
    ahead = [
        [log_density(setting, parameters + k * step * unit, y) for k in (1, 2)]
        for unit in np.eye(len(parameters))
    ]
    return np.array([(4 * near - far - 3 * here) / (2 * step) for near, far in ahead])


def information(setting, parameters):
    """The expected information per observation."""
    if is_binary(setting):
        y = np.array([[0], [1]])
        weights = law(setting, parameters).pmf(y)
    else:
        nodes = np.linspace(-7.5, 7.5, 61)[:, None]
        y, weights = law(setting, parameters).ppf(ndtr(nodes)), stats.norm.pdf(nodes) / 4
    each = scores(setting, parameters, y)
    return np.einsum("iyx,jyx->ij", each * weights, each) / each.shape[2]


def drawn(setting, a, count):
    """Seeded samples, by sample, column and observation, and the true parameter."""
    experiment = Experiment(setting, {"a": a})
    return experiment.source.fitter().draw(experiment.key, np.arange(count)), experiment.source.parameters


def analysed(name, y, x=None, estimands=()):
    """The estimates from one given sample, or from several in rows."""
    y = np.array(y, float, ndmin=2)
    setting = Setting(name, y.shape[1], x=None if x is None else {"values": {"x": list(x)}})
    return Analysis(setting, setting.estimands(estimands)).of_data(y[:, None])


def standard_errors_off(losses, expected):
    return abs(losses.mean() - expected) / (losses.std() / np.sqrt(losses.size))
