"""What is stored of a cell beside its replicates, and the replicates' own shape. It imports no model."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, TypedDict, cast, get_args

import numpy as np

from ..estimators.errors import unknown
from ..estimators.numerics.packing import packed_places
from ..estimators.specs.calls import Call

DepartureKind = Literal["a", "delta", "gamma", "truth"]
DEPARTURES: tuple[DepartureKind, ...] = get_args(DepartureKind)
Json = dict[str, Any]

_LONGEST_LABEL = 48


class Batch(TypedDict):
    """Some replicates of one cell. They run along the last axis of every array."""

    narrow: np.ndarray  # by estimand
    wide: np.ndarray  # by estimand
    z: np.ndarray
    gamma_hat: np.ndarray
    status: np.ndarray  # of the wide fit
    status_narrow: np.ndarray
    controls: np.ndarray  # by estimand and control
    extras: np.ndarray  # by estimand and by the names in the record's `extras`


def arrays_in(batch: Batch) -> dict[str, np.ndarray]:
    """A batch, for code that treats all its arrays alike."""
    return {name: array for name, array in batch.items() if isinstance(array, np.ndarray)}


def rows_of(batch: Batch, start: int, stop: int) -> Batch:
    """A view of some of its replicates, counted from its first."""
    return cast(Batch, {name: array[..., start:stop] for name, array in arrays_in(batch).items()})


def joined(batches: Sequence[Batch]) -> Batch:
    """The replicates of all, one batch after another."""
    if len(batches) == 1:
        return batches[0]
    arrays = [arrays_in(batch) for batch in batches]
    return cast(Batch, {name: np.concatenate([each[name] for each in arrays], axis=-1) for name in arrays[0]})


@dataclass(frozen=True)
class Departure:
    """How a study gave a cell's departure. The value of a truth is its name."""

    kind: DepartureKind
    value: float | list[float] | str


@dataclass(frozen=True)
class InfiniteMse:
    """For each fit, why its estimate has no finite MSE in this cell, if the estimand declares so."""

    narrow: str | None = None
    wide: str | None = None


@dataclass(frozen=True)
class EstimandRecord:
    """One estimand in one cell. A number that does not exist is NaN."""

    name: str
    true_value: float = math.nan
    gradient: list[float] | None = None  # at the narrow model
    infinite_mse: InfiniteMse = InfiniteMse()
    wide_variance: float = math.nan
    least_false_narrow: float = math.nan
    least_false_wide: float = math.nan
    sandwich_variance: float = math.nan
    nonparametric_variance: float = math.nan
    scale: str = "linear"

    def to_json(self) -> Json:
        fields = vars(self) | {"infinite_mse": vars(self.infinite_mse)}
        return {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in fields.items()
        }

    @classmethod
    def from_json(cls, stored: Json) -> "EstimandRecord":
        fields = {name: value for name, value in stored.items() if value is not None}
        fields["infinite_mse"] = InfiniteMse(**stored.get("infinite_mse", {}))
        return cls(**fields)


@dataclass(frozen=True)
class CellRecord:
    """A cell's settings, true values and limit constants. Under a truth, a, δ and γ are None."""

    cell: str
    scenario: str
    n: int
    seed: int
    z: str
    theta: dict[str, float]
    design: str
    options: Json
    direction: list[float] | None
    departure: Departure
    a: float | None
    delta: list[float] | None
    gamma: list[float] | None
    gamma0: list[float]
    gamma_names: list[str]
    boundary: bool
    kappa: float
    information: list[list[float]]  # of one observation, at the narrow model
    intervals: float | None
    bootstrap: int
    estimators: list[str]
    extras: list[str]
    skipped: str | None
    files: list[str]
    estimands: list[EstimandRecord]
    has_branches: bool = False  # whether a fit or an estimand can change its formula from sample to sample
    # A digest of each thing that has a name: "scenario", "truth", "estimand median", "estimator mine".
    identities: dict[str, str] = field(default_factory=dict)
    release: str = "0.1.0"  # of misspec, which that one did not record
    recipe: Json = field(default_factory=dict)

    @property
    def truth(self) -> str | None:
        return str(self.departure.value) if self.departure.kind == "truth" else None

    def stores(self, names: Sequence[str]) -> bool:
        """Whether its replicates have these quantities."""
        return all(name in _places(tuple(self.extras)) for name in names)

    def to_json(self) -> Json:
        return vars(self) | {
            "departure": {self.departure.kind: self.departure.value},
            "estimands": [estimand.to_json() for estimand in self.estimands],
        }

    @classmethod
    def from_json(cls, stored: Json) -> "CellRecord":
        """Reads the records of every format version."""
        fields: Json = {"has_branches": stored["boundary"]} | stored
        fields.pop("truth", None)
        fields["departure"] = Departure(*next(iter(stored["departure"].items())))
        fields["estimands"] = [EstimandRecord.from_json(estimand) for estimand in stored["estimands"]]
        design = stored.get("recipe", {}).get("setting", {}).get("x") or {}
        if "release" not in stored and design.keys() & {"file", "values"}:
            # Format 1 gave one label to several designs.
            fields["design"] = table_label(design)
        return cls(**fields)


class Quantities(Mapping[str, np.ndarray]):
    """A view of one estimand's `extras` by name. Columns named x[0], x[1], ... are the rows of x.

    `Q_hat` is stored as its lower triangle, and read whole.
    """

    def __init__(self, columns: Sequence[str], values: np.ndarray) -> None:
        self._places, self._values = _places(tuple(columns)), values

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._places:
            raise unknown("stored quantity", name, self._places)
        return self._values[self._places[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@lru_cache(maxsize=256)
def _places(columns: tuple[str, ...]) -> dict[str, int | np.ndarray]:
    stems = [column.partition("[")[0] for column in columns]
    rows = {stem: np.flatnonzero(np.array(stems) == stem) for stem in set(stems)}
    if "Q_hat" in rows:
        rows["Q_hat"] = rows["Q_hat"][packed_places(len(rows["Q_hat"]))]
    # Row s is submodel s only if none is left out.
    for stem in list(rows):
        if stem.startswith("submodel_") and columns[rows[stem][-1]] != f"{stem}[{len(rows[stem]) - 1}]":
            del rows[stem]
    return {**rows, **{column: k for k, column in enumerate(columns)}}


def table_label(x: Json) -> str:
    """A design from a file, with its columns; or a list, in full if short and else by a digest."""
    if "file" in x:
        renamed = ", ".join(f"{name}={heading}" for name, heading in x.get("columns", {}).items())
        return f"{x['file']} ({renamed})" if renamed else str(x["file"])
    rows = len(next(iter(x["values"].values())))
    if rows <= _LONGEST_LABEL:
        listed = {name: list(map(float, column)) for name, column in x["values"].items()}
        label = str(Call("values", listed)).removeprefix("values(").removesuffix(")")
        if len(label) <= _LONGEST_LABEL:
            return label
    numbers = np.array(list(x["values"].values()), float) + 0.0
    return f"{rows} given rows #{hashlib.sha256(numbers.tobytes()).hexdigest()[:6]}"
