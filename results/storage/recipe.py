"""The arguments that make one cell. Its record keeps them, so that the folder alone can remake it."""

import hashlib
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from ...estimators.errors import MisspecError
from ...scenarios.record import CellRecord
from . import files
from .store import Store

if TYPE_CHECKING:
    from ...scenarios.cells.experiment import Experiment

_OBJECT = "python object"


class Recipe(NamedTuple):
    setting: dict[str, Any]
    departure: dict[str, Any]
    options: dict[str, Any]

    def experiment(self, base: Path) -> "Experiment":
        from ...scenarios.cells.experiment import Experiment
        from ...scenarios.cells.setting import Setting

        return Experiment(Setting(**self.setting, base=base), self.departure, **self.options)


class RecipeWriter:
    """Turns recipes into JSON. Objects from a script or notebook are pickled among the folder's inputs."""

    def __init__(self, store: Store, inputs: str) -> None:
        self._store = store
        self._inputs = inputs
        self._pickled: dict[int, str | None] = {}

    def __call__(self, recipe: Recipe) -> dict[str, Any]:
        return self._encoded(recipe._asdict()) | {"inputs": self._inputs}

    def _encoded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._encoded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._encoded(item) for item in value]
        if value is None or isinstance(value, str | int | float):
            return value
        if id(value) not in self._pickled:
            self._pickled[id(value)] = self._pickle(value)
        return {_OBJECT: self._pickled[id(value)]}

    def _pickle(self, value: Any) -> str | None:
        try:
            content = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError):
            return None  # Threads can run it all the same.
        name = f"{hashlib.sha256(content).hexdigest()[:12]}.pickle"
        files.write_atomically(self._store.input_path("objects", name), content, durable=True)
        return name


def remake(store: Store, record: CellRecord, *, samples_only: bool = False) -> "Experiment":
    """A stored cell, from the folder's own copies of what made it. Its id may differ, as between releases."""
    if not record.recipe:
        raise MisspecError(f"cell {record.cell} does not say how it was made")
    stored = _decoded(store, record.recipe)
    base = store.input_path(stored.pop("inputs"))
    options = stored["options"]
    if "needs" not in options:
        # Format 1 had a flag for each.
        flags = {"nonparametric": options.pop("nonparametric"), "submodel_estimate": options.pop("submodels")}
        options["needs"] = [name for name, wanted in flags.items() if wanted]
    if samples_only:
        options |= {"estimators": [], "intervals": None, "quantities": [], "needs": []}
        return Recipe(**stored).experiment(base)
    experiment = Recipe(**stored).experiment(base)
    if experiment.extras != record.extras or len(experiment.estimands) != len(record.estimands):
        raise MisspecError(f"cell {record.cell} would now store other quantities")
    return experiment


def _decoded(store: Store, value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(store, item) for item in value]
    if not isinstance(value, dict):
        return value
    if _OBJECT not in value:
        return {key: _decoded(store, item) for key, item in value.items()}
    if value[_OBJECT] is None:
        raise MisspecError("the cell used a Python object that could not be pickled, so it cannot be remade")
    path = store.input_path("objects", value[_OBJECT])
    try:
        return pickle.loads(path.read_bytes())
    except Exception as error:
        raise MisspecError(f"cannot load the Python object in {path}: {error}") from error
