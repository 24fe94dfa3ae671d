"""Whether the risk (n·MSE − τ₀²)/b²κ² is worth showing."""

import pandas as pd

# A finite n moves n·MSE by a few percent of τ₀² whatever the rule, and the risk divides that by b²κ².
_LEAST_SPREAD = 0.05  # b²κ² as a share of τ₀²


def b_is_tiny(rows: pd.DataFrame) -> bool:
    """Of rows of a summary, or of predicted risk curves. It includes b = 0."""
    if "spread" in rows:
        spread, floor = rows.spread, rows.tau0**2
    else:
        spread = (rows.n_mse_at_truth - rows.limit_n_mse) / (rows.risk_at_truth - rows.limit_risk)
        spread = spread.where((rows.risk_at_truth - rows.limit_risk).abs() > 1e-6)
        floor = rows.limit_n_mse - spread * rows.limit_risk
    return bool((spread < _LEAST_SPREAD * floor).any())
