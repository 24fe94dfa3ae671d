"""The finite-n theory of a setting as a function of a, with no study."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from ...estimators.limit.problem import Limit
from ...estimators.numerics.roots import first_crossing
from ...estimators.rules.catalogue import Context, RuleLike, check_study_rule, resolve_rule, rule
from .experiment import Experiment
from .prediction import predict
from .setting import Setting


def finite_radii(setting: Setting, estimands: Sequence[object]) -> list[dict[str, float]]:
    """For each estimand, the a on each side of 0 at which narrow and wide have equal n·MSE."""
    narrow, wide = rule("narrow"), rule("wide")
    theories = cache(lambda a: predict(Experiment(setting, {"a": a}, estimands=estimands)))

    def difference(k: int, a: float) -> float:
        theory = theories(a)[k]
        if theory is None:
            return math.nan
        gap = theory.n_mse(narrow) / theory.n_mse(wide) - 1
        return 0.0 if abs(gap) < 1e-9 and a == 0 else gap

    def crossing(k: int, sign: int) -> float:
        # Where b = 0 the two tie at γ₀, and there is no radius.
        return round(first_crossing(partial(difference, k), sign), 3) if difference(k, 0.0) else math.nan

    count = len(setting.estimands(estimands))
    return [{"a_negative": crossing(k, -1), "a_positive": crossing(k, 1)} for k in range(count)]


def finite_risks(
    setting: Setting, estimands: Sequence[object], rules: Sequence[RuleLike], places: Sequence[float], z: str
) -> Iterator[dict[str, object]]:
    """A row for each estimand, rule and a at which there is a prediction."""
    cells = [Experiment(setting, {"a": a}, estimands=estimands, z=z) for a in places]
    theories = [predict(cell) for cell in cells]
    for k, focus in enumerate(setting.estimands(estimands)):
        gradient = focus.gradient(setting.source.parameters)
        limits = [Limit(setting.tolerance, gradient, cell.delta, setting.n) for cell in cells]
        for spec in rules:
            check_study_rule(spec)
            made = resolve_rule(spec, Context(setting.n, setting.gamma_names, limits[0].r, z=z))
            for a, limit, theory in zip(places, limits, (each[k] for each in theories), strict=True):
                if theory is not None:
                    n_mse = theory.n_mse(made) if theory.covers(made) else np.nan
                    yield {
                        "scenario": setting.name,
                        "n": setting.n,
                        "estimand": focus.name,
                        "rule": made.name,
                        "a": a,
                        "n_mse_at_truth": n_mse,
                        "limit_n_mse": limit.n_mse(made),
                        "risk_at_truth": np.nan
                        if limit.b_is_zero
                        else (n_mse - limit.tau0**2) / limit.spread,
                        "limit_risk": limit.risk(made),
                    }
