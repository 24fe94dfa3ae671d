import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.runs import assert_refused, study

from misspec import sim
from misspec.estimators import MisspecError
from misspec.estimators.specs.calls import Call, parse_call
from misspec.sim.execution.shards import Shard
from misspec.sim.studies.plan import Plan
from misspec.sim.studies.study import built_in_studies
from misspec.sim.units import parse_duration

CLEAN = 'scenario = "weibull"\nn = [20, 50]\na = [0, 0.5]\nreplicates = 100000\n'


def read(tmp_path, text):
    path = tmp_path / "study.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return sim.Study.read(path)


def ids(study):
    return [cell.id for cell in Plan.of(study).cells]


def test_only_scenario_n_and_departure_are_required():
    (sweep,) = sim.Study(scenario="weibull", n=50, a=1).sweeps
    assert (sweep.n, sweep.a, sweep.seed, sweep.replicates, sweep.z) == ([50], [1], 1, 10_000, ["lr"])
    assert len(sweep.rules) == 7


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "# Größe\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("scenario", "Scenario").replace("n = ", "N = "),
        CLEAN.replace("100000", "1e5"),
        CLEAN.replace("100000", '"100000"'),
        CLEAN.replace("[20, 50]", "[20.0, 5e1]"),
        CLEAN.replace("[0, 0.5]", "{ from = 0, to = 0.5, step = 0.5 }"),
        CLEAN.replace('"weibull"', '[" weibull "]'),
        "[sweep]\n" + CLEAN,
        "[[sweep]]\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_is_the_clean_study(tmp_path, text):
    assert read(tmp_path, text).sweeps == read(tmp_path, CLEAN).sweeps


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "replicats = 5", ["'replicats'", "did you mean 'replicates'"]),
        (CLEAN + 'base = "/"', ["unknown key 'base'"]),
        (CLEAN.replace("weibull", "weibul"), ["'weibul'", "did you mean 'weibull'"]),
        (CLEAN + 'rules = ["ebb"]', ["'ebb'", "did you mean 'eb'"]),
        (CLEAN + 'estimands = "medain"', ["did you mean 'median'"]),
        (CLEAN + "theta = { rat = 2 }", ["did you mean 'rate'"]),
        (CLEAN + 'z = "wald"', ["did you mean 'wald_narrow'"]),
        (CLEAN + "delta = 1", ["both a and delta"]),
        (CLEAN + 'rules = "gone.py:shrink"', ["gone.py"]),
        (CLEAN + "intervals = 90", ["intervals", "less than 1"]),
        (CLEAN + "[[sweep]]\n[[sweep]]\nn = 2.5", ["sweep 2", "2.5 is not a whole number"]),
        (CLEAN.replace("[20, 50]", "[20, 1]"), ["n = 1"]),
        (CLEAN.replace("[20, 50]", "[]"), ["n: the list is empty"]),
        (CLEAN.replace("[20, 50]", "true"), ["n: True"]),
        (CLEAN.replace("0.5", "nan"), ["a: nan"]),
        (CLEAN.replace("0.5", '"0,5"'), ["a: '0,5'"]),
        (CLEAN.replace("100000", "100.000"), ["100.000 is ambiguous"]),
        (CLEAN.replace("100000", "100,000"), ["not valid TOML", "line 4", "replicates = 100,000"]),
        (CLEAN.replace("n = ", "n =\xa0"), ["line 2", "n =\\xa0"]),
        (CLEAN.replace("a = [0, 0.5]\n", ""), ["departure is missing"]),
        (CLEAN.replace("[0, 0.5]", "{ from = 1, to = 0, step = 1 }"), ["never gets from 1 to 0"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        ("", ["'scenario' is missing"]),
        (CLEAN.replace("[0, 0.5]", "{ from = 0, to = 1, step = 1e-9 }"), ["1,000,000,001 cells", "100,000"]),
        (CLEAN.replace("[0, 0.5]", "{ from = 1, to = 60000, step = 1 }"), ["120,000 cells"]),
        (CLEAN.replace("50]", "1e8]"), ["100,000,000 is over the limit of 10,000,000"]),
        (
            'keep = "all"\n' + CLEAN.replace("100000", "1e10").replace("[0, 0.5]", str(list(range(5000)))),
            ["PB of disk", "free"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_nothing_is_written(cli, tmp_path, text, words):
    path = tmp_path / "study.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    assert_refused(cli("run", path, "--out", tmp_path / "out"), *words)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["quikstart"], "did you mean 'quickstart'"),
        (["weibul", "--n", "20", "--a", "0"], "did you mean 'weibull'"),
        (["weibull"], "--n"),
        (["weibull", "--n", "20,x", "--a", "0"], "'x'"),
        (["missing.toml"], "missing.toml"),
        (["."], "cannot read"),
        (["quickstart", "--jobs", "0"], "jobs"),
        (["quickstart", "--shard", "0/3"], "from 1"),
        (["quickstart", "--max-time", "soon"], "8h"),
        (["quickstart", "--replicates", "0"], "replicates"),
    ],
)
def test_bad_arguments_get_one_line_and_nothing_is_written(cli, tmp_path, monkeypatch, arguments, word):
    monkeypatch.chdir(tmp_path)
    assert_refused(cli("run", *arguments), word)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scenario", ["mine", "mine(share=0.3)", "../a (2)/file.py:mine(k=1)"])
def test_the_default_folder_is_named_after_the_scenario(scenario):
    assert study(scenario=scenario).name == "mine"


@pytest.mark.parametrize("value", ["age", "class", "None", "it's 5 kg", -0.25, 1e-9, 3, ["in", 2]])
def test_a_call_is_read_back_as_it_was_written(value):
    call = Call("coefficient", {"name": value}, "my files/mine.py")
    assert parse_call(str(call)) == call


def test_sweeps_inherit_keys_and_may_change_the_kind_of_departure():
    both = study(seed=7, sweep=[{"n": 30}, {"gamma": 1.5, "seed": 8}])
    first, second = both.sweeps
    assert (first.n, first.a, first.seed) == ([30], [0, 1], 7)
    assert (second.n, second.a, second.gamma, second.seed) == ([20], None, [1.5], 8)
    assert [(s.seed, s.departures) for s in both.replace(seed=9, delta=2).sweeps] == [(9, [{"delta": 2}])] * 2


def test_a_study_survives_being_written_and_read(tmp_path):
    original = study(theta={"rate": np.array([1, 2])}, sweep=[{"n": range(20, 50, 10)}, {"a": (3, 4)}])
    assert read(tmp_path, original.to_toml()).sweeps == original.sweeps


def test_equal_grids_have_equal_cells_however_they_are_spelled():
    stepped = ids(study(a={"from": -0.3, "to": 0.3, "step": 0.1}))
    assert len(stepped) == 7
    assert ids(study(a=[-0.3, -0.2, -0.1, -0.0, 0.1, 0.2, 0.1 + 0.2, 0.3])) == stepped


def test_a_list_in_theta_adds_an_axis():
    assert ids(study(theta={"rate": [2, 3]})) == ids(study(theta={"rate": 2})) + ids(study(theta={"rate": 3}))


def test_a_cell_in_two_sweeps_is_made_once_for_both():
    sweeps = [{"rules": ["eb", "pretest(m=1.0)"]}, {"rules": ["pretest(m=1)", "aic"], "replicates": 5000}]
    (cell,) = Plan.of(study(a=1, sweep=sweeps)).cells
    assert (cell.plan.rules, cell.plan.replicates) == (("eb", "pretest(m=1)", "aic"), 5000)
    with pytest.raises(MisspecError, match="another value of controls"):
        Plan.of(study(sweep=[{"controls": True}, {"controls": False}]))


@pytest.mark.parametrize("name", built_in_studies())
def test_built_in_studies_can_be_planned(name):
    assert Plan.of(sim.Study.read(name)).cells


@settings(derandomize=True, max_examples=50)
@given(
    first=st.integers(-500, 500),
    step=st.integers(1, 300),
    count=st.integers(1, 40),
    sign=st.sampled_from([1, -1]),
)
def test_a_range_has_both_ends_and_no_rounding_error(first, step, count, sign):
    expected = [(first + sign * step * i) / 100 for i in range(count)]
    assert (
        study(a={"from": expected[0], "to": expected[-1], "step": sign * step / 100}).sweeps[0].a == expected
    )


@settings(derandomize=True, max_examples=50)
@given(total=st.integers(1, 12), place=st.integers(0, 50), stretches=st.integers(0, 30))
def test_shards_share_out_every_stretch_once(total, place, stretches):
    shards = [Shard(number, total) for number in range(1, total + 1)]
    shares = [[turn for turn in range(stretches) if shard.takes(place, turn)] for shard in shards]
    assert sorted(turn for share in shares for turn in share) == list(range(stretches))
    assert max(map(len, shares)) == -(-stretches // total)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("8h", 28_800),
        ("1h30m", 5400),
        ("90", 90),
        (2.5, 2.5),
        ("45 min", 2700),
        ("08:00:10", 28_810),
        ("1d", 86_400),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
