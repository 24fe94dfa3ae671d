"""What the conformance checks look at: draws from the sampler beside the density, at one parameter."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...estimators.compiled.codegen.moments import on_support
from ...estimators.errors import MisspecError
from ...estimators.models.symbols import Expr
from ..cells.setting import Setting
from ..cells.source import Source

_SAMPLES = 2000
_MOST_VALUES = 2**23
_ROWS = 24
_GRID = np.linspace(-7, 7, 3001)  # its sinh gives the nodes, in interquartile ranges from the median
_MOST_COUNTS = 200_000
_MOST_HALVINGS = 5
_SERIES_ROW, _SERIES_NODES = 5, 2**18  # the row of a series to look at, and the nodes for all its pasts
_SERIES_GRID = _GRID[::6]
_EXPLOSIVE = 20.0  # the growth in a parameter's information that shows a series to have left stationarity


class Margin(NamedTuple):
    """The density at one row of the design: its mass, and where the sampler's draws fall in it."""

    mass: float
    levels: np.ndarray  # uniform if the sampler matches the density


@dataclass(frozen=True, eq=False)
class Evidence:
    source: Source
    moved: tuple[Expr, ...] = ()  # the parameters that are not at their default values

    @property
    def place(self) -> str:
        values = dict(zip(self.source.model.parameters, self.source.parameters, strict=True))
        return "at " + ", ".join(f"{symbol} = {values[symbol]:.3g}" for symbol in self.moved or values)

    @cached_property
    def samples(self) -> np.ndarray:
        samples = self.source.pilot(min(_SAMPLES, max(_MOST_VALUES // self.source.n, 200)))
        self.source.check_draws(samples)
        return samples

    @cached_property
    def expansion(self) -> np.ndarray:
        return self.source.fitter().expansion(self.samples)

    @property
    def scores(self) -> np.ndarray:
        """By parameter and sample."""
        return self.expansion[1 : 1 + len(self.source.parameters)]

    @property
    def curvatures(self) -> np.ndarray:
        """The diagonal of the observed information, by parameter and sample."""
        k = np.arange(len(self.source.parameters))
        return self.expansion[1 + len(k) + k * (k + 3) // 2]

    @cached_property
    def rows(self) -> np.ndarray:
        """Some rows of the design: its ends, and others at random, since a layout repeats itself."""
        n = self.source.n
        return np.unique([0, n - 1, *np.random.default_rng(0).permutation(n)[:_ROWS]])

    @cached_property
    def margins(self) -> list[Margin]:
        """For a model of one data column."""
        rng, draws = np.random.default_rng(0), self.samples[:, 0]
        if self.source.model.is_dependent:
            return [self._margin_given_past(rng)]
        if not self.source.model.covariates:
            return [self._margin(0, draws[:, self.rows].ravel(), rng)]
        return [self._margin(row, draws[:, row], rng) for row in self.rows]

    def log_density(self, row: int, y: np.ndarray) -> np.ndarray:
        alone = self.source.on(self.source.design.rows[[row]])
        return alone.fitter().expansion(y[:, None, None])[0]

    @property
    def beginnings(self) -> np.ndarray:
        """The first few rows of each sample."""
        return self.samples[:, :, : _SERIES_ROW + 1]

    def log_density_given_past(self, beginnings: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each of `y` as the last value of the first column: by beginning, and then by y."""

        def loglik(series: np.ndarray) -> np.ndarray:
            return self.source.on(self.source.design.rows[: series.shape[2]]).fitter().expansion(series)[0]

        continued = np.repeat(beginnings, len(y), axis=0)
        continued[:, 0, -1] = np.tile(y, len(beginnings))
        return loglik(continued).reshape(-1, len(y)) - loglik(beginnings[:, :, :-1])[:, None]

    def _margin_given_past(self, rng: np.random.Generator) -> Margin:
        """Each sample has its own past, and so its own density for the next row."""
        (y,), draws = self.source.model.columns, self.beginnings[:, 0, -1]
        with np.errstate(all="ignore"):
            if y.kind == "real":
                places = y.unbounded(draws)
                low, centre, high = np.quantile(places, [0.25, 0.5, 0.75], method="nearest")
                edges = centre + (high - low or 1) * np.sinh(_SERIES_GRID)
                values, log_slopes = on_support(y, (edges[1:] + edges[:-1]) / 2)
            else:
                places = draws + rng.random(len(draws))
                edges = np.arange((y.levels or min(4 * draws.max() + 200, _MOST_COUNTS)) + 1.0)
                values, log_slopes = edges[:-1], 0
            beginnings = self.beginnings[: _SERIES_NODES // len(values)]
            masses = np.exp(self.log_density_given_past(beginnings, values) + log_slopes) * np.diff(edges)
            masses = np.where(y.admits(values) & np.isfinite(masses), masses, 0)
            below = np.column_stack([np.zeros(len(masses)), masses.cumsum(axis=1)])
            levels = [np.interp(at, edges, row) / row[-1] for at, row in zip(places, below, strict=False)]
        return Margin(below[:, -1].mean(), np.array(levels))

    def levels_within_range(self, row: int, draws: np.ndarray) -> np.ndarray:
        """Where `draws` fall in the part of the density that they span; none if that cannot be told."""
        levels = self._margin(row, draws, np.random.default_rng(0), within_range=True).levels
        return levels if np.isfinite(levels).all() else levels[:0]

    def _margin(
        self, row: int, draws: np.ndarray, rng: np.random.Generator, within_range: bool = False
    ) -> Margin:
        (y,) = self.source.model.columns
        with np.errstate(all="ignore"):
            draws = draws[y.admits(draws)]
            if y.kind != "real":
                counts = np.arange(min(4 * draws.max() + 200, _MOST_COUNTS))
                chances = np.exp(self.log_density(row, counts))
                counted = y.admits(counts) & np.isfinite(chances)
                if within_range:
                    draws = draws[draws < _MOST_COUNTS]
                    counted &= counts <= draws.max(initial=-1)
                below = np.append(0, np.where(counted, chances, 0).cumsum())
                levels = np.interp(draws + rng.random(len(draws)), np.arange(len(below)), below)
                return Margin(below[-1], levels / below[-1])
            stretched = y.unbounded(draws)
            if within_range:
                return self._between_draws(row, np.sort(stretched))
            low, centre, high = np.quantile(stretched, [0.25, 0.5, 0.75], method="nearest")
            nodes = centre + (spread := high - low or 1) * np.sinh(_GRID)
            heights = self._heights(row, nodes) * spread * np.cosh(_GRID)
            below = np.append(0, np.cumsum((heights[1:] + heights[:-1]) / 2 * np.diff(_GRID)))
            return Margin(below[-1], np.interp(stretched, nodes, below) / below[-1])

    def _between_draws(self, row: int, ordered: np.ndarray) -> Margin:
        """The sorted draws are the nodes, so they follow any shape of the density. Ties are atoms."""
        trimmed = ordered[len(ordered) // 100 : -len(ordered) // 100]
        gaps = np.diff(trimmed)
        if not (gaps > 0).all():
            return Margin(math.nan, np.empty(0))
        below = np.cumsum(self._heights(row, trimmed[:-1] + gaps / 2) * gaps)
        return Margin(below[-1], below / below[-1])

    def _heights(self, row: int, nodes: np.ndarray) -> np.ndarray:
        """The density of y on the scale that stretches its support to the whole line."""
        (y,) = self.source.model.columns
        values, log_slopes = on_support(y, nodes)
        heights = np.exp(self.log_density(row, values) + log_slopes)
        return np.where(y.admits(values) & np.isfinite(heights), heights, 0)


def at_default(setting: Setting) -> Evidence:
    """At the narrow model. Covariates that would be redrawn are held at some of their possible rows."""
    source = setting.source
    if source.design.formulas:
        rows = np.resize(source.design.rows, (source.n, len(source.model.covariates)))
        source = source.on(rows)
    return Evidence(source)


def away_from(default: Evidence, setting: Setting) -> Iterator[Evidence]:
    """With each parameter moved in turn, and then all: at 0 or 1, a rate looks just like a scale."""
    source, symbols = default.source, setting.model.parameters
    # A step is 0.4 of one observation's standard error, so it suits any units.
    sizes = default.scores.std(axis=1) / np.sqrt(source.n)
    steps = [float(f"{0.4 / size:.1g}") if size > 1e-100 else 0.4 for size in sizes]
    moved = source.parameters.copy()
    for k, (symbol, start, step) in enumerate(zip(symbols, source.parameters, steps, strict=True)):
        allowed = setting.range_of(symbol)
        trials = (sign * step / 2**halvings for halvings in range(60) for sign in (1, -1))
        moved[k] += next((trial for trial in trials if allowed.holds(start + 2 * trial)), 0)
        alone = np.arange(len(symbols)) == k
        yield from _towards(default, np.where(alone, moved, source.parameters), (symbol,))
    if len(symbols) > 1:
        yield from _towards(default, moved, symbols)


def _towards(default: Evidence, target: np.ndarray, moved: tuple[Expr, ...]) -> list[Evidence]:
    """The point `target`, or one on the way that meets the constraint and is not explosive; or none."""
    start = default.source.parameters
    ways = (target - start) / 2 ** np.arange(_MOST_HALVINGS + 1)[:, None]
    sources = [default.source.at(start + way) for way in ways]
    points = [Evidence(source, moved) for source in sources if source.meets_constraint]
    if default.source.model.has_quadrature:
        return points[:1]
    calm = next((point for point in points if not _is_explosive(point, default)), None)
    return [calm] if calm else points[:1]


def _is_explosive(point: Evidence, default: Evidence) -> bool:
    try:
        sizes, usual = (np.median(abs(each.curvatures), axis=1) for each in (point, default))
    except MisspecError:
        return True
    return not (sizes <= _EXPLOSIVE * usual)[usual > 0].all()
