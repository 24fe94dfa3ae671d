"""Each scenario's distribution in SciPy's terms, and what the tests derive from it."""

import numpy as np
from scipy import signal, stats
from scipy.special import expit, ndtr, softmax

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


def _last(y, rows=1):
    return np.append(np.zeros(rows), y[:-rows])


def cell_chances(a, b, c, ab, ac, bc, gamma):
    return softmax([0, c, b, b + c + bc, a, a + c + ac, a + b + ab, a + b + c + ab + ac + bc + gamma])


def cell_means(mu, alpha, beta0, beta1, sigma, gamma0, gamma1):
    across, crossed = (np.array([u, v, -u - v]) for u, v in [(beta0, beta1), (gamma0, gamma1)])
    return mu + across + np.outer([1, -1], alpha + crossed)


def class_laws(xi0, xi1, eta0, eta1, sigma, beta, tau, gamma_sigma, gamma_beta, gamma_tau):
    def normal(k, centre):
        root = np.array([[1, 0], [beta + k * gamma_beta, 1]])
        variances = [sigma**2 * (1 + k * gamma_sigma), tau**2 * (1 + k * gamma_tau)]
        return stats.multivariate_normal(centre, root * variances @ root.T)

    return normal(0, [xi0, eta0]), normal(1, [xi1, eta1])


def overdispersed(mean, gamma):
    return stats.nbinom(1 / gamma, 1 / (1 + gamma * mean)) if gamma else stats.poisson(mean)


def lomax(rate, gamma):
    return stats.lomax(1 / gamma, scale=1 / (gamma * rate)) if gamma else stats.expon(scale=1 / rate)


def _censored(y, event, x, a, b, gamma):
    lifetime = stats.weibull_min(gamma, scale=np.exp(-a - b * x))
    return np.where(event, lifetime.logpdf(y), lifetime.logsf(y))


def _discriminant(y1, y2, x, *parameters):
    return np.choose(x.astype(int), [law.logpdf(np.transpose([y1, y2])) for law in class_laws(*parameters)])


def _anova(y, group, xi0, xi1, xi2, sigma, gamma1, gamma2):
    means, ratios = np.array([[xi0, xi1, xi2], [1, 1 + gamma1, 1 + gamma2]])[:, group.astype(int)]
    return stats.norm.logpdf(y, means, sigma * np.sqrt(ratios))


# The other scenarios' log-densities for each row of one sample: from its columns, covariates and parameters.
LOG_DENSITIES = {
    "autoregression": lambda y, xi, sigma, rho: stats.norm.logpdf(y, xi + rho * _last(y - xi), sigma),
    "log_linear": lambda y, *parameters: np.log(cell_chances(*parameters))[y.astype(int)],
    "two_way": lambda y, col, row, *parameters: stats.norm.logpdf(
        y, cell_means(*parameters)[row.astype(int), col.astype(int)], parameters[4]
    ),
    "anova_variances": _anova,
    "cross_term": lambda y, u, v, a, b, c, sigma, gamma: stats.norm.logpdf(
        y, a + b * u + c * v + gamma * (u - u.mean()) * (v - v.mean()), sigma
    ),
    "arma": lambda y, phi, sigma, gamma: stats.norm.logpdf(
        signal.lfilter([1, -phi], [1, gamma], y), 0, sigma
    ),
    "markov": lambda y, a, gamma: stats.bernoulli.logpmf(y, expit(a + gamma * _last(y))),
    "markov_order": lambda y, a, b, gamma0, gamma1: stats.bernoulli.logpmf(
        y, expit(a + b * _last(y) + np.where(_last(y), gamma1, gamma0) * _last(y, 2))
    ),
    "contaminated_normal": lambda y, xi, sigma, share: np.log(
        (1 - share) * stats.norm.pdf(y, xi, sigma) + share * stats.norm.pdf(y, xi + 2 * sigma, sigma)
    ),
    "frailty": lambda y, rate, gamma: lomax(rate, gamma).logpdf(y),
    "discriminant": _discriminant,
    "censored_weibull": _censored,
    "poisson_regression": lambda y, u, v, t, a, b, gamma: stats.poisson.logpmf(
        y, t * np.exp(a + b * u + gamma * v)
    ),
    "negative_binomial": lambda y, x, t, a, b, gamma: overdispersed(t * np.exp(a + b * x), gamma).logpmf(y),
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
