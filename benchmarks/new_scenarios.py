"""The compile time of each scenario beyond the paper's worked examples, and its cost beside a plain loop.

    python benchmarks/new_scenarios.py [SCENARIO ...]

Each scenario is compiled in a new process, whose cache holds only the solver. The time runs from finding the
scenario to its first replicates. The loop draws one sample at a time in NumPy and fits both models with
statsmodels where that has the model, and else with SciPy. Both sides use one core.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

import numpy as np
import statsmodels.api as sm
from scipy import optimize, signal, special, stats

N = 200
LONGEST_COMPILATION, LARGEST_SHARE = 10.0, 0.01
_LOOP_SECONDS, _FEWEST_LOOPS = 1.5, 10

_TIMED = """
import sys, time
from misspec.scenarios import Experiment, Setting
start = time.perf_counter()
cell = Experiment(Setting(sys.argv[1], int(sys.argv[2])), {"a": 1})
cell.record()
cell.simulate(0, 8)
compiled = time.perf_counter()
cell.simulate(0, 50_000)
print(compiled - start, (time.perf_counter() - compiled) / 50_000)
"""

Generator = np.random.Generator
ONES, (X1, X2) = np.ones(N), np.random.default_rng(1).standard_normal((2, N))
PLANE = np.column_stack([ONES, X1, X2])
LEVELS = np.arange(N) % 6
DUMMIES = np.eye(6)[LEVELS]
ADDITIVE = np.column_stack([ONES, LEVELS < 3, LEVELS % 3 == 0, LEVELS % 3 == 1])
A, B, C = np.indices((2, 2, 2)).reshape(3, 8)
TABLE = np.column_stack([np.ones(8), A, B, C, A * B, A * C, B * C, A * B * C])


def _lagged(y: np.ndarray, rows: int = 1) -> np.ndarray:
    return np.append(np.zeros(rows), y[:-rows])


def _nested(model: Any, y: np.ndarray, terms: np.ndarray, kept: int, **options: Any) -> list[float]:
    """The log-likelihoods with the first `kept` terms, and with all."""
    return [model(y, x).fit(**options).llf for x in (terms[:, :kept], terms)]


def _chain(rng: Generator, chances: np.ndarray) -> np.ndarray:
    y = [0, 0]
    for u in rng.random(N):
        y.append(int(u < chances[2 * y[-1] + y[-2]]))
    return np.array(y[2:], float)


def autoregression(rng: Generator) -> object:
    y = np.asarray(signal.lfilter([1], [1, -0.07], rng.standard_normal(N)))
    return [sm.tsa.AutoReg(y, lags).fit().llf for lags in (0, 1)]


def log_linear(rng: Generator) -> object:
    counts = rng.multinomial(N, special.softmax(TABLE @ [0, -0.4, -0.4, -0.4, 0.4, 0.4, 0.4, 0.57]))
    return _nested(sm.Poisson, counts, TABLE, 7, disp=0)


def two_way(rng: Generator) -> object:
    y = ADDITIVE.sum(axis=1) + rng.standard_normal(N)
    return [sm.OLS(y, terms).fit().llf for terms in (ADDITIVE, DUMMIES)]


def anova_variances(rng: Generator) -> object:
    group = LEVELS % 3
    y = group + np.sqrt(1 + 0.2 * (group > 0)) * rng.standard_normal(N)
    parts = [y[group == k] for k in range(3)]
    wide = sum(stats.norm.logpdf(part, *stats.norm.fit(part)).sum() for part in parts)
    return sm.OLS(y, np.eye(3)[group]).fit().llf, wide


def cross_term(rng: Generator) -> object:
    y = X1 + X2 + 0.07 * X1 * X2 + rng.standard_normal(N)
    return _nested(sm.OLS, y, np.column_stack([PLANE, X1 * X2]), 3)


def arma(rng: Generator) -> object:
    y = np.asarray(signal.lfilter([1, 0.14], [1, -0.5], rng.standard_normal(N)))
    narrow = sm.OLS(y, _lagged(y)).fit()

    def loss(point: np.ndarray) -> float:
        return N / 2 * np.log(np.mean(np.square(signal.lfilter([1, -point[0]], [1, point[1]], y))))

    return narrow.llf, optimize.minimize(loss, [narrow.params[0], 0], bounds=[(None, None), (-1, 1)]).fun


def markov(rng: Generator) -> object:
    y = _chain(rng, special.expit([-0.5, -0.5, -0.2, -0.2]))
    return _nested(sm.Logit, y, np.column_stack([ONES, _lagged(y)]), 1, disp=0)


def markov_order(rng: Generator) -> object:
    y = _chain(rng, special.expit([-0.5, -0.2, 0.5, 0.8]))
    last, earlier = _lagged(y), _lagged(y, 2)
    return _nested(sm.Logit, y, np.column_stack([ONES, last, earlier, last * earlier]), 2, disp=0)


def contaminated_normal(rng: Generator) -> object:
    y = rng.standard_normal(N) + 2 * (rng.random(N) < 0.011)

    def loss(point: np.ndarray) -> float:
        z, share = (y - point[0]) / np.exp(point[1]), point[2]
        return N * point[1] - np.log((1 - share) * stats.norm.pdf(z) + share * stats.norm.pdf(z - 2)).sum()

    start, free = [y.mean(), np.log(y.std()), 0], (None, None)
    return loss(np.array(start)), optimize.minimize(loss, start, bounds=[free, free, (0, 0.5)]).fun


def frailty(rng: Generator) -> object:
    y = rng.pareto(14, N) * 14
    return stats.expon.fit(y, floc=0), stats.lomax.fit(y, floc=0)


def discriminant(rng: Generator) -> object:
    classes = [rng.multivariate_normal([k, k], [[1, 0.5], [0.5, 1.25 + 0.2 * k]], N // 2) for k in (0, 1)]
    fits = [stats.multivariate_normal.fit(points) for points in classes]
    pooled = (fits[0][1] + fits[1][1]) / 2
    return [
        stats.multivariate_normal.logpdf(points, centre, covariance).sum()
        for points, (centre, own) in zip(classes, fits, strict=True)
        for covariance in (pooled, own)
    ]


def censored_weibull(rng: Generator) -> object:
    lifetime, end = rng.weibull(1.07, N) * np.exp(-X1 / 2), rng.exponential(2, N)
    log_y, event = np.log(np.minimum(lifetime, end)), lifetime < end

    def loss(point: np.ndarray) -> float:
        log_shape = point[2] if len(point) > 2 else 0
        log_hazard = np.exp(log_shape) * (point[0] + point[1] * X1 + log_y)
        return np.sum(np.exp(log_hazard) - event * (log_shape + log_hazard))

    narrow = optimize.minimize(loss, [0, 0])
    return narrow.fun, optimize.minimize(loss, [*narrow.x, 0]).fun


def poisson_regression(rng: Generator) -> object:
    return _nested(sm.Poisson, rng.poisson(np.exp(X1 / 2 + 0.08 * X2)), PLANE, 2, disp=0)


def negative_binomial(rng: Generator) -> object:
    y = rng.poisson(np.exp(1 + X1 / 2) * rng.gamma(33, 1 / 33, N))
    return [model(y, PLANE[:, :2]).fit(disp=0).llf for model in (sm.Poisson, sm.NegativeBinomial)]


LOOPS: dict[str, Callable[[Generator], object]] = {
    loop.__name__: loop
    for loop in (
        autoregression, log_linear, two_way, anova_variances, cross_term, arma, markov, markov_order,
        contaminated_normal, frailty, discriminant, censored_weibull, poisson_regression, negative_binomial,
    )
}  # fmt: skip


def loop_seconds(loop: Callable[[Generator], object]) -> float:
    """For one replicate."""
    rng, count = np.random.default_rng(1), 0
    with warnings.catch_warnings(action="ignore"):
        warnings.showwarning = lambda *_, **__: None  # statsmodels turns its own on again
        loop(rng)
        start = time.perf_counter()
        while count < _FEWEST_LOOPS or time.perf_counter() - start < _LOOP_SECONDS:
            loop(rng)
            count += 1
    return (time.perf_counter() - start) / count


def own_seconds(name: str, cache: Path) -> tuple[float, float]:
    """To compile, and for one replicate."""
    command, environment = [sys.executable, "-c", _TIMED, name, str(N)], {"MISSPEC_CACHE": str(cache)}
    done = subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE)
    compilation, replicate = map(float, done.stdout.split())
    return compilation, replicate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(LOOPS))
    names, passed = parser.parse_args().scenarios, True
    print("| Scenario | Compiles in (s) | Replicate (µs) | Loop (µs) | Share |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        solver = Path(folder) / "solver"
        own_seconds("normal_mean", solver)
        for name in names:
            compilation, own = own_seconds(name, shutil.copytree(solver, Path(folder) / name))
            loop = loop_seconds(LOOPS[name])
            row = f"`{name}` | {compilation:.1f} | {own * 1e6:.2f} | {loop * 1e6:.0f} | 1/{loop / own:.0f}"
            print(f"| {row} |", flush=True)
            passed &= compilation < LONGEST_COMPILATION and own < LARGEST_SHARE * loop
    sys.exit(0 if passed else "FAILED")


if __name__ == "__main__":
    main()
