import io

import numpy as np
import pandas as pd
import pytest
from support.limit_experiment import TRUTH, fill, make_grid

from misspec.estimators.errors import MisspecError


def drift(record, arrays):
    """n·MSE is its limit times 1 + 8a/n, but for one bump and one undefined estimate."""
    factor = 1 + 8 * record.a / record.n + 0.2 * ((record.a, record.n) == (0.5, 100))
    for fit in ("narrow", "wide"):
        arrays[fit] = TRUTH + (arrays[fit] - TRUTH) * np.sqrt(factor)
    if (record.a, record.n) == (0, 20):
        arrays["wide"][0, 3] = np.nan


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    records = make_grid((20, 100, 1000), (0.0, 0.25, 0.5, 1.0, 7.0))
    return fill(tmp_path_factory.mktemp("agreement"), records, 1000, ["narrow", "wide"], alter=drift)


def test_the_limit_must_hold_at_that_n_and_all_larger_ones(made):
    np.testing.assert_array_equal(made.agreement().from_n, [100, 100, 1000, 1000, np.nan])
    assert not made.agreement().close_call.any()
    assert made.agreement("narrow", within=0.3).from_n.tolist() == [20, 20, 20, 100, 1000]


def test_an_n_within_monte_carlo_error_is_a_close_call(made):
    row = made.summary("eb", where={"a": 7, "n": 1000}).iloc[0]
    within = (row.n_mse + row.n_mse_se) / row.limit_n_mse - 1
    found = made.agreement("eb", within=within, where={"a": 7}).iloc[0]
    assert (found.from_n, found.close_call) == (1000, True)


def test_the_command_puts_departures_across(made, cli):
    lines = cli("agreement", made.store.path).out.splitlines()
    assert lines[1].split()[2:] == ["a=0", "a=0.25", "a=0.5", "a=1", "a=7"]
    assert lines[3].split()[2:] == ["100", "100", "1000", "1000", ">1000"]
    read = pd.read_csv(io.StringIO(cli("agreement", made.store.path, "--format", "csv").out))
    np.testing.assert_array_equal(read.from_n, made.agreement().from_n)
    with pytest.raises(MisspecError, match="positive share"):
        made.agreement(within=0)
