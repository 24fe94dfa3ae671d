"""The command in surroundings, and with input, that nobody planned."""

import os
import subprocess
import sys

import pytest
from support.runs import COMMAND, assert_refused, posix_only, study

from misspec import sim
from misspec.estimators import MisspecError

STUDY = 'scenario = "weibull"\nn = 20\na = 0\n'


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_redirected_output_is_utf8_whatever_the_locale(encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    shown, refused = (
        subprocess.run([*COMMAND, argument], capture_output=True, env=environment, encoding="utf-8")
        for argument in ("--help", "κ")
    )
    assert (shown.returncode, refused.returncode) == (0, 2)
    assert "κ" in shown.stdout
    assert "κ" in refused.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_stdout_gets_one_line():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert_refused((done.returncode, "", done.stderr), "cannot write the output", "No space left")


@posix_only
def test_a_closed_stdout_is_no_fault():
    done = subprocess.run(
        [*COMMAND, "risk", "--rule", "wide"], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1)
    )
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only
def test_a_deleted_current_folder_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert_refused(cli("run", "quickstart"), "current folder has been deleted")


def test_only_a_near_option_is_offered(cli):
    assert "Did you mean" not in cli("run", "--cores", 2).err
    assert "--replicates" in cli("run", "--replicats", 2).err


def test_a_bracket_that_is_left_open_is_not_dropped(cli, tmp_path):
    assert_refused(cli("run", "quickstart", "--rule", "aic,pretest(", "--out", tmp_path), "'pretest('")


def test_a_run_needs_no_stdout_or_stderr(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert set(sim.run(study(), tmp_path).summary()["replicates"]) == {2000}


@pytest.mark.parametrize(
    "line",
    [
        "x = " + "[" * 5000 + "]" * 5000,
        "x = " + "[" * 200 + "]" * 200,
        "x = " + "{ k = " * 5000 + "1" + " }" * 5000,
        "theta" + ".k" * 900 + " = 1",
    ],
    ids=["lists", "fewer lists", "tables", "dotted keys"],
)
def test_deeply_nested_toml_is_refused(cli, tmp_path, line):
    (path := tmp_path / "deep.toml").write_text(STUDY + line)
    with pytest.raises(MisspecError, match=r"deep\.toml: lists or tables are nested"):
        sim.Study.read(path)
    assert_refused(cli("theory", "weibull", "--set", line), "nested")


@pytest.mark.parametrize("digits", [400, 5000])
def test_an_endless_number_is_refused(cli, tmp_path, digits):
    (path := tmp_path / "study.toml").write_text(STUDY + "x.low = " + "9" * digits)
    assert_refused(cli("run", path, "--out", tmp_path / "out"), "too many digits")


def test_a_list_that_holds_itself_is_refused():
    sizes = [20]
    sizes.append(sizes)
    with pytest.raises(MisspecError, match="nested"):
        study(n=sizes)


@pytest.mark.parametrize(
    "value", ["[" * 150 + "1" + "]" * 150, "(" * 5000, "-" * 5000 + "1", "9" * 400], ids=len
)
def test_a_deeply_nested_or_huge_argument_is_refused(cli, value):
    assert_refused(cli("risk", "--rule", f"pretest(m={value})"))
    assert_refused(cli("theory", "weibull", "--estimand", f"quantile(p={value})"))


def test_a_windows_path_in_double_quotes_gets_advice(tmp_path):
    (path := tmp_path / "study.toml").write_text(STUDY + r'rules = "C:\Users\me\mine.py:half"')
    with pytest.raises(MisspecError, match="write a path with /"):
        sim.Study.read(path)


def test_a_users_file_that_exits_is_named(cli, tmp_path):
    (path := tmp_path / "mine.py").write_text("import sys\nsys.exit()\n")
    assert_refused(cli("risk", "--rule", f"{path}:half"), "mine.py, line 2", "SystemExit")
