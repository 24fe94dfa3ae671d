"""Each wide model's highest log-likelihood, from a profile in NumPy and SciPy that uses nothing of misspec.

A profile takes samples in rows and gives a function from each sample's γ to its log-likelihood and θ.
Each model takes its data columns and the design. Some give only the height, and None for the parameters.
"""

import numpy as np
from scipy import special, stats

LOG_ROOT_2PI = np.log(2 * np.pi) / 2
ZOOMS = 9


def highest(profile, grid, gamma_at):
    """The log-likelihood, and θ and γ in rows, at the best of `grid`, refined by halving its step."""
    height, theta = profile(gamma_at(grid[0]))
    place = np.full_like(height, grid[0])
    best = np.vstack([height, *theta, place])

    def visit(at):
        height, theta = profile(gamma_at(at))
        np.copyto(best, np.vstack([height, *theta, at + 0 * place]), where=height > best[0])

    for at in grid[1:]:
        visit(at)
    for step in (grid[1] - grid[0]) / 2 ** np.arange(1, ZOOMS + 1):
        for at in np.clip(best[-1] + [[-step], [step]], grid[0], grid[-1]):
            visit(at)
    return best[0], np.vstack([best[1:-1], gamma_at(best[-1])])


def weibull(y, x):
    logs, n = np.log(y), y.shape[1]
    top = logs.max(axis=1)

    def profile(gamma):
        log_rate = -top - np.log(np.exp(_column(gamma) * (logs - top[:, None])).mean(axis=1)) / gamma
        return n * (np.log(gamma) + gamma * log_rate + (gamma - 1) * logs.mean(axis=1) - 1), [
            np.exp(log_rate)
        ]

    return highest(profile, np.linspace(-4, 10, 29), np.exp)


def gamma(y, x):
    mean, mean_log = y.mean(axis=1), np.log(y).mean(axis=1)

    def profile(shape):
        each = shape * np.log(shape / mean) + (shape - 1) * mean_log - shape - special.gammaln(shape)
        return y.shape[1] * each, [shape / mean]

    return highest(profile, np.linspace(-6, 16, 89), np.exp)


def student_t(y, x):
    """With under one degree of freedom any tight cluster makes a maximum, so those are tried too."""
    profile = _t_profile(y, y.mean(axis=1), y.std(axis=1))
    height, found = highest(profile, np.linspace(0, np.log(5), 21), np.expm1)
    close = np.flatnonzero(profile(2.0)[0] > height - 5)
    for centre in np.quantile(y[close], np.linspace(0.05, 0.95, 13), axis=1) if len(close) else []:
        cluster = _t_profile(y[close], centre, np.sort(abs(y[close] - centre[:, None]))[:, 2] / 2 + 1e-9)
        for gamma in (4.0, 3.0, 2.25, 1.75, 1.25):
            other, theta = cluster(gamma)
            higher = other > height[close]
            height[close[higher]] = other[higher]
            found[:, close[higher]] = np.array([*theta, 0 * other + gamma])[:, higher]
    return height, found


def _t_profile(y, xi, sigma):
    """EM, each time from where it last stopped."""

    def profile(gamma):
        gamma = np.maximum(gamma, 1e-9) + 0 * xi
        moving = np.arange(len(y))
        for _ in range(500):
            residuals = y[moving] - xi[moving, None]
            squares = residuals**2
            weights = 1 / (1 + squares * _column(gamma / sigma**2)[moving])
            total = weights.sum(axis=1)
            shift = np.vecdot(weights, residuals) / total
            scale = np.sqrt(np.vecdot(weights, squares) / total - shift**2)
            change = np.hypot(shift, scale - sigma[moving]) / scale
            xi[moving], sigma[moving] = xi[moving] + shift, scale
            if not len(moving := moving[change > 2e-4]):
                break
        tails = np.log1p(_column(gamma / sigma**2) * (y - xi[:, None]) ** 2).sum(axis=1)
        peak = np.log(special.poch(0.5 / gamma, 0.5) * np.sqrt(gamma / np.pi) / sigma)
        return y.shape[1] * peak - (1 + 1 / gamma) / 2 * tails, [xi.copy(), sigma.copy()]

    return profile


def _least_squares(y, terms, variances=1.0):
    """The log-likelihood, and the coefficients and σ, given each observation's share of σ²."""
    weights = np.ones_like(y) / variances
    coefficients = _solve(_gram(weights, terms), (weights * y) @ terms)
    sigma = np.sqrt((weights * (y - coefficients @ terms.T) ** 2).mean(axis=1))
    height = np.log(weights).sum(axis=1) / 2 - y.shape[1] * (np.log(sigma) + LOG_ROOT_2PI + 0.5)
    return height, [*coefficients.T, sigma]


def _sigma_before_last(height, found):
    return height, np.array([*found[:-2], found[-1], found[-2]])


def line(x):
    return np.column_stack([np.ones(len(x)), x])


def parabola(x):
    return np.column_stack([line(x), (x - x.mean()) ** 2])


def quadratic(y, x):
    return _sigma_before_last(*_least_squares(y, parabola(x)))


def linear_regression(y, x):
    return _sigma_before_last(*_least_squares(y, line(x)))


def heteroscedastic(y, x, terms=line, reach=1e5):
    """For x > 0. The grid is even in the log of the variance at the largest x."""
    return highest(
        lambda gamma: _least_squares(y, terms(x), 1 + _column(gamma) * x.T),
        np.linspace(np.log(0.01), np.log1p(reach), 60),
        lambda at: np.expm1(at) / x.max(),
    )


def quadratic_heteroscedastic(y, x):
    height, found = heteroscedastic(y, x, parabola)
    return height, found[[0, 1, 3, 2, 4]]


def power_normal(y, x, ends=(1e-4, 1e100)):
    """Given λ the log-likelihood is concave in (α, β, 1)/σ. The errors are scaled by their quartiles."""
    terms, n = line(x), y.shape[1]
    *_, (alpha, beta, sigma) = _least_squares(y, terms)
    residuals = (y - np.column_stack([alpha, beta]) @ terms.T) / sigma[:, None]
    point = np.tile([0, 0, 0.7], (len(y), 1))

    def profile(power):
        power = _column(power + 0 * sigma)
        low, middle, high = (special.ndtri_exp(np.log(p) / power) for p in (0.25, 0.5, 0.75))
        width = high - low

        def expansion(rows, at):
            r, k, w, scale = residuals[rows], power[rows], width[rows], at[:, 2]
            z = middle[rows] + w * (at[:, :2] @ terms.T + scale[:, None] * r)
            scaled = special.erfcx(abs(z) / np.sqrt(2)) / 2
            bell = np.exp(-(z**2) / 2)
            log_cdf = np.where(z < 0, np.log(scaled) - z**2 / 2, np.log1p(-scaled * bell))
            log_hazard = np.where(z < 0, -np.log(scaled), -(z**2) / 2 - log_cdf) - LOG_ROOT_2PI
            hazard = np.exp(log_hazard)
            slope, curve = w * ((k - 1) * hazard - z), w**2 * (1 + (k - 1) * hazard * (z + hazard))
            information = np.empty((len(r), 3, 3))
            information[:, :2, :2] = _gram(curve, terms)
            information[:, 2, :2] = information[:, :2, 2] = (curve * r) @ terms
            information[:, 2, 2] = np.vecdot(curve, r**2) + n / scale**2
            return (
                (k * log_cdf + log_hazard).sum(axis=1) + n * np.log((k * w)[:, 0] * scale / sigma[rows]),
                np.column_stack([slope @ terms, np.vecdot(slope, r) + n / scale]),
                information,
            )

        height = _newton(expansion, point, [0, 0, 0.7])
        unit = sigma / point[:, 2]
        shift = point[:, 0] + (middle / width)[:, 0]
        return height, [alpha - unit * shift, beta - unit * point[:, 1], unit / width[:, 0]]

    grid = np.linspace(*np.arcsinh(np.log(ends) / 3), 36)
    return highest(profile, grid, lambda at: np.exp(3 * np.sinh(at)))


def _binary(y, terms, point, eta, middle, width):
    """Maximise in `point`, where P(y = 1) = expit(middle + width·terms·point)^η. This too is concave."""

    def expansion(rows, at):
        one, k, w = y[rows] == 1, eta[rows], width[rows]
        u = np.minimum(middle[rows] + w * (at @ terms.T), 500)
        log_base = np.minimum(u, 0) - np.log1p(np.exp(-abs(u)))
        rest, miss = -np.expm1(log_base), -np.expm1(k * log_base)
        rise = k * rest
        slope = np.where(one, rise, rise - rise / miss)
        curve = slope * (1 - rest + slope - rise)
        value = np.where(one, k * log_base, np.log(miss)).sum(axis=1)
        return value, (w * slope) @ terms, _gram(w**2 * curve, terms)

    return _newton(expansion, point, 0)


def _logistic(y, terms):
    point, ones = np.zeros((len(y), terms.shape[1])), np.ones((len(y), 1))
    return _binary(y, terms, point, ones, 0 * ones, ones), point.T


def logistic_quadratic(y, x):
    return _logistic(y, parabola(x))


def logistic_regression(y, x):
    return _logistic(y, line(x))


def logistic_power(y, x, ends=(1e-3, 1e3)):
    point = np.zeros((len(y), 2))

    def profile(eta):
        eta = _column(eta + np.zeros(len(y)))
        low, middle, high = (np.log(p) / eta - np.log(-np.expm1(np.log(p) / eta)) for p in (0.25, 0.5, 0.75))
        height = _binary(y, line(x), point, eta, middle, high - low)
        return height, (point * (high - low) + middle * [1, 0]).T

    return highest(profile, np.linspace(*np.log(ends), 36), np.exp)


def two_sample(y, x):
    first, second = y[:, x[:, 0] == 0], y[:, x[:, 0] == 1]
    height = sum(
        stats.norm.logpdf(group.T, group.mean(axis=1), group.std(axis=1)).sum(axis=0)
        for group in (first, second)
    )
    ratio = second.var(axis=1) / first.var(axis=1)
    return height, np.array([first.mean(axis=1), second.mean(axis=1), first.std(axis=1), ratio - 1])


def normal_mean(y, x):
    return stats.norm.logpdf(y.T, y.mean(axis=1)).sum(axis=0), y.mean(axis=1)[None]


def _normal_height(n, variance):
    return -n * (LOG_ROOT_2PI + (np.log(variance) + 1) / 2)


def _least_squares_height(y, terms):
    residuals = y.T - terms @ np.linalg.lstsq(terms, y.T)[0]
    return _normal_height(y.shape[1], (residuals**2).mean(axis=0))


def _multinomial_height(states, y, levels):
    """With a law of its own for y in each state."""
    counts = [[((states == s) & (y == k)).sum(axis=1) for k in range(levels)] for s in np.unique(states)]
    return special.xlogy(counts, counts / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)).sum((0, 1))


def earlier(y, rows=1, before=0.0):
    return np.concatenate([np.full_like(y[..., :rows], before), y[..., :-rows]], axis=-1)


def _through_origin(response, term):
    slope = (response * term).sum(axis=1) / (term**2).sum(axis=1)
    variance = ((response - _column(slope) * term) ** 2).mean(axis=1)
    return _normal_height(response.shape[1], variance), [slope, np.sqrt(variance)]


def autoregression(y, x):
    def profile(rho):
        weights = 1 - _column(rho) * earlier(np.ones_like(y))
        return _through_origin(y - _column(rho) * earlier(y), weights)

    return highest(profile, np.linspace(-np.pi / 2, np.pi / 2, 61), np.sin)


def arma(y, x):
    def profile(gamma):
        filtered = y.T.copy()
        for t in range(1, len(filtered)):
            filtered[t] -= gamma * filtered[t - 1]
        return _through_origin(filtered.T, earlier(filtered.T))

    return highest(profile, np.linspace(-np.pi / 2, np.pi / 2, 81), np.sin)


def markov(y, x):
    return _multinomial_height(earlier(y), y, 2), None


def markov_order(y, x):
    return _multinomial_height(2 * earlier(y) + earlier(y, 2), y, 2), None


def log_linear(y, x):
    return _multinomial_height(0 * y, y, 8), None


def two_way(y, x):
    cells = np.unique(x, axis=0, return_inverse=True)[1]
    return _least_squares_height(y, np.eye(cells.max() + 1)[cells]), None


def cross_term(y, x):
    return _least_squares_height(y, np.column_stack([np.ones(len(x)), x, x.prod(axis=1)])), None


def anova_variances(y, x):
    groups = [y[:, x[:, 0] == k] for k in np.unique(x)]
    return sum(_normal_height(group.shape[1], group.var(axis=1)) for group in groups), None


def discriminant(y1, y2, x):
    height = 0
    for k in (0, 1):
        points = np.stack([y1, y2], axis=1)[:, :, x[:, 0] == k]
        centred, n = points - points.mean(axis=2, keepdims=True), points.shape[2]
        height += 2 * _normal_height(n, np.sqrt(np.linalg.det(centred @ centred.mT / n)))
    return height, None


def contaminated_normal(y, x, shift=2):
    """EM in ξ and σ, each time from where it last stopped."""
    xi, sigma = y.mean(axis=1), y.std(axis=1)
    centred = y - _column(xi)

    def odds(rows, epsilon):
        z = (y[rows] - _column(xi[rows])) / _column(sigma[rows])
        return z, _column((epsilon / (1 - epsilon))[rows]) * np.exp(shift * z - shift**2 / 2)

    def profile(epsilon):
        epsilon, moving = epsilon + 0 * xi, np.arange(len(y))
        for _ in range(200):
            gross = 1 - 1 / (1 + odds(moving, epsilon)[1])
            half = shift * (gross * centred[moving]).mean(axis=1) / 2
            new_sigma = np.sqrt(half**2 + y[moving].var(axis=1)) - half
            new_xi = y[moving].mean(axis=1) - shift * new_sigma * gross.mean(axis=1)
            moved = abs(new_xi - xi[moving]) + abs(new_sigma - sigma[moving]) > 1e-4
            xi[moving], sigma[moving] = new_xi, new_sigma
            if not len(moving := moving[moved]):
                break
        z, ratios = odds(slice(None), epsilon)
        each = (np.log1p(ratios) - z**2 / 2).mean(axis=1) + np.log((1 - epsilon) / sigma) - LOG_ROOT_2PI
        return y.shape[1] * each, [xi, sigma]

    return highest(profile, np.linspace(0, 0.5, 16), np.square)


def frailty(y, x):
    """Given k = γ·rate, γ is the mean of log(1 + ky)."""

    def profile(k):
        gamma = np.log1p(_column(k) * y).mean(axis=1)
        return y.shape[1] * (np.log(k / gamma) - 1 - gamma), [k / gamma]

    return highest(profile, np.arange(-14, 14, 0.4), np.exp)[0], None


def _log_linear_height(terms, each, point, fresh):
    """`each` gives a concave log-density with its slope and curvature in the linear predictor."""

    def expansion(rows, at):
        value, slope, curvature = each(rows, at @ terms.T)
        return value.sum(axis=1), slope @ terms, _gram(curvature, terms)

    return _newton(expansion, point, fresh)


def _count_profile(y, x):
    """The last column of `x` is the exposure."""
    terms = np.column_stack([np.ones(len(x)), x[:, :-1]])
    point = np.zeros((len(y), terms.shape[1]))

    def profile(gamma):
        size = _column(1 / gamma + np.zeros(len(y)))

        def each(rows, predictor):
            mean, k, count = x[:, -1] * np.exp(predictor), size[rows], y[rows]
            value = count * np.log(mean) - (count + k) * np.log1p(mean / k)
            return value, (count - mean) / (1 + mean / k), mean * (1 + count / k) / (1 + mean / k) ** 2

        rising = np.log1p(np.arange(y.max() + 1) / size)
        constant = np.take_along_axis(rising.cumsum(axis=1) - rising, y.astype(int), axis=1)
        height = _log_linear_height(terms, each, point, 0)
        return height + (constant - special.gammaln(y + 1)).sum(axis=1), [*point.T]

    return profile


def poisson_regression(y, x):
    return _count_profile(y, x)(1e-14)[0], None


def negative_binomial(y, x):
    return highest(_count_profile(y, x), np.linspace(0, 3, 25), lambda t: np.sinh(t) ** 2 / 4 + 1e-14)


def censored_weibull(y, event, x):
    terms, logs = np.column_stack([np.ones(len(x)), x]), np.log(y)
    point = np.zeros((len(y), terms.shape[1]))

    def profile(gamma):
        gamma = _column(gamma + np.zeros(len(y)))

        def each(rows, predictor):
            log_hazard = predictor + gamma[rows] * logs[rows]
            cumulated = np.exp(log_hazard)
            value = event[rows] * (log_hazard + np.log(gamma[rows]) - logs[rows]) - cumulated
            return value, event[rows] - cumulated, cumulated

        return _log_linear_height(terms, each, point, 0), []

    return highest(profile, np.linspace(-1.5, 2, 8), np.exp)


def _newton(expansion, point, fresh):
    """Damped Newton on concave functions, in place, from `point` or, where that is poor, from `fresh`."""
    rows = np.arange(len(point))
    with np.errstate(all="ignore"):
        value, score, information = expansion(rows, point)
        poor = rows[~(abs(point).max(axis=1) < 30) | ~(np.vecdot(score, _solve(information, score)) < 10)]
        point[poor] = fresh
        value[poor], score[poor], information[poor] = expansion(poor, point[poor])
        share = np.ones(len(point))
        for _ in range(200):
            step = _solve(information[rows], score[rows])
            going = (np.vecdot(step, score[rows]) > 1e-6) & (share[rows] > 1e-12)
            if not len(rows := rows[going]):
                break
            trial = point[rows] + share[rows, None] * step[going]
            found = expansion(rows, trial)
            risen = found[0] > value[rows]
            for kept, new in zip((point, value, score, information), (trial, *found), strict=True):
                kept[rows[risen]] = new[risen]
            share[rows] = np.where(risen, np.minimum(4 * share[rows], 1), share[rows] / 4)
    return value


def _gram(weights, terms):
    k = terms.shape[1]
    return (weights @ (terms[:, :, None] * terms[:, None]).reshape(-1, k * k)).reshape(-1, k, k)


def _solve(matrices, vectors):
    ridge = (1e-13 * abs(matrices) + 1e-30) * np.eye(vectors.shape[1])
    return np.linalg.solve(matrices + ridge, vectors[..., None])[..., 0]


def _column(values):
    return np.reshape(values, (-1, 1))
