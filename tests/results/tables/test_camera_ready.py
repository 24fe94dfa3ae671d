import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.limit_experiment import fill, make_grid, make_record

from misspec import results, sim
from misspec.estimators.errors import MisspecError
from misspec.results.summary.selection import parse_names
from misspec.results.tables.numbers import with_error
from misspec.sim.cli.main import misspec

ONE_CELL = {"n": 50, "a": 2}
RAGGED = pd.DataFrame({"row": list("pqrs"), "x": [-0.5, 1234.25, 7.125, -31.75]})
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("ready"), make_grid((50, 200, 1000), (-1.5, 0.0, 1.0, 2.0)), 1000)


def command(*arguments):
    return CliRunner().invoke(misspec, list(map(str, arguments)), catch_exceptions=False).stdout


def compiled(body, folder, options=""):
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}"
    source = rf"{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "t.tex").write_text(source, encoding="utf-8")
    line = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert re.findall(r"(?:Overfull|Float too large).*", done.stdout) == []
    words = subprocess.run(["pdftotext", "-bbox", "t.pdf", "-"], cwd=folder, capture_output=True, check=True)
    return BeautifulSoup(words.stdout, "html.parser").find_all("word")


def random_frame(rng):
    def text(longest):
        letters = list("abcdefghilmnorstuwMW_(=)%γé0123" + " " * rng.integers(0, 8))
        return "".join(rng.choice(letters, rng.integers(1, longest)))

    rows, columns = rng.integers(1, 70), {}
    for index in range(rng.integers(1, 12)):
        name, kind = f"{text(25)}{index}", rng.integers(4)
        if kind == 0:
            longest = rng.choice([6, 25, 90])
            columns[name] = [text(longest) for _ in range(rows)]
        else:
            columns[name] = rng.normal(size=rows) * 10.0 ** rng.integers(-7, 9)
        if kind == 1:
            columns[f"{name}_se"] = abs(columns[name]) * rng.random(rows) / 10
    return pd.DataFrame(columns), [text(300) for _ in range(rng.integers(0, 6))], f"T {text(200)}"


@needs_latex
@pytest.mark.parametrize("options", ["twocolumn", "11pt", "12pt,a4paper,twocolumn"])
def test_floats_of_any_shape_fit_the_page(made, tmp_path, options):
    rng = np.random.default_rng(len(options))
    floats = [made.table("latex", measure, caption="All", label=measure) for measure in ("n_mse", "bias")]
    floats += [made.convergence().table("latex", caption="Limits"), made.radius().table("latex", caption="R")]
    for frame, notes, caption in (random_frame(rng) for _ in range(5)):
        floats.append(results.render(frame, "latex", notes, caption=caption))
    words = [word.text for word in compiled("\\clearpage\n".join(floats), tmp_path, options)]
    assert "(continued)" in words
    assert (tmp_path / "t.aux").read_text(errors="replace").count(r"\contentsline {table}") == len(floats)


def test_splitting_a_table_loses_and_repeats_no_number():
    numbers = np.arange(1000, 1000 + 90 * 30).reshape(90, 30)
    source = results.render(pd.DataFrame(numbers).reset_index(), "latex", caption="Many")
    assert sorted(map(int, re.findall(r"\$(\d{4})\$", source))) == numbers.ravel().tolist()


def test_a_float_spans_two_columns_only_if_it_must(made):
    options = {"where": ONE_CELL, "caption": "Errors", "label": "tab:errors"}
    narrow = made.table("latex", rules=["narrow", "wide"], **options)
    assert "\\begin{table}[tp]\n\\centering\n\\caption{Errors}\\label{tab:errors}" in narrow
    assert r"\begin{table*}" in made.table("latex", **options)
    assert "table*" not in made.table("latex", width=44, **options)
    assert r"\begin{table" not in made.table("latex", where=ONE_CELL)
    assert r"\caption{n$\cdot$MSE: limit" in made.table("latex", where=ONE_CELL, label="tab:errors")


@needs_latex
def test_decimal_points_line_up_on_the_printed_page(tmp_path):
    words = compiled(results.render(RAGGED, "latex", digits=3), tmp_path)
    ends = [float(word["xmax"]) for word in words if re.search(r"\.\d{3}$", word.text)]
    assert len(ends) == 4
    assert max(ends) - min(ends) < 0.05


def test_decimal_points_line_up_in_text_markdown_and_html():
    for format in ("text", "markdown"):
        assert len({line.index(".") for line in results.render(RAGGED, format).splitlines()[2:]}) == 1
    assert "\u2008\u2007\u2007\u20077.125" in results.render(RAGGED, "markdown")
    boxes = BeautifulSoup(results.render(RAGGED, "html"), "html.parser").select("td span")
    assert [box.text for box in boxes] == ["-0", "1234", "7", "-31"]
    assert all("min-width:4ch;text-align:right" in box["style"] for box in boxes)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-9e5, 9e5), st.floats(1e-9, 1e3), st.integers(0, 8))
def test_digits_are_decimals(value, error, digits):
    text, bracketed = with_error(value, error, decimals=digits)
    assert float(text) == float(f"{value:.{digits}f}")
    assert len(text.partition(".")[2]) == len(bracketed.strip("()").partition(".")[2]) == digits
    assert float(bracketed.strip("(<)")) > 0


def test_a_bare_table_has_the_estimates_alone(made):
    options = {"where": ONE_CELL, "rules": ["narrow", "wide", "eb"]}
    lines = made.table(
        digits=2, predictions=False, limits=False, standard_errors=False, **options
    ).splitlines()
    expected = [f"{value:.2f}" for value in made.summary(**options).n_mse]
    assert lines[3].replace("*", "").split() == ["50", "2", *expected]
    assert lines[4] == ""
    assert "s.e." not in "".join(lines)
    assert "Simulated value, and under it the" in made.table(standard_errors=False, **options)


def test_digits_leave_the_settings_as_they_are():
    assert command("risk", "--a", "0.25", "--rule", "narrow", "--digits", 1).split()[-2:] == ["0.25", "0.1"]


def test_names_reach_headings_rows_and_titles(made):
    estimand = made.cells().estimand[0]
    names = {"narrow": "wide", "wide": "narrow", "pretest": "Pre-test", estimand: "Target", "n": "size"}
    old, new = (made.table(measure="ratio", where=ONE_CELL, names=each) for each in ({}, names))
    assert new.startswith("n·MSE over that of narrow: limit, Target")
    assert new.splitlines()[1].split()[:5] == ["size", "a", "wide", "narrow", "Pre-test"]
    assert new.splitlines()[4].split() == old.splitlines()[4].split()
    assert "\nPre-test " in made.table(columns="n", names=names)
    assert "Pre-test" not in made.table(rules="eb", names=names)


def test_an_old_name_may_be_a_call():
    assert parse_names(["pretest(m=1)=z = 1", " eb = B"]) == {"pretest(m=1)": "z = 1", "eb": "B"}
    for bad in (["eb"], ["eb="], ["=B"], ["eb=A", "eb=B"]):
        with pytest.raises(MisspecError, match=r"OLD=NEW|two names"):
            parse_names(bad)


def test_dollars_are_maths_only_on_request(made):
    options = {"where": ONE_CELL, "names": {"eb": r"$\hat\mu(z)$ & co"}, "caption": "<b>$a<1$</b> *5%*"}
    assert r"\hat\mu" not in made.table("latex", **options)
    source = made.table("latex", math=True, **options)
    assert r"$\hat\mu(z)$ \& co" in source
    assert r"$<$b$>$$a<1$$<$/b$>$ {*}5\%{*}" in source
    for math in (False, True):
        markdown = (
            MarkdownIt("commonmark").enable("table").render(made.table("markdown", math=math, **options))
        )
        for page in (markdown, made.table("html", math=math, **options)):
            assert "*5%*" in (text := BeautifulSoup(page, "html.parser").text)
            assert text.count("<b>") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"digits": -1}, "from 0 to 12"),
        ({"digits": 400}, "from 0 to 12"),
        ({"digits": 2.5}, "from 0 to 12"),
        ({"digits": 0, "measure": "mse"}, "every entry would be 0"),
        ({"width": -3}, "at least 20"),
        ({"label": "a}b"}, "a label has only"),
        ({"label": "t", "columns": "n,bias"}, "a label needs a caption"),
        ({"caption": " "}, "must be some text"),
        ({"caption": "$5", "math": True}, "left over"),
        ({"caption": r"$\hat{a$", "math": True}, "braces"),
        ({"caption": "$5%$", "math": True}, "cannot take '%'"),
        ({"format": "csv", "digits": 2}, "takes no choice of digits"),
        ({"names": {"narow": "N"}}, "did you mean 'narrow'"),
        ({"names": {"narrow": "wide"}}, "would both be called 'wide'"),
        ({"names": {"pretest": "P"}, "rules": ["pretest(m=1)", "pretest(m=2)"]}, "would both be called"),
        ({"names": ["eb"]}, "new names by old"),
        ({"columns": "z"}, "z is no axis of this study, as every cell has z = known"),
        ({"columns": "direction"}, "no cell has one"),
        ({"where": {"n": []}}, "no value for n"),
        ({"measure": "ratio", "rules": "wide"}, "compare wide with itself"),
        ({"measure": "model_se"}, "add `intervals"),
        ({"measure": "test_size", "where": {"a": 2}}, "that at a = 0"),
    ],
)
def test_a_request_that_makes_no_table_is_refused_with_its_cause(made, options, message):
    with pytest.raises(MisspecError, match=message):
        made.table(**options)


def test_rules_without_intervals_and_a_risk_without_b_are_named(tmp_path):
    (tmp_path / "mine.py").write_text("def average(y):\n    return y.mean()\n")
    keys = {"n": 40, "a": [0, -40], "estimands": "mean", "replicates": 100, "intervals": 0.9, "bootstrap": 0}
    study = sim.Study(scenario="weibull", estimators=[f"{tmp_path / 'mine.py'}:average"], **keys)
    run = sim.run(study, tmp_path / "out", jobs=1, progress=False)
    refused = {
        "no interval for average": {"measure": "coverage", "rules": "average"},
        "every cell here was skipped": {"measure": "length", "where": {"a": -40}},
        "divides by b": {"measure": "risk"},
    }
    for message, options in refused.items():
        with pytest.raises(MisspecError, match=message):
            run.table(**options)
    table = run.table(measure="coverage", rules=["average", "eb"], names={"eb": "Bayes"})
    assert "calibrated Bayes" in table
    assert "want of an interval: average." in table


def test_skipped_cells_are_listed_and_not_refused(tmp_path):
    assert "out of range" in fill(tmp_path, [make_record(skipped="out of range")]).table(measure="risk")


@pytest.mark.parametrize("name", ["table", "radius", "agreement", "convergence", "risk", "theory", "fit"])
def test_every_command_makes_a_float(made, tmp_path, name):
    (tmp_path / "d.csv").write_text("y\n420\n135\n610\n275\n860\n190\n")
    arguments = {"risk": [], "theory": ["weibull"], "fit": ["weibull", tmp_path / "d.csv"]}
    options = ["--format", "latex", "--caption", "A & B", "--label", "tab:x", "--digits", 7]
    source = command(name, *arguments.get(name, [made.store.path]), *options)
    assert source.count(r"\caption{A \& B}\label{tab:x}") == 1
    assert name == "agreement" or re.search(r"\.\d{7}\D", source)
