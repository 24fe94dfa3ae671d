"""How often the wide interval of `compare` covers a coefficient, with few clusters and with few rows.

python benchmarks/own_data_coverage.py [SAMPLES]
"""

import sys

import numpy as np
import statsmodels.api as sm

from misspec.estimators import compare

CLUSTERS, CLUSTER_SIZE, FEW_ROWS = 40, 10, 12


def clustered(rng: np.random.Generator, use_t: bool, treated: bool) -> list[object]:
    groups = np.repeat(np.arange(CLUSTERS), CLUSTER_SIZE)
    x, w, noise = rng.normal(size=(3, CLUSTERS))[:, groups] + rng.normal(size=(3, len(groups)))
    if treated:
        x = groups % 2
    columns, y = sm.add_constant(np.column_stack([x, w])), x + 0.2 * w + noise
    options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": use_t}
    return [sm.OLS(y, columns[:, :k]).fit(**options) for k in (2, 3)]


def few_rows(rng: np.random.Generator) -> list[object]:
    x, w, noise = rng.normal(size=(3, FEW_ROWS))
    columns = sm.add_constant(np.column_stack([x, w]))
    return [sm.OLS(x + 0.2 * w + noise, columns[:, :k]).fit() for k in (2, 3)]


def main() -> None:
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    cases = {
        "40 clusters, half treated": lambda rng: clustered(rng, use_t=False, treated=True),
        "40 clusters, normal x": lambda rng: clustered(rng, use_t=False, treated=False),
        "the same with use_t": lambda rng: clustered(rng, use_t=True, treated=False),
        "12 rows": few_rows,
    }
    for name, draw in cases.items():
        rng = np.random.default_rng(1)
        tables = (compare(*draw(rng), lambda p: p[1], rules="wide").estimates for _ in range(samples))
        share = np.mean([table.low[0] < 1 < table.high[0] for table in tables])
        print(f"{name:26} {share:.3f} ± {np.sqrt(share * (1 - share) / samples):.3f}", flush=True)


if __name__ == "__main__":
    main()
