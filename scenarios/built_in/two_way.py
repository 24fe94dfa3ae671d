"""Other example (iii): an additive two-way layout that may have interactions. Effects sum to 0."""

import numpy as np

from ...estimators.errors import MisspecError
from ...estimators.functions import log_normal
from ...estimators.models.discrete import by_level
from ...estimators.models.model import MAX_PARAMETERS, Model
from ...estimators.models.symbols import Expr, column, covariate, normal, parameter
from ..scenario import Scenario
from .shapes import least_squares, whole_number

y = column("y")
mu = parameter("mu", 0)
sigma = parameter("sigma", 1, above=0)


def contrasts(level: Expr, levels: int) -> list[Expr]:
    """For each level but the last: 1 at that level, and −1 at the last."""
    return [by_level(level, [*(int(j == k) for j in range(levels - 1)), -1]) for k in range(levels - 1)]


def two_way(rows: int = 2, columns: int = 3) -> Scenario:
    """The design goes through the cells in turn, so their sizes differ by 1 at most."""
    cells = whole_number("rows", rows, 2, MAX_PARAMETERS) * whole_number(
        "columns", columns, 2, MAX_PARAMETERS
    )
    if cells >= MAX_PARAMETERS:
        raise MisspecError(f"a layout may have at most {MAX_PARAMETERS - 1} cells, not {cells}")
    alpha = [parameter(f"alpha{i}", 1) for i in range(rows - 1)]
    beta = [parameter(f"beta{j}", 1) for j in range(columns - 1)]
    gamma = [parameter(f"gamma{i}_{j}", 0) for i in range(rows - 1) for j in range(columns - 1)]

    def expected(row: Expr, col: Expr) -> Expr:
        down, across = contrasts(row, rows), contrasts(col, columns)
        terms = [*down, *across, *(u * v for u in down for v in across)]
        return mu + sum(effect * term for effect, term in zip([*alpha, *beta, *gamma], terms, strict=True))

    def cell_mean(row: int = 0, col: int = 0) -> Expr:
        return expected(whole_number("row", row, 0, rows - 1), whole_number("col", col, 0, columns - 1))

    def row_difference(col: int = 0) -> Expr:
        return cell_mean(0, col) - cell_mean(1, col)

    def layout(n: int) -> np.ndarray:
        row, col = np.divmod(np.arange(n) % cells, columns)
        return np.column_stack([col, row])

    regression = expected(
        covariate("row", "categorical", levels=rows), covariate("col", "categorical", levels=columns)
    )
    search = least_squares(y, regression, sigma)
    return Scenario(
        Model(
            log_normal(y, regression, sigma**2),
            [mu, *alpha, *beta, sigma],
            gamma,
            search,
            search,
            one_maximum=True,
        ),
        sampler=regression + sigma * normal(),
        estimands=[cell_mean, row_difference],
        description="(iii): an additive two-way layout against interactions",
        design=layout,
    )


SCENARIOS = {"two_way": two_way}
