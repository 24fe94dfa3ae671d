"""A study: its sweeps, from a TOML file or from Python."""

import contextlib
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

import tomli_w

from ... import scenarios
from ...estimators.errors import MisspecError, unknown
from ...scenarios.record import DEPARTURES
from ..units import parse_size
from .budget import DEFAULT_KEEP
from .limits import check_cells
from .sweep import Sweep
from .values import NESTED_TOO_DEEPLY, TOO_MANY_DIGITS, Written, listed, plain

BUILT_IN_FOLDER = Path(scenarios.__file__).parent / "studies"
_KEYS = (*Sweep.model_fields, "keep", "sweep")


Numbers = float | Iterable[float] | Mapping[str, float]


class Keys(TypedDict, total=False):
    """A study's keys, for editors. `Sweep` checks their values."""

    scenario: object
    n: Numbers
    a: Numbers
    delta: Numbers | Iterable[Iterable[float]]
    gamma: Numbers | Iterable[Iterable[float]]
    truth: object
    theta: Mapping[str, Numbers]
    x: Mapping[str, object] | Iterable[Mapping[str, object]]
    direction: Iterable[float] | Iterable[Iterable[float]]
    share: Numbers
    options: Mapping[str, object]
    doubtful: str | Iterable[str]
    covariates: int | Iterable[str]
    seed: int
    estimands: object
    z: str | Iterable[str]
    estimators: object
    quantities: object
    intervals: float
    bootstrap: int
    replicates: int
    precision: float
    rules: object
    controls: bool
    interval_weight: float
    level: float
    null: float
    keep: str | float
    sweep: "Iterable[Keys]"


class Study:
    """A grid of cells, and what to do in each. Its keywords are the keys of a study file.

    An *axis* is a value, a list, or ``{"from": 0, "to": 3, "step": 0.5}``. Wherever a file has a name,
    Python may have the object.

    Parameters
    ----------
    scenario : axis
        A built-in name, ``"file.py:name"``, or a `Scenario`.
    n : axis
        The sample size.
    a, delta, gamma, truth : axis
        The departure, by exactly one of: a = δ/κ, δ = √n(γ − γ₀), a fixed γ, or a `Truth` outside the model.
        A truth that takes `a` goes with that axis.
    direction : list of float, or a list of those
        With several departures, the direction along which a is measured.
    theta : dict of axes
        True values, in place of the scenario's defaults.
    x : dict, or a list of those
        The design. Its ``correlation`` is an axis.
    options : dict of axes
        The scenario's own arguments.
    share, covariates, doubtful
        Options of ``two_sample`` and of the regressions.
    estimands : list
        By default the scenario's first.
    rules : list
        By default the paper's seven.
    estimators : list
        Python functions of the sample.
    quantities : list of Quantity
        What else to store of each replicate.
    z : axis
        The test statistic: "lr" (the default), "wald_narrow", "known", "score" or "hausman".
    seed : int, default 1
    replicates : int, default 10,000
        In each cell. With `precision`, the most.
    precision : float
        The standard error of the risk at which a cell stops.
    controls : bool, default True
        Whether summaries use control variates.
    intervals : float
        The level of the confidence intervals to study.
    bootstrap : int, default 199
        Resamples for the bootstrap interval.
    interval_weight : float, default 0.1
        The weight of length in an interval's risk.
    level : float, default 0.05
        That of the test of the narrow model.
    null : float, default 0
        The value against which `power` is measured.
    keep : str, default "10GB"
        The disk for the whole study's rows, or "all". Of later replicates it stores only sums.
    sweep : list of dict
        Several grids, for which the other keys are defaults.
    base : path
        The folder from which files are named.
    name : str
        The study's name, and so its default folder's.

    Examples
    --------
    >>> Study(scenario="weibull", n=[50, 200], a=[0, 1, 2]).replace(n=500)
    Study(scenario='weibull', a=[0, 1, 2], n=500)
    """

    def __init__(
        self, *, base: str | os.PathLike[str] = ".", name: str | None = None, **keys: Unpack[Keys]
    ) -> None:
        self.base = Path(base).absolute()
        self.keys = _known(plain(keys), _KEYS)
        self._text: str | None = None
        defaults = dict(self.keys)
        try:
            self.keep = parse_size(defaults.pop("keep", DEFAULT_KEEP))
        except MisspecError as error:
            raise MisspecError(f"keep: {error}") from None
        tables = listed(defaults.pop("sweep", None) or {})
        self.sweeps: list[Sweep] = []
        for index, table in enumerate(tables):
            with naming_sweep(index, len(tables)):
                self.sweeps.append(Sweep.from_keys(_overridden(defaults, _known(table, Sweep.model_fields))))
        check_cells(sum(sweep.cells_per_n * len(sweep.n) for sweep in self.sweeps))
        self.name = name or _folder_name(self.sweeps[0].scenario[0])

    @classmethod
    def read(cls, source: str | os.PathLike[str]) -> "Study":
        """Read a study.

        Parameters
        ----------
        source : path or str
            A TOML file, or the name of a built-in study.

        Returns
        -------
        Study
        """
        path = Path(source)
        if not path.is_file():
            path = built_in_studies().get(str(source), path)
        try:
            text = path.read_text(encoding="utf-8-sig")
            study = cls(base=path.parent, name=path.stem, **_known(_parsed(text), _KEYS))
        except FileNotFoundError:
            beside = [str(file) for file in path.parent.glob("*.toml")]
            raise unknown("study", str(source), [*beside, *built_in_studies()]) from None
        except OSError as error:
            raise MisspecError(f"cannot read {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise MisspecError(f"{path} is not UTF-8 text: save it again with that encoding") from None
        except MisspecError as error:
            raise MisspecError(f"{path}: {error}") from None
        study._text = text
        return study

    def replace(self, **keys: Unpack[Keys]) -> "Study":
        """A copy with these keys set in every sweep."""
        changed = _overridden(self.keys, keys)
        if "sweep" in self.keys and "sweep" not in keys:
            tables = [_known(table, Sweep.model_fields) for table in listed(self.keys["sweep"])]
            changed["sweep"] = [_without(table, keys) for table in tables]
        return Study(base=self.base, name=self.name, **changed)

    def to_toml(self) -> str:
        """The study file. A Python object appears as its name in angle brackets."""
        return self._text or tomli_w.dumps(written(self.keys))

    def __repr__(self) -> str:
        return f"Study({', '.join(f'{key}={value!r}' for key, value in written(self.keys).items())})"


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN_FOLDER.glob("*.toml"))}


def label(spec: Any) -> str:
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return f"<{getattr(spec, 'name', None) or getattr(spec, '__name__', type(spec).__name__)}>"


def written(value: Any) -> Any:
    """`value` with its Python objects replaced by their labels."""
    if isinstance(value, Mapping):
        return {key: written(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [written(item) for item in value]
    return value if isinstance(value, int | float) else label(value)


@contextlib.contextmanager
def naming_sweep(index: int, count: int) -> Iterator[None]:
    """Say which sweep a fault is in, where there are several."""
    try:
        yield
    except MisspecError as error:
        if count == 1:
            raise
        raise MisspecError(f"sweep {index + 1}: {error}") from error.__cause__


def _folder_name(scenario: Any) -> str:
    """The scenario's bare name, without its file or arguments."""
    return re.split(r"\W+", label(scenario).strip("<>").rpartition(".py:")[2].strip())[0] or "study"


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=Written)
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        lines = text.split("\n")
        quoted = f": {lines[int(place[1]) - 1][:100]!r}" if place else ""
        advice = "; write a path with / in place of \\" if "\\\\" in quoted else ""
        raise MisspecError(f"not valid TOML: {error}{quoted}{advice}") from None
    except RecursionError:
        raise MisspecError(NESTED_TOO_DEEPLY) from None
    except ValueError:
        raise MisspecError(TOO_MANY_DIGITS) from None


def _known(table: Any, valid: Collection[str]) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise MisspecError(f"a sweep is a table of keys under a line [[sweep]], not {table!r}")
    keys: dict[str, Any] = {}
    for key, value in table.items():
        folded = str(key).strip().lower()
        if folded == "keep" and folded not in valid:
            raise MisspecError("keep is for the whole study: put it above the first [[sweep]]")
        if folded not in valid:
            raise unknown("key", key, valid)
        if folded in keys:
            raise MisspecError(f"the key {folded!r} is given twice")
        keys[folded] = value
    return {key: value for key, value in keys.items() if value is not None}


def _without(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """`table` without `keys`. One kind of departure displaces every other, unless it is a truth's a."""
    gone = {*keys, *DEPARTURES} if any(key in DEPARTURES for key in keys) else {*keys}
    if (
        "a" in table
        and "truth" in table
        and not gone.isdisjoint(DEPARTURES)
        and not {"delta", "gamma"} & {*keys}
    ):
        gone = {*keys}
    return {key: value for key, value in table.items() if key not in gone}


def _overridden(defaults: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    return _without(defaults, keys) | dict(keys)
