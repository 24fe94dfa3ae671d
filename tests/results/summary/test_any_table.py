import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from misspec import results
from misspec.estimators.errors import MisspecError

# What rsimsum publishes for its data set MIsim: (estimate, Monte Carlo s.e.) for CC, then for MI_LOGT.
PUBLISHED = {
    "bias": [[0.0168, 0.0048], [0.0009, 0.0042]],
    "mse": [[0.0231, 0.0011], [0.0174, 0.0009]],
    "model_se": [[0.1471, 0.0005], [0.1349, 0.0006]],
    "coverage": [[0.9430, 0.0073], [0.9490, 0.0070]],
    "power": [[0.9460, 0.0071], [0.9690, 0.0055]],
}


@pytest.fixture
def data():
    generator = np.random.default_rng(1)
    first = 0.5 + generator.normal(0, 0.2, 500)
    estimates = {"first": first, "second": 0.8 * first + generator.normal(0, 0.05, 500)}
    long = pd.DataFrame(estimates).melt(var_name="method", value_name="estimate", ignore_index=False)
    return long.reset_index(names="set").assign(se=generator.uniform(0.1, 0.3, 1000)).sort_values("estimate")


@pytest.mark.skipif("MISIM_CSV" not in os.environ, reason="MIsim is GPL: point MISIM_CSV at a copy")
def test_the_published_rsimsum_figures():
    found = results.measures(
        pd.read_csv(os.environ["MISIM_CSV"]), 0.5, estimate="b", se="se", method="method"
    )
    found = found.set_index("method").loc[["CC", "MI_LOGT"]]
    for name, figures in PUBLISHED.items():
        assert found[[name, f"{name}_se"]].round(4).to_numpy().tolist() == figures
    assert found.empirical_se.round(4).tolist() == [0.1511, 0.1320]


def test_measures_follow_their_definitions_in_any_row_order(data):
    found = results.measures(data, 0.5, method="method", se="se", replicate="set", reference="first")
    first, second = (data[data.method == name].sort_values("set") for name in ("first", "second"))
    errors, reach = second.estimate.to_numpy() - 0.5, stats.norm.ppf(0.975) * second.se
    gain = errors**2 - (first.estimate.to_numpy() - 0.5) ** 2
    expected = {
        "bias": errors.mean(),
        "bias_se": stats.sem(errors),
        "empirical_se": errors.std(ddof=1),
        "mse": np.mean(errors**2),
        "mse_se": stats.sem(errors**2),
        "median_absolute_error": np.median(np.abs(errors)),
        "model_se": np.sqrt(np.mean(second.se**2)),
        "coverage": np.mean(np.abs(errors) <= reach),
        "power": np.mean(second.estimate.abs() >= reach),
        "difference": gain.mean(),
        "difference_se": stats.sem(gain),
    }
    assert found.set_index("method").loc["second", list(expected)].to_dict() == pytest.approx(expected)


def test_groups_have_their_own_true_values_and_a_huge_bias_costs_no_digits(data):
    both = pd.concat([data.assign(case="near", truth=0.5), data.assign(case="far", truth=1e7)])
    found = results.measures(both, "truth", method="method", by="case").set_index(["case", "method"])
    columns = ["empirical_se", "empirical_se_se", "bias_se"]
    np.testing.assert_allclose(found.loc["far", columns], found.loc["near", columns], rtol=1e-6)


def test_a_missing_estimate_is_not_dropped():
    row = results.measures(pd.DataFrame({"estimate": [1, 2, None, 4]}, dtype="Float64"), 0).iloc[0]
    assert np.isnan([row.mse, row.bias]).all()
    assert (row.median_absolute_error, row.note) == (3, "undefined in 25% of replicates")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "Methods"}, "did you mean 'method'"),
        ({"estimate": "method"}, "must hold numbers"),
        ({"method": "method", "reference": "first"}, "pairs them"),
        ({"method": "method", "replicate": "set", "reference": "frist"}, "did you mean 'first'"),
        ({"method": "method", "replicate": "se"}, "some are missing"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(MisspecError, match=message):
        results.measures(data, 0.5, **options)


@pytest.mark.parametrize("gap", [{"se": None}, {"se": np.inf}, {"estimate": np.nan}])
def test_rows_without_an_interval_are_left_out_of_coverage_and_it_says_so(gap):
    rows = [{"estimate": estimate, "se": 0.2} for estimate in (0.9, 1.1, 1.0, 1.2, 0.8)]
    rows[2] |= gap
    found = results.measures(pd.DataFrame(rows), true=1.0, se="se").iloc[0]
    assert (found.coverage, found.power, found.model_se) == (1, 1, pytest.approx(0.2))
    assert "from the 4 of 5 rows" in found.note
