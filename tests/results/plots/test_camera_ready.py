import io
import itertools

import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.backends.backend_pdf import PdfPages
from scipy import stats
from support.limit_experiment import fill, make_grid, make_record

from misspec import results
from misspec.estimators.errors import MisspecError
from misspec.results.tables.risk_curves import shown_measure
from misspec.sim.cli import drawing

SIZES, DEPARTURES = (50, 200), (0.0, 1.0, 2.0)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    records = make_grid(SIZES, DEPARTURES, intervals=0.9, extras=["se_narrow", "se_wide"])
    return fill(tmp_path_factory.mktemp("figures"), records, 3000)


def narrow_n_mse(a):
    return 0.64 + 0.36 * np.square(a)


def test_rules_are_ratios_to_wide_beside_their_limits(made):
    first, _, limits = made.plot("rules").axes
    assert len({bars[0].get_marker() for bars in first.containers}) == 7
    assert (
        len(
            {
                line._unscaled_dash_pattern[1] and tuple(line._unscaled_dash_pattern[1])
                for line in limits.lines
            }
        )
        == 7
    )
    rows = made.summary(where={"n": 50, "rule": "eb"})
    np.testing.assert_allclose(first.containers[3][0].get_ydata().astype(float), rows.ratio)
    a, narrow = limits.lines[0].get_data()
    np.testing.assert_allclose(narrow, narrow_n_mse(a), atol=1e-9)  # wide's n·MSE is 1


def test_a_ratio_brings_in_wide(made):
    figure = made.plot("rules", ["narrow"], measure="ratio", where={"n": 50}, across="a")
    points = figure.axes[0].containers[0][0].get_ydata().astype(float)
    np.testing.assert_allclose(points, made.summary(where={"n": 50, "rule": "narrow"}).ratio)


@pytest.mark.parametrize("axis", ["n", "gamma", "estimand", "rate", "z", "scenario"])
def test_a_measure_goes_against_any_axis(tmp_path, axis):
    changes = {
        "n": [{"n": 50}, {"n": 200}],
        "gamma": [{"a": 1.0}, {"a": 2.0}],
        "estimand": [{"estimands": ("mu", "nu")}],
        "rate": [{"theta": {"rate": 1.0}}, {"theta": {"rate": 3.0}}],
        "z": [{"z": "lr"}, {"z": "known"}],
        "scenario": [{"scenario": "one"}, {"scenario": "two", "theta": {"mean": 0.0}}],
    }
    made = fill(tmp_path, [make_record(**each) for each in changes[axis]], 200, ["eb", "wide"])
    x, y = made.plot("relative_precision", across=axis).axes[0].containers[0][0].get_data()
    assert list(x) == pytest.approx({"n": [50, 200], "gamma": [0.1, 0.2], "rate": [1, 3]}.get(axis, [0, 1]))
    rows = made.summary(measures=["relative_precision"], where={"rule": "eb"})
    assert list(y) == pytest.approx(list(rows.relative_precision))


def test_nested_loops_run_through_a_within_n(made):
    top, below = made.plot("nested_loop", ["narrow", "wide"], measure="n_mse").axes
    np.testing.assert_allclose(top.patches[0].get_data().values, np.tile(narrow_n_mse(DEPARTURES), 2))
    assert [text.get_text() for text in below.texts] == ["n: 50, 200", "a: 0, 1, 2"]


def test_a_zip_opens_at_the_coverage(made):
    figure = made.plot("zip", ["narrow"])
    assert "2,000 of 3,000 replicates" in figure.get_suptitle().replace("\n", " ")
    covering, missing = (np.array(each.get_segments()) for each in figure.axes[0].collections)
    assert ((covering[:, 0, 0] <= 2) & (covering[:, 1, 0] >= 2)).all()
    assert covering[:, 0, 1].max() < missing[:, 0, 1].min()
    coverage = np.diff(stats.norm.cdf([-1.645, 1.645], 0.75))[0]
    assert abs(len(covering) / 2000 - coverage) < 4 * np.sqrt(coverage * (1 - coverage) / 2000)


@pytest.mark.parametrize("kind", ["rules", "gap", "nested_loop"])
def test_nothing_is_clipped_or_overlaps_in_a_column(made, kind):
    names = {"eb": "Empirical Bayes, with a long name", "mu": "_the mean in $"}
    figure = made.plot(kind, names=names)
    assert figure.get_figwidth() == pytest.approx(84 / 25.4)
    figure.savefig(io.BytesIO(), dpi=100)
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends, *figure.texts)]
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.padded(-1).overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_fonts_are_never_type_3_and_settings_are_left_alone():
    before, figure = dict(matplotlib.rcParams), results.plot_hodges()
    for format, truetype in {"pdf": b"/CIDFontType2", "eps": b"/FontType 42"}.items():
        figure.savefig(saved := io.BytesIO(), format=format)
        assert truetype in saved.getvalue()
        assert b"/Type3" not in saved.getvalue()
    with PdfPages(saved := io.BytesIO()) as pages:
        pages.savefig(figure)
    assert saved.getvalue().startswith(b"%PDF")
    assert dict(matplotlib.rcParams) == before


def test_text_is_text_unless_maths_is_asked_for(made):
    options = {"rules": ["wide", "eb"], "where": {"n": 50}, "names": {"eb": r"_$\hat\mu$"}, "title": ""}
    widths = []
    for math in (False, True):
        figure = made.plot("rules", math=math, **options)
        label = figure.legends[0].get_texts()[1]
        assert (label.get_text(), figure.get_suptitle()) == (r"_$\hat\mu$", "")
        widths.append(label.get_window_extent().width)
    assert widths[1] < widths[0] / 3


def test_the_command_takes_a_size_and_names(made, tmp_path):
    options = ["--kind", "bias", "--rule", "pretest(m=1)", "--name", "pretest(m=1)=Test", "--title", "US$ 5"]
    options += ["--width", "4in", "--height", "76.2mm", "--out", str(tmp_path / "one.svg")]
    CliRunner().invoke(drawing.plot, [str(made.store.path), *options], catch_exceptions=False)
    svg = (tmp_path / "one.svg").read_text(encoding="utf-8")
    assert all(part in svg for part in ('width="288pt" height="216pt"', "<!-- Test -->", "<!-- US$ 5 -->"))


@pytest.mark.parametrize(("b", "label"), [(0.6, "risk"), (0.01, "n·MSE"), (0.0, "n·MSE")])
def test_a_tiny_b_has_n_mse_in_place_of_risk(tmp_path, b, label):
    made = fill(tmp_path, [make_record(b=b)], 100, ["eb"])
    assert made.plot("risk").axes[0].get_ylabel() == label
    curves = made.summary().drop(columns="spread")
    curves = curves.assign(n_mse_at_truth=curves.n_mse, risk_at_truth=curves.risk)
    assert (shown_measure(curves) == "risk") == (label == "risk")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("rules", {"width": "84"}, "write it as 84mm"),
        ("rules", {"width": 84}, "from 40mm to 1000mm"),
        ("gap", {"height": "45mm"}, "no room"),
        ("rules", {"title": r"$\nosuch$", "math": True}, "cannot typeset"),
        ("rules", {"title": "US$", "math": True}, "not closed"),
        ("rules", {"names": {"ebb": "Bayes"}}, "'eb'"),
        ("rules", {"across": "z"}, "only one value"),
        ("zip", {"across": "n"}, "zip is neither"),
        ("gap", {"measure": "bias"}, "has its own"),
        ("test_size", {"where": {"a": 1}}, "a = 0"),
        ("nested_loop", {"where": {"a": 1, "n": 50}}, "several cells"),
    ],
)
def test_a_meaningless_request_names_its_cause(made, kind, options, message):
    with pytest.raises(MisspecError, match=message):
        made.plot(kind, **options)
