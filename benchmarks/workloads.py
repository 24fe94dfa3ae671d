"""The cells that speed.py times, each as a study and as a rival's arguments."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rivals import closed_forms, lifetimes, logistic, powers, student, variances
from rivals.rival import Fit, Rival
from scipy import stats

from misspec import sim
from misspec.estimators.specs.calls import Call
from misspec.estimators.status import NO_MAXIMUM
from misspec.scenarios.cells.experiment import Experiment
from misspec.scenarios.cells.setting import Setting


@dataclass(frozen=True)
class Workload:
    make_rival: Callable[..., Rival]  # has the scenario's name
    departure: dict[str, float]
    theta: dict[str, float]
    estimand: str
    arguments: dict[str, Any] = field(default_factory=dict)
    x: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    takes_ends: bool = False  # whether the rival is told γ's declared range

    @property
    def scenario(self) -> str:
        return self.make_rival.__name__

    @property
    def estimands(self) -> list[str]:
        return [str(Call(self.estimand, self.arguments))]

    def study(self, n: int, replicates: int = 1000) -> sim.Study:
        keys = self.departure | self.options | {"theta": self.theta} | ({"x": self.x} if self.x else {})
        return sim.Study(scenario=self.scenario, n=n, replicates=replicates, estimands=self.estimands, **keys)

    def experiment(self, n: int) -> Experiment:
        setting = Setting(self.scenario, n, self.theta, self.x, self.options)
        return Experiment(setting, self.departure, estimands=self.estimands)

    def rival(self, n: int) -> Rival:
        source = self.experiment(n).source
        declared = source.model.gamma[-1].range
        ends = {"ends": (float(declared.at_least), float(declared.at_most))} if self.takes_ends else {}
        return self.make_rival(source.design.rows, *source.parameters, **self.arguments, **ends)

    def disagreement(self, n: int, rival: Rival, fit: Fit, count: int) -> tuple[float, float]:
        """Of misspec's samples that have a maximum, the shares in which the rival's is lower and higher.

        Maxima differ if estimates or z are over 0.01 s.d. apart, or log likelihood ratios over 0.001.
        """
        experiment = self.experiment(n)
        source = experiment.source
        samples = source.draw(source.fitter(), experiment.key, np.arange(count))
        found = experiment.analysis.of(source, source.fitter(), samples, at_truth=True)
        exists = np.all([each.status < NO_MAXIMUM for each in found.fits], axis=0)
        ours = np.array([*found.values[:, 0], found.z])[:, exists]
        theirs = fit(rival.working(samples[exists, 0]))
        rise = (theirs[2] ** 2 - ours[2] ** 2) / 2
        same = (abs(theirs - ours) <= 0.01 * ours.std(axis=1, keepdims=True)).all(axis=0) & (
            abs(rise) <= 1e-3
        )
        higher = ~same & (rise > 1e-3)
        return float((~same & ~higher).mean()), float(higher.mean())

    def draws_gap(self, n: int, rival: Rival, count: int) -> float:
        """The largest rank statistic, in standard errors, between both sides' results on their own draws."""
        rows = self.experiment(n).simulate(0, count)
        theirs = rival.simulate(next(iter(rival.fits.values())), n, count)
        ours = np.array([rows["narrow"][0], rows["wide"][0], rows["z"]])
        tests = stats.mannwhitneyu(ours, theirs, axis=1, nan_policy="omit")
        return float(stats.norm.isf(np.nanmin(tests.pvalue) / 2))


# By the names that an external script knows them by.
SHARED = {
    "weibull": Workload(lifetimes.weibull, {"a": 1}, {}, "median"),
    "logistic": Workload(
        logistic.logistic_quadratic,
        {"gamma": 0.15},
        {"alpha": 0.5, "beta": 1},
        "probability",
        {"x": 1.5},
        {"low": -2, "high": 2},
    ),
}

# No departure, θ or estimand here is a default, but where a scenario has only one estimand.
_LINE = {"alpha": 1.5, "beta": -2, "sigma": 0.7}
_LOGIT = {"alpha": -1.2, "beta": 3}
_A = {"a": 1.3}
_SCENARIOS = [
    Workload(lifetimes.weibull, _A, {"rate": 2.5}, "quantile", {"p": 0.8}),
    Workload(lifetimes.gamma, _A, {"rate": 2.5}, "quantile", {"p": 0.8}),
    Workload(student.student_t, _A, {"xi": 3, "sigma": 0.7}, "quantile", {"p": 0.95}),
    Workload(closed_forms.quadratic, _A, _LINE, "mean", {"x": 0.2}),
    Workload(
        closed_forms.linear_regression,
        _A,
        {"intercept": 2, "x1": -0.6, "sigma": 0.7},
        "mean",
        {"x": [0.5, -1, 0, 1.5]},
        options={"covariates": 4},
    ),
    Workload(variances.heteroscedastic, _A, _LINE, "quantile", {"p": 0.75, "x": 0.2}),
    Workload(variances.quadratic_heteroscedastic, _A, _LINE, "quantile", {"p": 0.75, "x": 0.2}),
    Workload(powers.power_normal, {"a": 0.6}, _LINE, "quantile", {"p": 0.75, "x": 0.2}, takes_ends=True),
    Workload(logistic.logistic_quadratic, {"a": -0.7}, _LOGIT, "probability", {"x": 0.8}),
    Workload(
        logistic.logistic_regression,
        {"a": -0.7},
        {"intercept": 0.3, "x1": -0.6},
        "mean",
        {"x": [0.5, -1, 1.5]},
        options={"covariates": 3},
    ),
    Workload(powers.logistic_power, {"a": 0.6}, _LOGIT, "probability", {"x": 0.8}, takes_ends=True),
    Workload(closed_forms.two_sample, _A, {"xi1": 2, "xi2": 2.8, "sigma": 0.7}, "distance"),
    Workload(closed_forms.normal_mean, _A, {}, "mean"),
]
SCENARIOS = {workload.scenario: workload for workload in _SCENARIOS}
