"""The covariates of a cell: evenly spread, drawn once, redrawn in each replicate, or given."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import sympy
from cachetools import LRUCache, cached

from ..estimators.errors import MisspecError, check_known, unknown
from ..estimators.models.evaluation import evaluate
from ..estimators.models.symbols import Exponential, Expr, Normal, Uniform, draws_in
from ..estimators.specs.calls import Call
from .record import table_label

_REFERENCE_ROWS = 2**14
_HELD_BYTES, _RECENT_BYTES = 2**14, 2**26
_TABLES: WeakValueDictionary[object, np.ndarray] = WeakValueDictionary()  # so that cells share one copy
_LAWS: dict[str, dict[str, float]] = {
    "uniform": {"low": 0, "high": 1},
    "normal": {"mean": 0, "sd": 1, "correlation": 0},
    "exponential": {"mean": 1},
}


@dataclass(frozen=True, eq=False)
class Design:
    """`rows` are the design itself or, where `formulas` redraw it, a large stand-in for its law."""

    held: np.ndarray | Callable[[], np.ndarray]  # the rows or, if they are many, what makes them again
    text: str = ""
    identity: str = ""
    formulas: dict[Expr, Expr] = field(default_factory=dict)
    extremes: np.ndarray | None = None  # rows that bound any that `formulas` will draw
    file: str | None = None
    law: str | None = None  # of the standard draws in `formulas`

    @property
    def rows(self) -> np.ndarray:
        return self.held if isinstance(self.held, np.ndarray) else _made_again(self.held)

    def quadrature(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Rows over which to average, and their weights if these are not equal."""
        if self.law is None:
            return self.rows, None
        from .design_quadrature import standard_rule

        draws = draws_in(self.formulas.values())
        nodes, weights = standard_rule(self.law, len(draws))
        values = dict(zip(draws, nodes.T, strict=True))
        columns = np.broadcast_arrays(*(evaluate(formula, values) for formula in self.formulas.values()))
        return np.column_stack(columns), weights


def make_design(covariates: Sequence[Expr], n: int, given: Any, base: Path) -> Design:
    """The design that a study's `x`, or a scenario's default, describes.

    A study may have thousands of large ones, so it holds only those that it has used lately.
    """
    design = _described(covariates, n, given, base)
    if design.rows.nbytes <= _HELD_BYTES or not isinstance(design.held, np.ndarray):
        return design
    make = partial(_described_rows, covariates, n, given, base)
    is_repeatable = not callable(given) or np.array_equal(make(), design.rows)
    return replace(design, held=make) if is_repeatable else design


@cached(LRUCache(_RECENT_BYTES, getsizeof=lambda rows: min(rows.nbytes, _RECENT_BYTES / 2)), lock=Lock())
def _made_again(make: Callable[[], np.ndarray]) -> np.ndarray:
    return make()


def _described_rows(covariates: Sequence[Expr], n: int, given: Any, base: Path) -> np.ndarray:
    return _described(covariates, n, given, base).rows


def _described(covariates: Sequence[Expr], n: int, given: Any, base: Path) -> Design:
    required = [covariate for covariate in covariates if covariate.default is None]
    if covariates and callable(given):
        rows = np.asarray(given(n), float).reshape(n, -1)
        design = Design(rows, "", _digest(rows))
        if rows.shape[1] == len(required):
            design = _with_defaults(design, covariates)
    elif covariates and ("file" in given or "values" in given):
        design = _from_table(covariates, n, given, base)
    elif not required:
        if given:
            but = f"only a table of {covariates[0]}" if covariates else "no x"
            raise MisspecError(f"this scenario has no covariates, so it takes {but}")
        design = _with_defaults(Design(np.empty((n, 0))), covariates)
    elif given.keys() & {"distribution", "redraw"}:
        design = _with_defaults(_drawn(required, n, given), covariates)
    else:
        design = _with_defaults(_even(required, n, given), covariates)
    for covariate, values in zip(covariates, design.rows.T, strict=True):
        if len(outside := values[~covariate.admits(values)]):
            raise MisspecError(
                f"the design has {covariate} = {outside[0]:g}, but {covariate} must be {covariate.support}"
            )
    return design


def _with_defaults(design: Design, covariates: Sequence[Expr]) -> Design:
    """`design`, which has only the covariates that lack a default, with the others too."""
    present = [covariate for covariate in covariates if covariate.default is None]
    if len(present) == len(covariates):
        return design
    formulas = {c: design.formulas.get(c, sympy.sympify(c.default)) for c in covariates}
    return replace(
        design,
        held=_filled(design.rows, present, covariates),
        formulas=formulas if design.formulas else {},
        extremes=None if design.extremes is None else _filled(design.extremes, present, covariates),
    )


def _filled(rows: np.ndarray, present: Sequence[Expr], covariates: Sequence[Expr]) -> np.ndarray:
    given = dict(zip(present, rows.T, strict=True))
    return np.column_stack([given[c] if c in given else np.full(len(rows), c.default) for c in covariates])


def _settings(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in given.items():
        if key not in defaults:
            raise unknown("key of x", key, dict.fromkeys([*defaults, "distribution", "file"]))
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
        if type(defaults[key]) is int and not is_number:
            raise MisspecError(f"x.{key} must be a number, not {value!r}")
    chosen = {**defaults, **given}
    if chosen.get("low", 0) >= chosen.get("high", 1):
        raise MisspecError(f"x.low must be below x.high, but they are {chosen['low']} and {chosen['high']}")
    return chosen


def _even(covariates: Sequence[Expr], n: int, given: Mapping[str, Any]) -> Design:
    chosen = _settings(given, _LAWS["uniform"])
    if len(covariates) > 1:
        raise MisspecError('evenly spread covariates would all be equal; add distribution = "uniform" to x')
    text = str(Call("even", chosen))
    return Design(
        chosen["low"] + (chosen["high"] - chosen["low"]) * np.arange(1, n + 1)[:, None] / (n + 1), text, text
    )


def _digest(rows: np.ndarray) -> str:
    return hashlib.sha256((rows + 0.0).tobytes()).hexdigest()


def _from_table(covariates: Sequence[Expr], n: int, given: Mapping[str, Any], base: Path) -> Design:
    chosen = _settings(given, {"file": None, "values": None, "columns": {}})
    names = [covariate.name for covariate in covariates]
    if {"file", "values"} <= given.keys():
        raise MisspecError("x takes a file or values, not both")
    if not isinstance(chosen["columns"], Mapping):
        raise MisspecError('x.columns maps covariates to the columns of the file, as in { x = "dose" }')
    check_known("covariate in x.columns", chosen["columns"], names)
    present = _in_table(covariates, chosen, base)
    names = [covariate.name for covariate in present]
    if chosen["file"] is not None:
        from .data.files import read_design

        rows = read_design(base / str(chosen["file"]), [chosen["columns"].get(name, name) for name in names])
    else:
        try:
            lists = [chosen["values"][name] for name in names]
            rows = np.column_stack([np.asarray(each, float).reshape(len(each)) for each in lists])
        except (KeyError, IndexError, TypeError, ValueError):
            raise MisspecError(
                f"x.values needs an equally long list of numbers for each of {', '.join(names)}"
            ) from None
    if not len(rows) or n % len(rows):
        raise MisspecError(f"the design has {len(rows)} rows, so n must be a multiple of that, not {n}")
    listed = given if "file" in given else {"values": dict(zip(names, rows.T, strict=True))}
    rows = _filled(rows, present, covariates)
    # A file is not read again, as the user may edit it during the run.
    table = _TABLES.setdefault((rows.shape, _digest(rows)), rows)
    tiled = partial(np.tile, table, (n // len(table), 1))
    return Design(tiled, table_label(dict(listed)), _digest(tiled()), file=chosen["file"])


def _in_table(covariates: Sequence[Expr], chosen: Mapping[str, Any], base: Path) -> Sequence[Expr]:
    """The covariates to read: all but those that have a default and that the table lacks."""
    required = [c for c in covariates if c.default is None or c.name in chosen["columns"]]
    if len(required) == len(covariates):
        return covariates
    if chosen["file"] is not None:
        from .data.files import DataSource
        from .data.text import folded

        known = [chosen["columns"].get(c.name, c.name) for c in required or covariates]
        headings = {folded(heading) for heading in DataSource(base / str(chosen["file"])).header(known)}
        offered = [c for c in covariates if folded(c.name) in headings]
    else:
        values = chosen["values"] if isinstance(chosen["values"], Mapping) else {}
        # A misspelt name would otherwise leave the default in force.
        check_known("covariate in x.values", values, [c.name for c in covariates])
        offered = [c for c in covariates if c.name in values]
    return [c for c in covariates if c in required or c in offered] or covariates


def _drawn(covariates: Sequence[Expr], n: int, given: Mapping[str, Any]) -> Design:
    law, count = given.get("distribution", "uniform"), len(covariates)
    if not isinstance(law, str) or law not in _LAWS:
        raise unknown("distribution of x", law, _LAWS)
    redraw = given.get("redraw", False)
    if not isinstance(redraw, bool):
        raise MisspecError(f"x.redraw must be true or false, not {redraw!r}")
    chosen = _settings(
        given, {"distribution": law, "redraw": False} | _LAWS[law] | ({} if redraw else {"seed": 1})
    )
    text = str(
        Call(law, {key: value for key, value in chosen.items() if key not in ("distribution", "redraw")})
    )
    # Negative numbers keep these draws apart from the sampler's own.
    kind = {"uniform": Uniform, "normal": Normal, "exponential": Exponential}[law]
    draws = [kind(k - count) for k in range(count)]
    formulas = _formulas(law, chosen, draws)

    def rows(standard: np.ndarray) -> np.ndarray:
        return np.column_stack([evaluate(f, dict(zip(draws, standard.T, strict=True))) for f in formulas])

    if not redraw:
        if chosen["seed"] < 0 or chosen["seed"] % 1:
            raise MisspecError(f"x.seed must be a whole number, 0 or more, not {chosen['seed']}")
        draw: Callable[..., np.ndarray] = getattr(np.random.default_rng(int(chosen["seed"])), law)
        return Design(rows(draw(size=(n, count))), text, text)
    ends = {"uniform": [0, 1], "normal": [-8.6, 8.6], "exponential": [0, 37]}[law]
    extremes = rows(np.repeat(np.array(ends, float)[:, None], count, axis=1))
    text += ", redrawn"
    return Design(
        rows(_stand_in(law, count)),
        text,
        text,
        dict(zip(covariates, formulas, strict=True)),
        extremes,
        law=law,
    )


def _formulas(law: str, chosen: Mapping[str, float], draws: list[Expr]) -> list[Expr]:
    if law == "uniform":
        return [chosen["low"] + (chosen["high"] - chosen["low"]) * draw for draw in draws]
    scale = "mean" if law == "exponential" else "sd"
    if chosen[scale] <= 0:
        raise MisspecError(f"x.{scale} must be above 0, not {chosen[scale]}")
    if law == "exponential":
        return [chosen["mean"] * draw for draw in draws]
    rho, count = chosen["correlation"], len(draws)
    if not -1 / max(count - 1, 1) < rho < 1:
        raise MisspecError(f"x.correlation must lie between {-1 / max(count - 1, 1):.3g} and 1, not {rho}")
    # The symmetric square root of a matrix with one correlation for all pairs.
    own = math.sqrt(1 - rho)
    shared = (math.sqrt(1 + (count - 1) * rho) - own) / count * sum(draws)
    return [chosen["mean"] + chosen["sd"] * (own * draw + shared) for draw in draws]


def _stand_in(law: str, count: int) -> np.ndarray:
    """Quasi-random standard draws, adjusted to have the law's exact means and covariances."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    u = qmc.Sobol(count, scramble=False).random(_REFERENCE_ROWS) + 0.5 / _REFERENCE_ROWS
    standard, mean, sd = {
        "uniform": (u, 0.5, 12**-0.5),
        "normal": (ndtri(u), 0, 1),
        "exponential": (-np.log(u), 1, 1),
    }[law]
    centred = standard - standard.mean(axis=0)
    return mean + sd * np.linalg.solve(np.linalg.cholesky(centred.T @ centred / len(u)), centred.T).T
