"""docs/tutorial.md, followed as it is printed."""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from support.own_models import ROOT, cell

from misspec import sim
from misspec.sim.cli.main import misspec

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
FILES = {"toml": "median.toml", "latex": "article.tex"}


def typed(line):
    line, _, target = line.partition(" > ")
    finished = CliRunner().invoke(misspec, shlex.split(line)[1:], catch_exceptions=False)
    assert finished.exit_code == 0, finished.output
    if target:
        Path(target).write_text(finished.stdout, encoding="utf-8")
    return finished.output


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """`shown` pairs each output on the page with what the block before it printed."""
    done = SimpleNamespace(folder=tmp_path_factory.mktemp("tutorial"), printed=[], shown=[])
    with contextlib.chdir(done.folder):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
            if language == "sh":
                done.printed.append("".join(map(typed, code.replace("\\\n", "").splitlines())))
            elif language == "python":
                with contextlib.redirect_stdout(io.StringIO()) as out:
                    done.names = cell(code)
                done.printed.append(out.getvalue())
                done.radii = done.names["run"].radius().set_index("n").radius
            elif language == "text":
                done.shown.append((code, done.printed[-1]))
            else:
                Path(FILES[language]).write_text(code, encoding="utf-8")
    return done


def test_it_prints_what_the_page_shows(followed):
    assert len(followed.shown) == 5
    for shown, printed in followed.shown:
        lines = [line.split() for line in printed.splitlines()]
        assert [line for line in shown.splitlines() if line.split() not in lines] == []


def test_the_text_and_the_section_quote_the_output(followed):
    rows, pairs, radii = followed.names["rows"], followed.names["pairs"], followed.radii
    theory = sim.theory("weibull", n=50).iloc[0]
    ratios = rows.query("n == 50").groupby("rule").ratio
    off = rows.groupby("n").limit_off.max()
    megabytes = re.search(r"Disk: about ([\d.]+) MB", "".join(followed.printed))[1]
    quoted = [
        rf"\kappa = {theory.kappa:.3f}",
        f"|γ − 1| < {theory.gamma_radius:.2f}",
        f"a = −{-theory.a_negative:.2f} and {theory.a_positive:.2f}",
        f"{float(megabytes):.0f} MB of disk",
        *(f"${radii[n].min():.2f} < a < {radii[n].max():.2f}$" for n in (50, 1000)),
        *(f"from {ratios.min()[rule]:.2f} to {ratios.max()[rule]:.2f}" for rule in ("narrow", "aic", "eb")),
        *(rf"up to {100 * off[n]:.0f}\%" for n in (50, 1000)),
    ]
    assert [words for words in quoted if words not in " ".join(PAGE.split())] == []
    assert rows.n_mse_se.max() < 0.006
    assert rows.prediction_off.max() < 0.05
    assert rows.controlled.all()
    assert len(pairs) == 33
    assert (pairs.difference < -8 * pairs.difference_se).all()
    assert "first 300,000 replicates or more" in followed.printed[-1]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_article_compiles_with_no_overfull_box(followed):
    line = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "article"]
    for _ in range(2):
        done = subprocess.run(line, cwd=followed.folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1000:]
    assert r"\begin{table}" in (followed.folder / "mse.tex").read_text(encoding="utf-8")
    assert re.findall(r"(?:Overfull|LaTeX Warning).*", done.stdout) == []
