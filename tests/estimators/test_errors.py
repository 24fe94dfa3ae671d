"""Which names "did you mean" offers."""

import random

import pytest

from misspec.estimators.errors import unknown
from misspec.scenarios.catalogue import BUILT_IN

RULES = ["narrow", "wide", "eb", "aic", "bic", "efron_morris", "smoothed_aic"]
KEYS = ["n", "a", "gamma", "rules", "replicates", "controls", "estimands", "estimators"]


@pytest.mark.parametrize(
    ("typed", "valid", "meant"),
    [
        ("wdie", RULES, "wide"),
        (" EB", RULES, "eb"),
        ("Efron-Morris", RULES, "efron_morris"),
        ("morris", RULES, "efron_morris"),
        ("smooth", RULES, "smoothed_aic"),
        ("nn", KEYS, "n"),
        ("reps", KEYS, "replicates"),
        ("estimand", KEYS, "estimands"),
        ("pgn", ["pdf", "png", "svg"], "png"),
        ("quickstart.toml", ["hansen", "quickstart"], "quickstart"),
    ],
)
def test_a_near_name_is_offered(typed, valid, meant):
    assert f"did you mean {meant!r}?" in str(unknown("name", typed, valid))


@pytest.mark.parametrize(
    ("typed", "valid"),
    [
        ("ridge", RULES),
        ("lasso", RULES),
        ("", RULES),
        ("(", RULES),
        (7, RULES),
        ("sigma", KEYS),
        ("cores", KEYS),
        ("b", KEYS),
        ("jpg", ["pdf", "png", "svg"]),
        ("studies/2024/power.toml", ["studies/2024/bias.toml"]),
    ],
)
def test_a_far_name_gets_only_the_list(typed, valid):
    assert str(unknown("name", typed, valid)) == f"unknown name {typed!r} (valid: {', '.join(valid)})"


def test_one_slip_in_any_scenarios_name_leads_back_to_it():
    rng = random.Random(1)
    for name in BUILT_IN:
        k = rng.randrange(len(name) - 1)
        head, first, second, tail = name[:k], name[k], name[k + 1], name[k + 2 :]
        for middle in (second, second + first, first * 2 + second, "j" + second):
            assert f"did you mean {name!r}" in str(unknown("scenario", head + middle + tail, BUILT_IN))


def test_names_that_differ_only_in_case_are_all_listed():
    assert str(unknown("column", "w", ["x", "X"])).endswith("(valid: x, X)")
