"""Normal models whose fits are closed forms in a few projections of y and its sum of squares."""

import math

import numpy as np

from .numerics import jit
from .rival import Rival, normal_draws, signed_root


@jit
def _sums(y, linear, quadratic):
    count, n = y.shape
    first, second = np.empty((len(linear), count)), np.empty((len(quadratic), count))
    for r in range(count):
        for j in range(len(linear)):
            total = 0.0
            for i in range(n):
                total += linear[j, i] * y[r, i]
            first[j, r] = total
        for j in range(len(quadratic)):
            total = 0.0
            for i in range(n):
                total += quadratic[j, i] * y[r, i] * y[r, i]
            second[j, r] = total
    return first, second


def _from_sums(draw, estimates, linear, quadratic):
    """`estimates` takes the sums of y weighted by each row of `linear`, and of y² by each of `quadratic`."""
    linear, quadratic = (np.ascontiguousarray(rows, float) for rows in (linear, quadratic))
    fits = {
        "Numba": lambda y: np.array(estimates(*_sums(y, linear, quadratic))),
        "NumPy": lambda y: np.array(
            estimates(linear @ y.T, quadratic @ (y * y).T if len(quadratic) else None)
        ),
    }
    return Rival(draw, fits)


def _regression(design, coefficients, sigma, at):
    """The narrow model lacks the last column."""
    n, (basis, triangle) = len(design), np.linalg.qr(design)
    weights = np.linalg.solve(triangle.T, at)

    def estimates(effects, squares):
        squared = effects**2
        rise = n / 2 * np.log1p(squared[-1] / (squares[0] - squared.sum(axis=0)))
        z = signed_root(rise, effects[-1] * triangle[-1, -1])
        return weights[:-1] @ effects[:-1], weights @ effects, z

    return _from_sums(normal_draws(design @ coefficients, sigma), estimates, basis.T, np.ones((1, n)))


def parabola(x, at):
    """The design of α + βx + γ(x − x̄)², and its row at one more point."""
    points = np.append(x, at)
    rows = np.column_stack([np.ones(len(points)), points, (points - x.mean()) ** 2])
    return rows[:-1], rows[-1]


def quadratic(rows, alpha, beta, sigma, gamma, *, x):
    design, at = parabola(rows, x)
    return _regression(design, [alpha, beta, gamma], sigma, at)


def linear_regression(rows, *parameters, x):
    """The last covariate is the doubtful one."""
    *kept, sigma, doubtful = parameters
    return _regression(np.insert(rows, 0, 1, axis=1), [*kept, doubtful], sigma, [1, *x])


def two_sample(rows, xi1, xi2, sigma, gamma):
    second = rows[:, 0]
    groups = np.array([1 - second, second])
    n, sizes = len(second), groups.sum(axis=1)

    def estimates(means, squares):
        variances, difference = squares - means**2, (means[1] - means[0]) ** 2
        pooled, average, logs = sizes @ variances / n, variances.mean(axis=0), np.log(variances)
        wide = difference / average + 4 * np.log(average) - 2 * logs.sum(axis=0)
        z = signed_root((n * np.log(pooled) - sizes @ logs) / 2, variances[1] - variances[0])
        return np.sqrt(difference / pooled), np.sqrt(wide), z

    draw = normal_draws(np.array([xi1, xi2]) @ groups, sigma * np.sqrt(1 + gamma * second))
    return _from_sums(draw, estimates, groups / sizes[:, None], groups / sizes[:, None])


def normal_mean(rows, gamma):
    n = len(rows)

    def estimates(means, _squares):
        return np.zeros_like(means[0]), means[0], math.sqrt(n) * means[0]

    return _from_sums(normal_draws(np.full(n, gamma), 1), estimates, np.ones((1, n)) / n, np.ones((0, n)))
