from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from misspec import sim
from misspec.estimators import MisspecError

N = 90
rng = np.random.default_rng(4)
DATA = pd.DataFrame({"dose": rng.integers(0, 4, N), "site": rng.choice(["east", "none", "west side"], N)})
DATA = DATA.assign(y=1 * (rng.random(N) < expit(DATA.dose - 1.5)), weeks=rng.weibull(1.3, N))
WIDE = smf.logit("y ~ dose + site", DATA).fit(disp=0)
AT_TWO = WIDE.predict(pd.DataFrame({"dose": [2], "site": ["west side"]}))[0]
CENSORED = f"{Path(__file__).parents[2] / 'support' / 'censored_weibull.py'}:censored_weibull"


def logistic(data, site="'west side'", **options):
    asked = {"covariates": ["dose", "site"], "estimands": f"mean(x=[2, {site}])", "rules": "wide"}
    return sim.fit("logistic_regression", data, **asked, **options)


def assert_is_the_wide_fit(table):
    assert [table.estimate[0], table.loglik_wide[0], table.n[0]] == pytest.approx([AT_TWO, WIDE.llf, N])


def test_a_factor_of_words_of_numbers_or_of_categories(tmp_path):
    table = logistic(DATA, write_study=tmp_path / "s.toml")
    assert_is_the_wide_fit(table)
    assert "site is a factor: site_none, site_west_side are against east." in table.attrs["notes"]
    assert sim.Study.read(tmp_path / "s.toml").sweeps[0].doubtful == ["site_none", "site_west_side"]
    numbered = DATA.assign(site=DATA.site.map({"east": 10, "none": 2, "west side": 3}))
    assert_is_the_wide_fit(logistic(numbered, site=3, factors="site"))
    assert_is_the_wide_fit(logistic(numbered.astype({"site": "category"}), site=3))


@pytest.mark.parametrize(
    ("zero", "one", "chosen"),
    [
        (1, 2, None),
        (-1, 1, None),
        ("survived", "died", None),
        ("N", "Y", None),
        ("old", "new", "New"),
        (2, 1, 1),
    ],
)
def test_two_levels_in_any_coding(zero, one, chosen):
    table = logistic(DATA.assign(y=np.where(DATA.y, one, zero)), one=chosen and {"y": chosen})
    assert_is_the_wide_fit(table)
    assert f"y is 1 where y is {one}, and 0 where it is {zero}." in table.attrs["notes"]


def test_grouped_counts_and_frequency_weights():
    grouped = DATA.groupby(["dose", "site"], as_index=False).y.agg(["sum", "size"])
    assert_is_the_wide_fit(logistic(grouped, columns={"y": "sum"}, trials="size"))
    assert_is_the_wide_fit(logistic(DATA.value_counts(["y", "dose", "site"]).reset_index(), weights="count"))


@pytest.mark.parametrize("form", ["array", "list", "series", "titled", "bare", "write.table", "write.csv"])
def test_a_lone_column_needs_no_name(tmp_path, form):
    values = [310, 125, 720, 205]
    texts = {
        "titled": "Lifetimes of 4 pumps\n\nhours run\n" + "".join(f"{v}\n" for v in values),
        "bare": "310\n125\nNA\n720\n205\n",
        "write.table": '"y"\n' + "".join(f'"{k}" {v}\n' for k, v in enumerate(values, 1)),
        "write.csv": '"","x"\n' + "".join(f'"{k}",{v}\n' for k, v in enumerate(values, 1)),
    }
    (tmp_path / "data.txt").write_text(texts.get(form, ""))
    series = pd.Series(values, pd.Index(list("abcd"), name="pump"), name="hours")
    data = {"array": np.array(values), "list": values, "series": series}.get(form, tmp_path / "data.txt")
    assert sim.fit("weibull", data, estimands="mean", rules="narrow").estimate[0] == pytest.approx(340)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"dose": ["1", "2", "many"] * 30}, {}, "row 3: dose = 'many' is not a number"),
        ({"dose": ["0-4", "5-9", "10+"] * 30}, {}, "give --factors dose"),
        ({"y": DATA.dose}, {}, "give --trials"),
        ({"y": DATA.site}, {}, "y has 3 levels"),
        ({"m": 0}, {"trials": "m"}, "more successes than trials"),
        ({}, {"weights": "weeks"}, "frequency weight must be a whole number"),
        ({}, {"one": {"y": "dead"}}, "unknown level of y"),
        ({}, {"site": "north"}, "unknown level of site"),
    ],
)
def test_bad_columns_are_named(changes, options, message):
    with pytest.raises(MisspecError, match=message):
        logistic(DATA.assign(**changes), **options)


def test_a_censoring_indicator_is_not_guessed():
    with pytest.raises(MisspecError, match="say which is the event"):
        sim.fit(CENSORED, {"y": DATA.weeks, "event": np.where(DATA.y, "broke", "held")})
