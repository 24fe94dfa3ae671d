"""One grid of cells and what to do in each: the keys of a study file."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError

from ...estimators.errors import MisspecError, unknown
from ...estimators.rules.catalogue import PAPER_RULES
from ...estimators.z import KINDS, Kind
from ...results.storage.manifest import CellPlan
from ...scenarios.record import DEPARTURES
from .limits import MOST_N, MOST_REPLICATES
from .values import Axis, Listed, Number, Point, Spec, whole

Fraction = Annotated[Number, Field(gt=0, lt=1)]
Positive = Annotated[Number, Field(gt=0)]


class Sweep(BaseModel):
    """Every key of a study, with its default. docs/studies.md says what each means."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scenario: Annotated[list[Spec], Axis]
    n: Annotated[list[Annotated[int, PlainValidator(whole(1, MOST_N))]], Axis]
    a: Annotated[list[Number], Axis] | None = None
    delta: Annotated[list[Point], Axis] | None = None
    gamma: Annotated[list[Point], Axis] | None = None
    truth: Annotated[list[Spec], Axis] | None = None
    theta: dict[str, Annotated[list[Number], Axis]] = {}
    x: dict[str, Any] | None = None
    direction: Annotated[list[Number], Listed] | None = None
    share: Fraction | None = None
    doubtful: Any = None
    covariates: Any = None

    seed: Annotated[int, PlainValidator(whole(0, 2**63 - 1))] = 1
    estimands: Annotated[list[Spec], Listed] = []
    z: Kind = "lr"
    estimators: Annotated[list[Spec], Listed] = []
    quantities: Annotated[list[Spec], Listed] = []
    intervals: Fraction | None = None
    bootstrap: Annotated[int, PlainValidator(whole(0, 100_000))] = 199

    replicates: Annotated[int, PlainValidator(whole(2, MOST_REPLICATES))] = 10_000
    precision: Positive | None = None
    rules: Annotated[list[Spec], Axis] = list(PAPER_RULES)
    controls: bool = True
    interval_weight: Positive = CellPlan.interval_weight

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Sweep":
        try:
            sweep = cls.model_validate(keys)
        except ValidationError as error:
            raise _one_line(error.errors()[0]) from None
        given = [key for key in DEPARTURES if key in keys]
        if not given:
            raise MisspecError("the departure is missing: give a, delta, gamma or truth, as in a = [0, 1, 2]")
        if len(given) > 1:
            raise MisspecError(
                f"both {given[0]} and {given[1]} are given: keep one, as each sets the departure"
            )
        return sweep

    @property
    def departures(self) -> list[dict[str, Any]]:
        return [{key: value} for key in DEPARTURES for value in getattr(self, key) or []]

    @property
    def options(self) -> dict[str, Any]:
        """The keys that only some scenarios take."""
        return self.model_dump(include={"share", "doubtful", "covariates"}, exclude_none=True)

    @property
    def cells_per_n(self) -> int:
        return math.prod(map(len, [self.scenario, self.departures, *self.theta.values()]))


def _one_line(fault: Any) -> MisspecError:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    match fault["type"]:
        case "missing":
            return MisspecError(f"the key {key!r} is missing")
        case "value_error":
            return MisspecError(f"{key}: {fault['ctx']['error']}")
        case "literal_error":
            return unknown(key, fault["input"], KINDS)
        case "bool_parsing" | "bool_type":
            return MisspecError(f"{key}: write true or false, not {fault['input']!r}")
        case "dict_type":
            return MisspecError(
                f"{key}: expected a table, as in {key} = {{ name = 1 }}, not {fault['input']!r}"
            )
    return MisspecError(f"{key}: {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}")
