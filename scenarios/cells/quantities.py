"""What a replicate stores beyond its two estimates and z. Each quantity is one entry here."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...estimators.errors import MisspecError, check_known
from ...estimators.likelihood.fitter import Key
from .analysis import Analysis, Estimates
from .bootstrap import bootstrap_reaches
from .geometry import Geometry


@dataclass(frozen=True)
class FittedBatch:
    """Some samples and their fits. Samples run along the last axis, but down the rows of `columns`."""

    analysis: Analysis
    estimates: Estimates
    draw: Callable[[], dict[str, np.ndarray]]
    replicates: np.ndarray  # their numbers
    key_for: Callable[[str], Key]  # what seeds the draws that are made for some purpose
    level: float
    resamples: int

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """The data columns and covariates, by name."""
        return self.draw()

    @property
    def gamma_hat(self) -> np.ndarray:
        return self.estimates.fits[-1].parameters[len(self.analysis.setting.theta) :]


@dataclass(frozen=True)
class Quantity:
    """Numbers that a study stores for each replicate, for rules, intervals and measures to read.

    Parameters
    ----------
    names : str or tuple of str
        What they are called in ``fits[name]``.
    values : callable
        From a batch, with its `columns` and `estimates`, to an array for each name, whose last axis runs
        over the samples. It may have an axis for the estimands before that. With one name, give one array.
    indices : callable, optional
        From the analysis to the labels of each name's several values, which `values` then gives in turn.

    Examples
    --------
    >>> largest = Quantity("largest", lambda batch: batch.columns["y"].max(axis=1))
    """

    names: str | Sequence[str]
    values: Callable[[FittedBatch], Iterable[ArrayLike]]
    indices: Callable[[Analysis], Iterable[object]] | None = None

    @property
    def stems(self) -> Sequence[str]:
        """Its names, as a sequence."""
        return [self.names] if isinstance(self.names, str) else self.names

    def columns(self, analysis: Analysis) -> list[str]:
        """The entries of a chunk's `extras` that it fills."""
        if self.indices is None:
            return list(self.stems)
        return [f"{stem}[{index}]" for stem in self.stems for index in self.indices(analysis)]

    def of(self, batch: FittedBatch) -> np.ndarray:
        """Its values by estimand, column and sample."""
        shape = len(batch.analysis.estimands), len(batch.replicates)
        try:
            values = self.values(batch)
            listed = [values] if isinstance(self.names, str) and not self.indices else values
            if not (isinstance(listed, np.ndarray) and listed.shape[1:] == shape):
                listed = [np.broadcast_to(np.asarray(row, float), shape) for row in listed]
            return (
                np.asarray(listed, float)
                .swapaxes(0, 1)
                .reshape(shape[0], len(self.columns(batch.analysis)), shape[1])
            )
        except MisspecError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise MisspecError(
                f"the quantity {self.stems[0]} gave no value for each sample ({cause})"
            ) from error


def _bootstrap(batch: FittedBatch) -> np.ndarray:
    key = batch.key_for("bootstrap")
    return bootstrap_reaches(
        batch.analysis, batch.estimates, batch.level, batch.resamples, key, batch.replicates
    )


def _nonparametric(batch: FittedBatch) -> list[np.ndarray]:
    y = next(iter(batch.columns.values()))
    estimators = (focus.estimand.nonparametric for focus in batch.analysis.estimands)
    return [each.statistic(y) if each else np.full(len(y), np.nan) for each in estimators]


def _submodels(batch: FittedBatch) -> np.ndarray:
    values = batch.estimates.values
    return np.concatenate([values, np.broadcast_to(batch.estimates.fits.loglik[:, None], values.shape)])


def _midpoints(batch: FittedBatch) -> np.ndarray:
    """1 where the narrow estimate is one, plus 2 where the wide one is."""
    return batch.estimates.midpoints[0] + 2 * batch.estimates.midpoints[-1]


def _geometry(batch: FittedBatch) -> Geometry:
    assert batch.estimates.geometry
    return batch.estimates.geometry


def _delta_hat(batch: FittedBatch) -> np.ndarray:
    setting = batch.analysis.setting
    return math.sqrt(setting.n) * (batch.gamma_hat - [[float(g.value)] for g in setting.model.gamma])


def _departures(analysis: Analysis) -> list[str]:
    return analysis.setting.gamma_names


def _pairs(analysis: Analysis) -> list[str]:
    return [f"{i},{j}" for i in range(len(_departures(analysis))) for j in range(i + 1)]


# Their order is part of each cell's id, so new ones go at the end. Python estimators come before GAMMA_HAT.
QUANTITIES = (
    Quantity(("se_narrow", "se_wide"), lambda batch: batch.estimates.standard_errors),
    Quantity("bootstrap_reach", _bootstrap),
    Quantity("nonparametric", _nonparametric),
    Quantity(("submodel_estimate", "submodel_loglik"), _submodels, lambda analysis: analysis.freed),
    Quantity("midpoints", _midpoints),
    Quantity("submodel_se", lambda batch: batch.estimates.submodel_errors, lambda analysis: analysis.freed),
    Quantity("r_hat", lambda batch: _geometry(batch).r),
    Quantity("hausman", lambda batch: _geometry(batch).hausman),
    Quantity("delta_hat", _delta_hat, _departures),
    Quantity("b_hat", lambda batch: _geometry(batch).b.swapaxes(0, 1), _departures),
    Quantity("Q_hat", lambda batch: _geometry(batch).variance, _pairs),
)
GAMMA_HAT = Quantity("gamma_hat", lambda batch: batch.gamma_hat, _departures)


def providing(needs: Collection[str], own: Sequence[Quantity] = ()) -> list[Quantity]:
    """The built-in quantities that `needs` call for, in their order. The rest must be among `own`."""
    needs = {name.partition("[")[0] for name in needs}
    check_known("quantity", needs, [name for each in (*QUANTITIES, GAMMA_HAT, *own) for name in each.stems])
    return [quantity for quantity in QUANTITIES if any(name in needs for name in quantity.stems)]
