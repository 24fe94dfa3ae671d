import numpy as np
import pytest
from support import awkward_models as models
from support.own_models import EXAMPLE_NAMES, example

from misspec import scenarios, sim
from misspec.estimators import MisspecError
from misspec.scenarios import Experiment, Setting, Truth
from misspec.scenarios.conformance.screening import screen


@pytest.mark.parametrize(
    ("scenario", "a", "cause"),
    [
        (models.rate_for_scale, 0, "a = 0.*of its draws lie below"),
        (models.shape_upside_down, [0, 2], "a = 2"),
        (models.flat_errors, 1, "of its draws lie below"),
        (models.overdispersed_pairs, 0, "the score for level has variance"),
    ],
)
def test_a_run_refuses_a_sampler_that_contradicts_the_density(tmp_path, scenario, a, cause):
    with pytest.raises(MisspecError, match=f"{cause}.*`truth`"):
        sim.run(sim.Study(scenario=scenario, n=100, a=a), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_as_a_truth_that_sampler_gives_its_own_risk(tmp_path):
    scenario = models.rate_for_scale()
    sound = models.weibull(lambda rate, shape: scenario.sampler / rate**2)
    truth = Truth(scenario.sampler, {"median": 0.693147180560 / 1.2})
    study = sim.Study(scenario=sound, n=100, truth=truth, rules="narrow", replicates=20_000)
    row = sim.run(study, tmp_path).summary().iloc[0]
    # The estimate is log 2 times the mean of 100 exponentials whose mean is 1.2.
    assert abs(row.n_mse - 0.693147**2 * (1.2**2 + 100 * (1.2 - 1 / 1.2) ** 2)) < 4 * row.n_mse_se


@pytest.mark.parametrize("n", [24, 1200])
@pytest.mark.parametrize("scenario", [*scenarios.BUILT_IN, *map(example, EXAMPLE_NAMES)])
def test_sound_scenarios_pass(scenario, n):
    cells = [Experiment(Setting(scenario, n), {"a": a}) for a in (-1, 0, 0.5, 3)]
    assert [screen(cell.source, 10_000) for cell in cells if not cell.skipped].count(None) >= 2


@pytest.mark.parametrize("a", [-5, -4, -3, -2, 0, 10])
def test_so_does_a_sound_model_whose_scores_have_no_variance(a):
    assert screen(Experiment(Setting(models.generalised_pareto, 30), {"a": a}).source, 10_000) is None


@pytest.mark.parametrize(("n", "size"), [(100, 0.6), (40, 0.9), (400, 0.25)])
def test_a_simulation_finds_the_maxima_that_fit_finds(n, size):
    cell = Experiment(Setting(models.wave(size=size), n), {"a": 0})
    stored = cell.simulate(0, 400)
    samples = [[cell.sample(replicate)["y"]] for replicate in range(400)]
    fitted = cell.analysis.of_data(np.array(samples))
    assert stored["wide"][0] == pytest.approx(fitted.values[-1, 0], abs=1e-4)
    assert (abs(stored["wide"][0] - 12) > 10).any()  # so some maxima are far from the first


@pytest.mark.parametrize("claim", ["skip_far_starts", "one_maximum"])
def test_a_false_claim_about_maxima_is_refused(tmp_path, claim):
    scenario = models.wave(**{"skip_far_starts": True, claim: True})
    findings = sim.check(scenario, n=100).set_index("check")
    assert findings.result["shortcuts"] == "failed"
    assert "skip_far_starts" in findings.detail["shortcuts"]
    with pytest.raises(MisspecError, match=f"{claim}.*misses the maximum"):
        sim.run(sim.Study(scenario=scenario, n=100, a=0), tmp_path)
