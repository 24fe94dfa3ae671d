import itertools
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats
from support.limit_experiment import fill, make_grid, make_record

from misspec.estimators.errors import MisspecError
from misspec.sim.cli import drawing


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def edge(_, arrays):
        arrays["status"][::4] = 1

    records = make_grid(departures=(-2.0, 0.0, 1.0, 2.0), intervals=0.9, extras=["se_narrow", "se_wide"])
    return fill(tmp_path_factory.mktemp("plots"), records, 5000, ["narrow", "eb"], alter=edge)


def line(axes, label):
    return next(each for each in axes.lines if each.get_label() == label).get_data()


def test_risks_are_drawn_with_their_bars_over_the_limit(made):
    narrow, eb = made.plot("risk").axes
    a, limit = line(narrow, "limit")
    np.testing.assert_allclose(limit, a**2, atol=1e-12)
    rows = made.summary(where={"rule": "eb", "n": 200})
    points, _, (bars,) = eb.containers[1]
    np.testing.assert_allclose(points.get_ydata().astype(float), rows.risk)
    np.testing.assert_allclose(
        [np.ptp(bar[:, 1]) for bar in bars.get_segments()], 3.92 * rows.risk_se, rtol=1e-4
    )
    assert len({container[0].get_marker() for container in eb.containers}) == 2


def test_histograms_lie_under_their_limit_laws(made):
    for kind, law in {"errors": stats.norm(0.6, 0.8), "z": stats.norm(1)}.items():
        axes = made.plot(kind).axes[0]
        x, density = line(axes, "limit")
        np.testing.assert_allclose(density, law.pdf(x), atol=1e-3)
        heights, edges, _ = axes.patches[0].get_data()
        expected = np.diff(law.cdf(edges))
        assert (np.abs(heights * np.diff(edges) - expected) < 4 * np.sqrt(expected / 5000) + 1 / 5000).all()


def test_statuses_are_stacked_to_the_whole(made):
    heights = {bars.get_label(): bars[0].get_height() for bars in made.plot("status").axes[0].containers}
    assert heights == {"ok": 75, "edge": 25, "no_maximum": 0, "failed": 0}


def test_coverage_is_drawn_over_its_limit(made):
    a, limit = line(made.plot("coverage").axes[0], "limit")
    reach, bias = stats.norm.ppf(0.95), 0.6 * a / 0.8
    np.testing.assert_allclose(limit, stats.norm.cdf(reach - bias) - stats.norm.cdf(-reach - bias), atol=1e-9)


def test_labels_of_n_do_not_overlap(tmp_path):
    sizes = (20, 50, 100, 200, 1000, 2000, 10_000, 20_000)
    figure = fill(tmp_path, make_grid(sizes, [1.0]), 10, ["narrow", "wide", "eb", "aic"]).plot("gap")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels() if label.get_text()]
    assert len(boxes) >= 3
    assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))


def test_the_command_writes_every_kind_and_every_format(made, tmp_path):
    folder = str(made.store.path)
    listed = CliRunner().invoke(drawing.plot, [folder, "--format", "svg"], catch_exceptions=False).stdout
    kinds = [Path(line).name.partition("-")[0] for line in listed.splitlines()]
    assert kinds == ["rules", "risk", "gap", "radius", "errors", "z", "coverage", "status"]
    for suffix, start in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        CliRunner().invoke(
            drawing.plot, [folder, "--kind", "radius", "--out", str(tmp_path / f"one.{suffix}")]
        )
        assert (tmp_path / f"one.{suffix}").read_bytes().startswith(start)


def test_figures_that_cannot_be_drawn_say_what_they_need(tmp_path):
    made = fill(tmp_path, [make_record(estimands=("mu", "nu"))], 100, ["eb"])
    for kind, message in {
        "coverage": "intervals",
        "radius": "brackets",
        "risk": "several",
        "rsk": "'risk'",
    }.items():
        with pytest.raises(MisspecError, match=message):
            made.plot(kind)
    assert list(made.figures("risk", "status")) == ["risk-limit-mu", "status-limit", "risk-limit-nu"]
