"""How well models with no `Search` are fitted, in any units, against SciPy from several starts.

    python benchmarks/plain_models.py [--samples 100] [MODEL ...]

SciPy maximises the formula as it was written, in the data's own units. A change of units shifts the highest
log-likelihood by a known amount, so that maximum also judges the fits to the rescaled data.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy import optimize
from textbook_models import MODELS, Textbook

from misspec.estimators import Model
from misspec.estimators.status import FAILED, NO_MAXIMUM
from misspec.scenarios import Setting

SIZES, UNITS = (15, 50, 500), (1.0, 1e-6, 1e6)
OUTCOMES = ("fits", "no_maximum", "failed", "false_ok", "missed")

_STARTS = 4
_HIGHER, _LEVEL = 1e-3, 1e-7  # differences in log-likelihood
_STEP, _CURVATURE_STEP = 1e-5, 1e-2
_STATIONARY, _CURVED = 1e-2, 1e-3
_REACH = 30.0  # of SciPy's search, in each coordinate
_OFF_ZERO = 1e-6  # the written formulas are 0/0 at γ = 0


class Peak(NamedTuple):
    loglik: float
    is_maximum: bool  # and not a point on the way to infinity


class Reference:
    """One sample's log-likelihood in NumPy, with positive parameters on the log scale."""

    def __init__(self, function: Any, parameters: list[Any], columns: list[np.ndarray]) -> None:
        self._function, self._columns = function, columns
        self._logged = np.array([p.range.above == 0 for p in parameters])
        self._lower = np.array(
            [-_REACH if p.range.at_least is None else p.range.at_least for p in parameters]
        )
        self._upper = np.array([p.range.at_most or p.range.below or _REACH for p in parameters])
        self._lower = np.where(self._lower == 0, 20 * _OFF_ZERO, self._lower)

    def coordinates(self, parameters: np.ndarray) -> np.ndarray:
        return np.clip(np.where(self._logged, np.log(abs(parameters)), parameters), self._lower, self._upper)

    def logliks(self, points: np.ndarray) -> np.ndarray:
        natural = np.where(self._logged, np.exp(points), np.where(points == 0, _OFF_ZERO, points))
        values = self._function(*natural.T[:, :, None], *self._columns).sum(axis=1)
        return np.where(np.isfinite(values), values, -1e10)

    def _descent(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        k = len(point)
        values = -self.logliks(point + _STEP * np.vstack([np.zeros(k), np.eye(k), -np.eye(k)]))
        return values[0], np.clip((values[1 : k + 1] - values[k + 1 :]) / (2 * _STEP), -1e6, 1e6)

    def climb(self, start: np.ndarray) -> Peak:
        bounds = optimize.Bounds(self._lower, self._upper)
        found = optimize.minimize(
            self._descent, start, jac=True, method="SLSQP", bounds=bounds, options={"ftol": 1e-10}
        )
        point = found.x
        free = np.flatnonzero((point > self._lower + _STEP) & (point < self._upper - _STEP))
        moves = _CURVATURE_STEP * np.eye(len(point))[free] / 10
        rows = [(self._descent(point + m)[1] - self._descent(point - m)[1])[free] for m in moves]
        curvature = np.reshape(rows, (len(free), len(free))) / (_CURVATURE_STEP / 5)
        value, gradient = self._descent(point)
        stationary = (abs(gradient[free]) < _STATIONARY).all() and abs(point).max() < _REACH - 1
        return Peak(-value, bool(stationary and (np.linalg.eigvalsh(curvature) > _CURVED).all()))

    def rise_nearby(self, point: np.ndarray) -> float:
        """The most that a short move along one coordinate gains."""
        moves = _CURVATURE_STEP * np.vstack([np.eye(len(point)), -np.eye(len(point))])
        nearby = self.logliks(np.clip(point + moves, self._lower, self._upper))
        return nearby.max() - self.logliks(point[None])[0]


def _in_numpy(textbook: Textbook, model: Model, wide: bool) -> Callable[..., np.ndarray]:
    """Each row's log-density, from a column of values for each free parameter and then from the data."""
    free, formula = model.parameters if wide else model.theta, textbook.log_density
    if by_numpy := textbook.by_numpy:
        held = [] if wide else [textbook.gamma.value]
        return lambda *given: np.array(
            [by_numpy(*point, *held, *given[len(free) :]) for point in np.hstack(given[: len(free)])]
        )
    if not wide:
        formula = formula.xreplace(model.null)
    if formula.has(sympy.nan, sympy.zoo):
        # The line through two points beside a removable singularity.
        near, far = (textbook.log_density.xreplace({textbook.gamma: k * _OFF_ZERO}) for k in (20, 40))
        formula = 2 * near - far
    return sympy.lambdify([*free, *model.columns, *model.covariates], formula, ["scipy", "numpy"], cse=True)


def outcomes(textbook: Textbook, n: int, samples: int, seed: int = 1) -> Counter[str]:
    """Counts over the narrow and wide fits of seeded samples, in each of UNITS."""
    setting = Setting(textbook.scenario(), n)
    model, rng = setting.model, np.random.default_rng(seed)
    true = np.append(setting.source.parameters[:-1], textbook.true_gamma)
    source = setting.source.at(true)
    data = source.draw(source.fitter(), (seed, n, 0), np.arange(samples))
    symbols = [*model.columns, *model.covariates]
    densities = sympy.lambdify(model.columns, textbook.densities)(*data.swapaxes(0, 1))
    densities = np.broadcast_to(densities, (samples, n)).sum(axis=1)

    fits = {}
    for unit in UNITS if textbook.rescaled else UNITS[:1]:
        factors = np.array([unit if symbol.name in textbook.rescaled else 1 for symbol in symbols])
        in_data, in_design = np.split(factors, [len(model.columns)])
        fitter = source.on(source.design.rows * in_design).fitter()
        fits[unit] = fitter.fit(data * in_data[:, None], [0, 1])[0]

    counts: Counter[str] = Counter()
    for which, free in enumerate([model.theta, model.parameters]):
        function = _in_numpy(textbook, model, wide=bool(which))
        for k in range(samples):
            reference = Reference(function, list(free), [*data[k], *source.design.rows.T])
            centre = reference.coordinates(true[: len(free)])
            own = reference.coordinates(fits[1.0][which].parameters[: len(free), k])
            starts = [centre, *(centre + 0.7 * rng.standard_normal((_STARTS - 1, len(free))))]
            peaks = [reference.climb(start) for start in starts]
            confirmed = reference.climb(own) if np.isfinite(own).all() else peaks[0]
            for unit, pair in fits.items():
                loglik = pair[which].loglik[k] + densities[k] * math.log(unit)
                verdict = _verdict(pair[which].status[k], loglik, [*peaks, confirmed])
                if unit == 1 and verdict == "ok" and reference.rise_nearby(own) > _HIGHER:
                    verdict = "false_ok"
                counts.update(["fits", verdict])
    return counts


def _verdict(status: int, loglik: float, peaks: list[Peak]) -> str:
    maxima = [peak.loglik for peak in peaks if peak.is_maximum]
    highest = max(maxima, default=-math.inf)
    if status == FAILED:
        return "failed"
    if status == NO_MAXIMUM:
        return "missed" if highest > loglik - _LEVEL else "no_maximum"
    if highest > loglik + _HIGHER:
        return "missed"
    # An `ok` must be a maximum that SciPy also finds, from its own starts or from the estimate.
    return "ok" if any(abs(peak - loglik) < _HIGHER for peak in maxima) else "false_ok"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--samples", type=int, default=100)
    arguments = parser.parse_args()
    total: Counter[str] = Counter()
    print(f"{'model':28}", *(f"{outcome:>10}" for outcome in OUTCOMES))
    for name in arguments.models:
        with np.errstate(all="ignore"):
            counts = sum((outcomes(MODELS[name](), n, arguments.samples) for n in SIZES), Counter())
        total += counts
        print(f"{name:28}", *(f"{counts[outcome]:10}" for outcome in OUTCOMES), flush=True)
    print(f"{'all':28}", *(f"{total[outcome]:10}" for outcome in OUTCOMES))


if __name__ == "__main__":
    main()
