"""Whether a cell has replicates enough for the precision that its study asks."""

import math

import numpy as np

from ...scenarios.record import CellRecord
from ..storage.manifest import CellPlan
from .measures import risk_scale
from .problem import limits_of
from .tally import Tally

FEWEST_FOR_PRECISION = 2000
FINENESS = 32  # of the stretches at whose ends it is tested: late tests are at most 3% apart


def largest_error(record: CellRecord, plan: CellPlan, tally: Tally) -> float:
    """The largest standard error of risk (of relative n·MSE, where b = 0), among finite risks.

    One that is withheld counts as infinite.
    """
    errors = []
    for limit, part in zip(limits_of(record), tally.estimands, strict=True):
        squared = part.squared_errors(plan.controls)
        _, spread = risk_scale(limit)
        unit = np.where(squared.means > 0, squared.means, 1) if math.isnan(spread) else spread
        errors.extend(np.nan_to_num(squared.errors / unit, nan=math.inf)[np.isfinite(squared.means)])
    return float(max(errors, default=0.0))


def is_precise(record: CellRecord, plan: CellPlan, tally: Tally) -> bool:
    """Whether a cell may stop at this tally of its first replicates."""
    if plan.precision is None or tally.replicates < FEWEST_FOR_PRECISION:
        return False
    return largest_error(record, plan, tally) <= plan.precision
