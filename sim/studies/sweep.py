"""One grid of cells and what to do in each: the keys of a study file."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError

from ...estimators.errors import MisspecError, unknown
from ...estimators.rules.catalogue import PAPER_RULES
from ...estimators.z import KINDS, Kind
from ...results.storage.manifest import CellPlan
from ...scenarios.record import DEPARTURES
from .limits import MOST_N, MOST_REPLICATES
from .values import Axis, Listed, Number, Point, Spec, designs, points, vectors, whole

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
    x: Annotated[list[dict[str, Any]], BeforeValidator(designs)] | None = None
    direction: Annotated[list[list[Number]], BeforeValidator(vectors)] | None = None
    share: Annotated[list[Fraction], Axis] | None = None
    options: dict[str, Annotated[list[Any], Axis]] = {}
    doubtful: Any = None
    covariates: Any = None

    seed: Annotated[int, PlainValidator(whole(0, 2**63 - 1))] = 1
    estimands: Annotated[list[Spec], Listed] = []
    z: Annotated[list[Kind], Axis] = ["lr"]
    estimators: Annotated[list[Spec], Listed] = []
    quantities: Annotated[list[Spec], Listed] = []
    intervals: Fraction | None = None
    bootstrap: Annotated[int, PlainValidator(whole(0, 100_000))] = 199

    replicates: Annotated[int, PlainValidator(whole(2, MOST_REPLICATES))] = 10_000
    precision: Positive | None = None
    rules: Annotated[list[Spec], Axis] = list(PAPER_RULES)
    controls: bool = True
    interval_weight: Positive = CellPlan.interval_weight
    level: Fraction = CellPlan.level
    null: Number = CellPlan.null

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Sweep":
        try:
            sweep = cls.model_validate(keys)
        except ValidationError as error:
            raise _one_line(error.errors()[0]) from None
        given = [key for key in DEPARTURES if key in keys]
        if given == ["a", "truth"]:
            return sweep
        if not given:
            raise MisspecError("the departure is missing: give a, delta, gamma or truth, as in a = [0, 1, 2]")
        if len(given) > 1:
            raise MisspecError(
                f"both {given[0]} and {given[1]} are given: keep one, as each sets the departure"
            )
        return sweep

    @property
    def departures(self) -> list[dict[str, Any]]:
        if self.truth and self.a:
            return [{"truth": truth, "a": a} for truth in self.truth for a in self.a]
        return [{key: value} for key in DEPARTURES for value in getattr(self, key) or []]

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Each combination of what makes a `Setting`, but for the scenario and n."""
        single = self.model_dump(include={"doubtful", "covariates"}, exclude_none=True)
        options = [single | each for each in points(self._option_axes)]
        axes = {"x": self.x or [None], "options": options, "direction": self.direction or [None]}
        return points({"theta": points(self.theta), **axes})

    @property
    def cells_per_n(self) -> int:
        optional = [each for each in (self.x, self.direction) if each]
        axes = [self.scenario, self.departures, self.z, *self.theta.values(), *self._option_axes.values()]
        return math.prod(map(len, [*axes, *optional]))

    @property
    def _option_axes(self) -> dict[str, list[Any]]:
        return self.options | ({"share": self.share} if self.share else {})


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
