import numpy as np
import pytest
from support.limit_experiment import TRUTH, fill, make_grid
from support.runs import assert_refused

from misspec import estimators, sim
from misspec.estimators import MisspecError


def inflated(factor):
    def alter(record, arrays):
        for fit in ("narrow", "wide"):
            arrays[fit] = TRUTH + (arrays[fit] - TRUTH) * np.sqrt(factor(record.n))

    return alter


@pytest.mark.parametrize(
    ("sizes", "factor", "verdict"),
    [
        ((200, 1000, 5000), lambda n: np.exp(4 / n**0.5 + 9 / n), "agrees"),
        ((200, 1000, 5000), lambda n: 1.2 * np.exp(1 / n**0.5), "differs"),
        ((10, 20, 40), lambda n: 1 + 60 / n, "undecided"),
        ((5000,), lambda n: 2, "undecided"),
    ],
)
def test_a_known_course_is_extrapolated(tmp_path, sizes, factor, verdict):
    records = make_grid(sizes, [1.0])
    (row,) = fill(tmp_path, records, 2000, ["wide"], alter=inflated(factor)).convergence().itertuples()
    assert row.verdict == verdict
    if verdict != "undecided":
        assert row.extrapolated == pytest.approx(factor(1e30), rel=1e-5)


def test_its_monte_carlo_error_is_honest(tmp_path):
    records = [record for seed in range(60) for record in make_grid((100, 400, 1600), [1.0], seed=seed)]
    rows = fill(tmp_path, records, 1000, ["eb"], controls=False).convergence()
    scores = (rows.extrapolated - rows.limit_n_mse) / rows.extrapolated_se
    assert abs(scores.std() - 1) < 4 / np.sqrt(2 * 60)
    assert "differs" not in set(rows.verdict)


@pytest.fixture(scope="module")
def example_c(tmp_path_factory):
    study = sim.Study(scenario="quadratic", n=[100, 400, 1600], delta=[0, 20], rules=["narrow", "wide", "eb"])
    return sim.run(study.replace(replicates=50_000), tmp_path_factory.mktemp("c"))


def limit_with(kappa):
    return lambda tau0, b, delta, rule: tau0**2 + b**2 * kappa**2 * estimators.risk(rule, delta / kappa)


def test_example_c_agrees_with_the_right_kappa_and_differs_from_the_printed_one(example_c):
    assert set(example_c.convergence().verdict) == {"agrees"}
    assert set(example_c.convergence(limit=limit_with(180**0.5)).verdict) == {"agrees"}
    misprinted = example_c.convergence(limit=limit_with(80**0.5)).set_index("rule").verdict
    # The narrow fit's limit, τ₀² + b²δ², has no κ in it.
    assert (set(misprinted["narrow"]), set(misprinted["wide"])) == ({"agrees"}, {"differs"})
    assert "differs" in set(misprinted["eb"])


def test_the_command_and_the_report_give_the_verdicts(example_c, cli, tmp_path):
    (tmp_path / "mine.py").write_text("def twice(cell):\n    return 2 * cell.limit_n_mse\n")
    folder = example_c.store.path
    assert "6 agree with the simulation, 0 differ" in cli("convergence", folder).out
    assert (
        "2 differ" in cli("convergence", folder, "--rule", "eb", "--limit", f"{tmp_path}/mine.py:twice").out
    )
    assert_refused(cli("convergence", folder, "--limit", "twice"), "names its file")
    page = example_c.report(tmp_path / "report.html", ["wide"]).read_text("utf-8")
    assert page.index("2 agree with the simulation") < page.index("<table")
    with pytest.raises(MisspecError, match="did you mean 'kappa'"):
        example_c.convergence(limit=lambda a, kapa: 1)


def test_a_python_estimator_is_checked_against_a_limit_of_ones_own(tmp_path):
    def median(y):
        return np.median(y)

    keys = {"n": [101, 401, 1601], "a": 0, "rules": "wide", "estimators": median, "replicates": 20_000}
    run = sim.run(sim.Study(scenario="normal_mean", **keys), tmp_path)
    verdicts = [
        run.convergence(limit={"median": lambda cell, v=v: v}).verdict[1] for v in (np.pi / 2, 1, None)
    ]
    assert verdicts == ["agrees", "differs", "undecided"]
