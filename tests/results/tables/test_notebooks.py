import pickle

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from support.limit_experiment import fill, make_grid

from misspec import estimators, scenarios, sim

HOSTILE = "<script>x</script> $5 & $6"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("notebook"), make_grid((50, 1000), (-1.5, 0.0, 2.0)), 1000)


@pytest.fixture(scope="module", params=["radius", "agreement", "convergence", "fit", "combine"])
def frame(request, made):
    if request.param == "fit":
        return sim.fit("weibull", {"y": [420, 135, 610, 275, 860, 190]})
    if request.param == "combine":
        return estimators.combine(narrow=1, wide=2, covariance=[[0.75, 0.75], [0.75, 1]]).estimates
    return getattr(made, request.param)()


def shown(thing):
    page = BeautifulSoup(thing._repr_html_(), "html.parser")
    assert page.table
    assert not page.script
    assert "mathjax_ignore" in page.div["class"]
    return page.text


def assert_shows_its_notes(frame, notes):
    assert notes
    for note in notes:
        assert note in shown(frame)
        assert "".join(note.split()) in "".join(repr(frame).split())


def test_a_frame_shows_its_notes_however_long_or_changed(frame):
    notes = frame.attrs["notes"]
    assert_shows_its_notes(frame, notes)
    with pd.option_context("display.max_rows", 2):
        assert_shows_its_notes(frame, notes)
    changed = pickle.loads(pickle.dumps(frame))
    assert repr(changed) == repr(frame)
    changed["mine"] = HOSTILE
    del changed["estimand"]
    assert_shows_its_notes(changed, notes)
    assert HOSTILE in shown(changed)


def test_it_is_still_a_dataframe(frame, tmp_path):
    assert isinstance(frame, pd.DataFrame)
    assert type(frame.head(2)) is pd.DataFrame
    assert frame.head(2).attrs["notes"] == frame.attrs["notes"]
    frame.to_parquet(tmp_path / "f.parquet")
    assert pd.read_parquet(tmp_path / "f.parquet").shape == frame.shape


def test_a_table_is_a_string_that_shows_as_html(made):
    table = made.table(caption=HOSTILE)
    assert isinstance(table, str)
    assert pickle.loads(pickle.dumps(table)) == table
    assert HOSTILE in shown(table)
    assert "replicates a cell" in shown(table)
    assert made.table("latex")._repr_html_() is None


def test_results_show_their_table_or_if_large_an_outline(made, monkeypatch):
    assert "replicates a cell" in shown(made)
    monkeypatch.setattr("misspec.results.results._MOST_CELLS_SHOWN", 5)
    assert "Choose some cells" in shown(made)


def test_a_comparison_shows_its_notes():
    report = estimators.combine(narrow=1, wide=2, covariance=[[0.75, 0.7], [0.7, 1]])
    assert_shows_its_notes(report, report.notes)


def test_a_scenario_shows_its_model():
    y, shift = estimators.column("y"), estimators.parameter("shift", 0, at_least=0)
    model = estimators.Model(-((y - shift) ** 2) / 2, theta=[], gamma=[shift])
    text = shown(scenarios.Scenario(model, shift + estimators.normal(), {"mean": shift}, description=HOSTILE))
    for expected in (HOSTILE, str(model.log_density), "≥ 0", "Estimands: mean."):
        assert expected in text
