import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from misspec import scenarios, sim
from misspec.estimators import MisspecError, compare
from misspec.estimators.comparison.regression_study import MOST_COVARIATES
from misspec.scenarios.built_in.regressions import MAX_COVARIATES

N = 90
rng = np.random.default_rng(5)
DATA = pd.DataFrame({"age": rng.uniform(20, 60, N), "kind": rng.choice(["p", "q"], N)})
ETA = (DATA.age - 40) / 20
DATA = DATA.assign(
    real=ETA + rng.normal(size=N),
    hits=rng.binomial(3, expit(ETA)),
    events=rng.poisson(np.exp(ETA)),
    span=rng.uniform(1, 2, N),
).eval("misses = 3 - hits")
NO_POISSON = pytest.mark.skipif("poisson_regression" not in scenarios.BUILT_IN, reason="no such scenario")
FITS = {
    "linear": lambda terms: smf.ols(f"real ~ {terms}", DATA).fit(),
    "logistic": lambda terms: smf.glm(f"hits + misses ~ {terms}", DATA, family=sm.families.Binomial()).fit(),
    "poisson": lambda terms: smf.poisson(f"events ~ {terms}", DATA, exposure=DATA.span).fit(disp=0),
}


def at_fifty(p):
    return expit(np.array([1, 1, 50, 50]) @ p[:4]) - np.exp(p["age"])


def true_values(path):
    """The focus at each a of a study."""
    (sweep,) = sim.Study.read(path).sweeps
    theta = {name: value for name, (value,) in sweep.theta.items()}
    setting = scenarios.Setting(
        sweep.scenario[0], sweep.n[0], theta, sweep.x, sweep.options, sweep.direction, path.parent
    )
    cells = {a: scenarios.Experiment(setting, {"a": a}, estimands=sweep.estimands) for a in sweep.a}
    return {a: float(cell.estimands[0].value(cell.source.parameters)) for a, cell in cells.items()}


@pytest.mark.parametrize("kind", ["linear", "logistic", pytest.param("poisson", marks=NO_POISSON)])
def test_the_study_runs_from_the_narrow_fit_through_the_wide(tmp_path, kind):
    narrow, wide, path = FITS[kind]("0 + kind"), FITS[kind]("kind * age"), tmp_path / "studies" / "own.toml"
    found = compare(narrow, wide, at_fifty, rules=["narrow", "wide"], write_study=path)
    truths = true_values(path)
    fitted = min(truths, key=lambda a: abs(a - found.a_hat))
    assert fitted == pytest.approx(found.a_hat, rel=1e-4)
    assert truths[0] == pytest.approx(found.estimates.estimate[0])
    if kind == "linear":
        assert truths[fitted] == pytest.approx(found.estimates.estimate[1], rel=1e-4)
    path.write_text("replicates = 32\nbootstrap = 0\n" + path.read_text(encoding="utf-8"), encoding="utf-8")
    summary = sim.run(sim.Study.read(path), tmp_path / "run", jobs=1).summary()
    assert set(summary["n"]) == {3 * N if kind == "logistic" else N}
    assert len(summary) == 2 * len(truths)


def test_a_focus_that_gives_no_formula_is_taken_at_its_tangent(tmp_path):
    narrow, wide = FITS["linear"]("0 + kind"), FITS["linear"]("kind * age")
    compare(narrow, wide, lambda p: math.exp(p["age"]), rules="wide", write_study=tmp_path / "s.toml")
    assert max(true_values(tmp_path / "s.toml").values()) == pytest.approx(1 + wide.params["age"], rel=1e-5)
    assert "tangent" in (tmp_path / "s_focus.py").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda terms: smf.ols(f"real ~ 0 + {terms}", DATA).fit(), "intercept"),
        (lambda terms: smf.ols(f"real ~ {terms}", DATA).fit(cov_type="HC1"), "cov_type HC1"),
        (lambda terms: smf.wls(f"real ~ {terms}", DATA, weights=DATA.span).fit(), "weights"),
        (lambda terms: smf.probit(f"I(1 * (hits > 1)) ~ {terms}", DATA).fit(disp=0), "Probit link"),
    ],
)
def test_what_no_scenario_can_draw_is_refused(tmp_path, fit, message):
    with pytest.raises(MisspecError, match=message):
        compare(
            fit("age"), fit("age + span"), lambda p: p["age"], rules="wide", write_study=tmp_path / "s.toml"
        )
    assert list(tmp_path.iterdir()) == []


def test_the_limit_on_covariates_is_the_scenarios():
    assert MOST_COVARIATES == MAX_COVARIATES
