"""What can be said of a scenario before any study: its limit constants, and whether it is sound."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.display import NotedFrame
from ...estimators.errors import MisspecError
from ...estimators.limit.problem import Limit
from ...estimators.models.estimand import Focus
from ...estimators.rules.catalogue import PAPER_RULES
from ...scenarios.cells.curves import finite_radii, finite_risks
from ...scenarios.cells.setting import Setting
from ...scenarios.conformance.checks import Finding, findings
from .sweep import Sweep
from .values import listed, number, plain

# Both divide evenly among most layouts.
THEORY_N, CHECK_N = 1200, 240
_USUAL_A = np.linspace(-3, 3, 13)


def theory(
    scenario: Any,
    n: int | Sequence[int] | None = None,
    *,
    estimands: Any = (),
    theta: Mapping[str, float] | None = None,
    x: Mapping[str, Any] | None = None,
    direction: Sequence[float] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A scenario's limit constants and tolerance radius.

    Parameters
    ----------
    scenario : str or Scenario
    n : int or list of int, optional
        Given n, the table has the finite-n radius too. The limit constants are by default at n = 1200.
    estimands : list, optional
        By default all that need no argument.
    theta, x, direction, **options
        As the keys of a `Study`.

    Returns
    -------
    DataFrame
        `kappa`, `radius`, `d` and `rho2` at each n, with `b` and `tau0` for each estimand. Narrow beats
        wide while |δ| < `radius`, that is, while |γ − γ₀| < `gamma_radius`. With several departures, these
        are along `direction`. `a_negative` and `a_positive` are the a on each side at which narrow and wide
        are predicted to cross at that n. ``attrs["notes"]`` says how to read it.

    Examples
    --------
    >>> theory("weibull", n=200, estimands="median").kappa.round(4).tolist()
    [0.7797]
    """
    rows, notes = [], []
    for size in listed(THEORY_N if n is None else plain(n)):
        setting = checked_setting(scenario, size, theta, x, options, direction)
        specs = listed(plain(estimands)) or setting.scenario.complete_estimands()
        constants, notes = [_constants(setting, focus) for focus in setting.estimands(specs)], _notes(setting)
        if n is not None:
            constants = [
                row | radii for row, radii in zip(constants, finite_radii(setting, specs), strict=True)
            ]
            notes.insert(2, "At this n they are predicted to cross at a = δ/κ = a_negative and a_positive.")
        rows += constants
    return NotedFrame.of(pd.DataFrame(rows), notes)


def risk_curves(
    scenario: Any,
    n: int | Sequence[int],
    a: Sequence[float] | None = None,
    *,
    rules: Any = PAPER_RULES,
    estimands: Any = (),
    z: str = "lr",
    theta: Mapping[str, float] | None = None,
    x: Mapping[str, Any] | None = None,
    direction: Sequence[float] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The predicted risk of some rules in a scenario at finite n, beside the limit. Nothing is simulated.

    Parameters
    ----------
    scenario : str or Scenario
    n : int or list of int
    a : list of float, optional
        By default −3 to 3 in steps of 0.5. Those at which γ is out of range are left out.
    rules, estimands, z, theta, x, direction, **options
        As the keys of a `Study`.

    Returns
    -------
    DataFrame
        A row for each n, estimand, rule and a, with `n_mse_at_truth`, `limit_n_mse`, `risk_at_truth` and
        `limit_risk`.

    Examples
    --------
    >>> risk_curves("weibull", 200, [-1, 0, 1], rules="wide").risk_at_truth.round(2).tolist()
    [1.27, 1.0, 0.76]
    """
    places = [number(each) for each in listed(plain(_USUAL_A if a is None else a))]
    rows = []
    for size in listed(plain(n)):
        setting = checked_setting(scenario, size, theta, x, options, direction)
        rows += finite_risks(setting, listed(plain(estimands)), listed(plain(rules)), places, z)
    if not rows:
        raise MisspecError(
            "there is no prediction at any of these a: γ is out of range, or the fits are irregular"
        )
    return pd.DataFrame(rows)


def check(
    scenario: Any,
    n: int = CHECK_N,
    *,
    theta: Mapping[str, float] | None = None,
    x: Mapping[str, Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Check that a scenario's density, sampler, estimands and shortcuts say one thing.

    Parameters
    ----------
    scenario : str or Scenario
    n : int
        The size of the samples that are drawn.
    theta, x, **options
        As the keys of a `Study`.

    Returns
    -------
    DataFrame
        A row for each `check`: its `result` (ok, failed or skipped), and a `detail` that names any mistake.
    """
    found = findings(checked_setting(scenario, n, theta, x, options))
    return pd.DataFrame(found, columns=list(Finding._fields))


def checked_setting(
    scenario: Any, n: Any, theta: Any, x: Any, options: Any, direction: Any = None
) -> Setting:
    """The setting that a study with these keys would have, or the study's own complaint about them."""
    keys = plain({"scenario": scenario, "n": [n], "theta": theta or {}, "x": x, "direction": direction})
    sweep = Sweep.from_keys(keys | {"a": 0})
    one, *others = sweep.settings
    if others:
        raise MisspecError("give one value of each setting here; a study takes several")
    return Setting(scenario, sweep.n[0], keys["theta"], one["x"], plain(options), one["direction"])


def _constants(setting: Setting, focus: Focus) -> dict[str, Any]:
    tolerance, gradient = setting.tolerance, focus.gradient(setting.source.parameters)
    kappa, delta = tolerance.kappa(setting.direction), tolerance.delta(1, setting.direction)
    radius = tolerance.radius if tolerance.boundary else kappa
    b = tau0 = math.nan
    if np.isfinite(gradient).all():
        limit = Limit(tolerance, gradient, delta)
        b, tau0 = 0.0 if limit.b_is_zero else float(limit.b @ delta) / kappa, limit.tau0
    return {
        "scenario": setting.name,
        "n": setting.n,
        "estimand": focus.name,
        "kappa": kappa,
        "radius": radius,
        "gamma_radius": radius / math.sqrt(setting.n),
        "d": tolerance.d,
        "rho2": round(tolerance.rho2, 12) + 0.0,
        "b": b,
        "tau0": tau0,
    }


def _notes(setting: Setting) -> list[str]:
    model = setting.model
    point = zip(model.parameters, setting.source.parameters, strict=True)
    design = f"; x is {setting.design.text}" if setting.design.text else ""
    notes = [
        f"At {', '.join(f'{symbol} = {value:g}' for symbol, value in point)}{design}.",
        "Narrow beats wide while |δ| < radius, that is, while |γ − γ₀| < gamma_radius.",
    ]
    if model.boundary:
        notes.append("γ₀ is the end of its range, so the radius is less than κ.")
    if len(model.gamma) > 1:
        along = ", ".join(f"{value:g}" for value in setting.direction or [1] * len(model.gamma))
        notes.append(f"κ, the radii and b are along the direction ({along}); d and ρ² are means over all.")
    if not model.has_quadrature:
        notes.append("The information is simulated, so the figures are good to about three digits.")
    return notes
