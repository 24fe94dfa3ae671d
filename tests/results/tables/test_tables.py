import io
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.limit_experiment import fill, make_grid, make_record

from misspec import results
from misspec.estimators.errors import MisspecError
from misspec.results.summary.footnotes import condensed
from misspec.results.tables.numbers import with_error
from misspec.sim.cli import reading

AWKWARD = r"=<script>x</script> | *a* _b_ [c](d) `e` $\input{f}$ 50% & #1 ~^ é γ̂ 中 &amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("tables"), make_grid((50, 1000), (-1.5, 0.0, 2.0)), 10_000)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    def edge(_, arrays):
        arrays["status"][:30] = 1
        arrays["extras"][0, 0] = arrays["wide"][0]

    extras = [f"estimator[{AWKWARD}]", f"raised[{AWKWARD}]"]
    names = {"scenario": AWKWARD, "estimands": (AWKWARD,), "estimators": [AWKWARD], "extras": extras}
    records = [make_record(a=-3.0, skipped=AWKWARD, **names), make_record(**names)]
    return fill(tmp_path_factory.mktemp("awkward"), records, 1000, ["narrow", "qhat"], alter=edge)


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (1.23456, 0.0123, ("1.235", "(0.012)")),
        (1.23456, 0.034, ("1.23", "(0.03)")),
        (-0.0004, 0.03, ("0.00", "(0.03)")),
        (1234.5, 56, ("1230", "(60)")),
        (1.23456e16, 3e13, ("1.235e16", "(0.003e16)")),
        (1, 1e-9, ("1.00000", "(<0.00001)")),
        (1, 0, ("1.000", "(0)")),
        (36.789, np.nan, ("36.8", "")),
        (np.inf, np.nan, ("inf", "")),
    ],
)
def test_digits_come_from_the_standard_error(value, error, expected):
    assert with_error(value, error) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(-1e30, 1e30), st.floats(0, 1e30))
def test_rounding_costs_little_beside_the_standard_error(value, error):
    text, _ = with_error(value, error)
    assert abs(float(text) - value) <= 0.26 * error + 5.1e-4 * abs(value) + 1e-300


@pytest.mark.parametrize("width", [60, 80, 100, 120, 200])
def test_seven_rules_fit_any_terminal_with_every_number_right(made, width):
    text = made.table(width=width, where={"n": 1000})
    assert max(map(len, text.splitlines())) <= width
    limits = [
        float(word) for line in re.findall(r"^ +limit (.*)", text, re.MULTILINE) for word in line.split()
    ]
    expected = made.summary(where={"n": 1000}).limit_n_mse
    np.testing.assert_allclose(sorted(limits), sorted(expected), atol=0.0051)
    assert bool(re.search(r"\d \(0?\.\d+\)", text)) == (width >= 120)
    assert "z = known; control variates on" in " ".join(text.split())


def test_the_best_rule_is_marked_in_every_format(made):
    options = {"where": {"n": 50, "a": 0}, "rules": ["wide", "narrow"]}
    assert re.search(r"0\.6400 \(exact\)\*", made.table(**options))
    assert "**0.640" in made.table("markdown", **options)
    assert r"\mathbf{0.640" in made.table("latex", **options)


def test_csv_has_every_column_at_full_precision(made):
    read = pd.read_csv(io.StringIO(made.table("csv")), converters={"n_mse": float})
    assert list(read.columns) == list(made.summary().columns)
    assert read.n_mse.tolist() == made.summary().n_mse.tolist()


def test_measure_columns_and_where_reshape_the_table(made):
    text = made.table(measure="risk", columns="n", where={"rule": "pretest", "a": "0.0"})
    assert text.splitlines()[1].split() == ["rule", "a", "n=50", "n=1000"]
    assert re.search(r"limit +0\.80\d? +0\.80", text)
    listing = made.table(columns="n,rule,bias", where={"a": 2, "rule": "narrow"})
    assert re.search(r"50 +narrow +0\.1\d+ \(0\.001\d\)", listing)
    assert "n·MSE over that of wide" in made.table(measure="ratio", rules=["eb"])
    assert "n·MSE minus that of aic" in made.table(measure="difference", reference="aic")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "nmse"}, "did you mean 'n_mse'"),
        ({"where": {"n": 51}}, "no row has n = 51; there is 50, 1000"),
        ({"where": {"n": "many"}}, "n is a number"),
        ({"where": {"rules": "eb"}}, "did you mean 'rule'"),
        ({"columns": "n,biass"}, "did you mean 'bias'"),
        ({"format": "tex"}, "unknown format"),
    ],
)
def test_bad_options_are_named(made, options, message):
    with pytest.raises(MisspecError, match=message):
        made.table(**options)


def test_hats_and_wide_characters_keep_columns_in_line():
    lines = results.render(pd.DataFrame({"name": ["q̂", "中", "abcde"], "b": [1, 2, 3]})).splitlines()
    assert lines[2:] == ["q̂      1", "中     2", "abcde  3"]


def test_many_like_notes_share_a_footnote():
    notes = [f"undefined in {share}% of replicates" for share in (9, 0.5, 12, 3, 4)]
    assert set(condensed([*notes, "b = 0"]).values()) == {"undefined in 0.5 to 12% of replicates", "b = 0"}


def test_only_a_notes_first_number_becomes_a_range():
    notes = [f"gamma = -{gamma} must be at least {low}" for gamma in (2, 3, 4, 5) for low in (0, 1)]
    assert set(condensed(notes).values()) == {f"gamma = -5 to -2 must be at least {low}" for low in (0, 1)}


def test_each_table_has_its_own_footnotes_and_only_those_on_its_measure(tmp_path):
    def spoil(record, arrays):
        arrays["status"][: 100 if record.scenario == "first" else 500] = 1
        arrays["wide"][0, 7] = 1000

    made = fill(tmp_path, [make_record(scenario=name) for name in ("first", "second")], 1000, alter=spoil)
    for format in ("text", "markdown", "html", "latex"):
        first, second = made.table(format).split("second")
        assert re.findall(r"range in (\d+)", first) == ["10"]
        assert re.findall(r"range in (\d+)", second) == ["50"]
        assert "heavy tail" in first
    assert "heavy tail" not in made.table(measure="median_absolute_error")


def test_users_names_stay_text_in_markdown_html_and_csv(awkward):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(awkward.table("markdown"))
    for page in (Page(markdown), Page(awkward.table("html"))):
        assert not page.tags & {"script", "em", "a", "code"}
        assert page.text.count(AWKWARD) == 4
    read = pd.read_csv(io.StringIO(awkward.table("csv")))
    assert set(read.scenario) == {f"'{AWKWARD}"}
    assert read.a.min() == -3
    assert "\x1b" not in results.render(pd.DataFrame({"name\x1b[2J": ["two\nlines\x1b[0m"]}))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone(made, awkward, tmp_path):
    odd = pd.DataFrame({"[x]": ["*", "[", "".join(map(chr, range(32, 1000)))], "y": [1e-9, np.inf, -2e20]})
    tables = [made.table("latex", "risk"), made.table("latex", "n_mse_at_truth"), awkward.table("latex")]
    body = "".join([*tables, results.render(odd, "latex")])
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "tables.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert "ended at an edge" in tables[2]


@pytest.mark.filterwarnings("ignore:Glyph .* missing from font")
def test_the_report_is_self_contained_and_keeps_names_as_text(awkward):
    page = Page(awkward.report().read_text(encoding="utf-8"))
    assert not page.tags & {"script", "link"}
    assert sum(link.startswith("data:image/svg+xml") for link in page.links) == 6
    assert all(link.startswith(("data:", "#")) for link in page.links)
    for expected in (AWKWARD, 'scenario = "limit"', np.__version__):
        assert expected in page.text


def test_a_partial_csv_says_so_on_stderr_alone(tmp_path):
    record = make_record()
    store = fill(tmp_path, [record], 4000).store
    store.chunk_path(record.cell, store.row_files(record.cell)[0]).unlink()
    options = [str(tmp_path), "--format", "csv"]
    done = CliRunner().invoke(
        reading.table, [*options, "--rule", "eb,eps_bayes(eps=0.1, sigma=3)", "--where", "n=100"]
    )
    assert pd.read_csv(io.StringIO(done.stdout)).rule.tolist() == ["eb", "eps_bayes(eps=0.1, sigma=3)"]
    assert "partial" in done.stderr
    done = CliRunner().invoke(reading.radius, options)
    assert {"radius", "radius_se", "limit_radius"} <= set(pd.read_csv(io.StringIO(done.stdout)).columns)
    assert "partial" in done.stderr
