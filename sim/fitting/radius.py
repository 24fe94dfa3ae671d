"""The information, and so the tolerance radius, of a narrow model that has been fitted to data."""

import contextlib
from dataclasses import replace

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.likelihood.fitter import AT_TRUTH, Fit, Fitter, Probe, unpacked
from ...estimators.limit.tolerance import Tolerance
from ...estimators.status import NO_MAXIMUM
from ...scenarios.cells.source import Source

# From here on, integrating at each row of the design costs more than the fits.
_MANY_ROWS = 100_000


_ROWS_TO_DRAW = 20_000


def formula_fitter(source: Source) -> Fitter | None:
    """For a long design, a fitter with the expected information as a formula, if the model has one."""
    if source.n >= _MANY_ROWS and source.model.covariates:
        with contextlib.suppress(MisspecError):
            return replace(source, with_information=True).fitter()
    return None


def fitted_tolerance(
    source: Source, formula: Fitter | None, sample: np.ndarray, narrow: Fit, wide: Fit
) -> tuple[Tolerance | None, list[str]]:
    """The tolerance, if there is one, with remarks on where it comes from."""
    model = source.model

    def tolerance(information: np.ndarray) -> Tolerance:
        return Tolerance(information, len(model.gamma), model.boundary)

    def probed(fitter: Fitter, freed: list[int], probe: Probe) -> np.ndarray:
        sums = fitter.fit(sample, freed, [probe])[1][probe]
        return unpacked(sums[1 + len(model.parameters) :, 0]) / source.n

    if narrow.status[0] >= NO_MAXIMUM:
        _refuse_collinear(source)
        return None, []
    if len(model.columns) == 1 and _can_be_drawn(source.at(narrow.parameters[:, 0])):
        point = narrow.parameters[:, 0]
        if formula:
            expected = probed(formula, [0], Probe("at_null", 0))
        else:
            source.at(point).check_support()
            moments = source.at(point).population().moments(point)
            expected = np.where(moments.diverges, np.inf, moments.information)
        if not np.isfinite(expected).all():
            return None, ["The information at the narrow fit is not finite."]
        try:
            return tolerance(expected), []
        except MisspecError as error:
            _refuse_collinear(source)
            raise MisspecError(f"the wide model cannot be fitted to these data: {error}") from None
    # The scenario's sampler knows nothing of how these data were censored or cut off, so the data must tell.
    for name, each in (("narrow", narrow), ("wide", wide)):
        with contextlib.suppress(MisspecError):
            observed = probed(source.at(each.parameters[:, 0]).fitter(), [], AT_TRUTH)
            return tolerance(observed), [f"κ comes from the observed information at the {name} fit."]
    return None, ["The observed information is singular."]


def _can_be_drawn(source: Source) -> bool:
    """Whether draws stay in the support. A normal law fitted to positive data may reach well below 0."""
    if source.n > _ROWS_TO_DRAW:
        rows = source.design.rows[:: source.n // _ROWS_TO_DRAW]
        source = replace(source, design=replace(source.design, held=rows), n=len(rows))
    try:
        source.check_draws()
    except MisspecError:
        return False
    return True


def _refuse_collinear(source: Source) -> None:
    """Name a covariate that adds nothing to the others, as the cause of a fit's trouble."""
    covariates = source.model.covariates
    effects = [k for k, covariate in enumerate(covariates) if covariate.default is None]
    rows = source.design.rows[:, effects]
    spreads = np.ptp(rows, axis=0)
    for k, covariate in enumerate(covariates[j] for j in effects):
        if not spreads[k]:
            raise MisspecError(f"{covariate} is {rows[0, k]:g} in every row, so its effect cannot be fitted")
        if np.linalg.matrix_rank((rows - rows[0])[:, : k + 1] / spreads[: k + 1], rtol=1e-7) <= k:
            raise MisspecError(f"{covariate} is a linear function of the other covariates: leave one out")
