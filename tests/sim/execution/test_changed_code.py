"""Stored results never outlive the code that made them, and users' code is named when it misbehaves."""

import numpy as np
import pytest
from support.runs import assert_refused, chunk_files, finish, stamps, started

from misspec import estimators, results, sim
from misspec.estimators import MisspecError
from misspec.sim.execution import watch

STUDY = """
scenario = "weibull"
n = 20
a = 0
replicates = 1000
rules = ["narrow"]
estimators = ["mine.py:est"]
"""
# Each gives the sample median times what is in the file that is edited.
EDITS = {
    "decorated helper": (
        "mine.py",
        "import numpy as np\n@np.vectorize\ndef psi(v): return {} * v\ndef est(y): return np.median(psi(y))",
        "",
    ),
    "data file": (
        "factor.txt",
        "{}",
        "import functools, numpy as np\n@functools.cache\ndef k(): return np.loadtxt('FOLDER/factor.txt')\n"
        "def est(y): return k() * np.median(y)",
    ),
    "package": (
        "vendored.py",
        "FACTOR = {}",
        "import runpy, numpy as np\n"
        "def est(y): return runpy.run_path('FOLDER/vendored.py')['FACTOR'] * np.median(y)",
    ),
}


def written(folder, code):
    (folder / "mine.py").write_text(code.replace("FOLDER", folder.as_posix()))
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.mark.parametrize(("name", "content", "code"), EDITS.values(), ids=EDITS)
def test_old_and_new_replicates_are_never_mixed(tmp_path, name, content, code):
    path, out = written(tmp_path, code), tmp_path / "out"

    def estimates(factor, replicates):
        (tmp_path / name).write_text(content.format(factor))
        run = sim.run(path, out, replicates=replicates, jobs=1)
        return run.estimates(run.cells().cell[0])["est"].to_numpy()

    first, kept = estimates(1, 1000), stamps(chunk_files(out))
    doubled = estimates(2.0, 2000)
    np.testing.assert_allclose(doubled[:1000], 2 * first)
    assert doubled[1000:].mean() == pytest.approx(doubled[:1000].mean(), abs=5 * doubled.std() / 500**0.5)
    np.testing.assert_array_equal(estimates(1, 1000), first)
    assert len(chunk_files(out)) == 2
    assert stamps(kept) == kept


def test_an_edit_during_a_run_stops_it_before_anything_is_mixed(tmp_path):
    code = "import glob\ndef est(y): return y[0] + len(glob.glob('FOLDER/out/replicates/*/0*.parquet'))"
    with pytest.raises(MisspecError, match="no longer gives its stored replicates"):
        sim.run(written(tmp_path, code), tmp_path / "out", replicates=5000, jobs=1)
    assert len(chunk_files(tmp_path / "out")) == 1


def test_an_estimator_with_random_numbers_of_its_own_still_resumes(tmp_path):
    path = written(tmp_path, "import random\ndef est(y): return y[0] + random.SystemRandom().random()")
    cells = [sim.run(path, tmp_path / "out", replicates=count).cells().cell[0] for count in (1000, 2000)]
    assert cells[0] == cells[1]


def test_a_worker_or_process_of_another_release_writes_nothing(tmp_path):
    code = "import pathlib\ndef est(y): return pathlib.Path('FOLDER/out/misspec-release').write_text('9.9')"
    with pytest.raises(MisspecError, match=r"has 9\.9: install one version"):
        sim.run(written(tmp_path, code), tmp_path / "out", jobs=1)
    assert not chunk_files(tmp_path / "out")


def test_prints_go_to_stderr(tmp_path):
    code = "import os\nprint('loading')\ndef est(y):\n  print('hello')\n  os.write(1, b'raw')\n  return y[0]"
    with started("run", written(tmp_path, code), "--out", tmp_path / "out", "--format", "csv") as process:
        status, out, err = finish(process)
    assert (status, len(out.splitlines())) == (0, 3)
    assert all(word in err and word not in out for word in ("loading", "hello", "raw"))


def misbehaving(tmp_path, deed):
    """It does the deed in replicate 1234 alone."""
    marker = (
        sim.run(sim.Study(scenario="weibull", n=20, a=0, replicates=2), tmp_path / "plain").cells().cell[0]
    )
    first = float(sim.sample(tmp_path / "plain", marker, 1234).y[0])
    return written(
        tmp_path, f"import ctypes, os, time\ndef est(y):\n  if y[0] == {first!r}: {deed}\n  return 1"
    )


@pytest.mark.parametrize("deed", ["os._exit(3)", "os.abort()"])
def test_a_crash_names_the_estimator_cell_and_replicate(tmp_path, cli, deed):
    finished = cli("run", misbehaving(tmp_path, deed), "--out", tmp_path / "out", "--replicates", 50_000)
    cell = results.load(tmp_path / "out").cells().cell[0]
    assert_refused(
        finished, f"running the estimator est, in replicate 1234 of cell {cell} (weibull, n = 20, a = 0);"
    )


def test_so_does_a_hang(tmp_path, cli, caplog, monkeypatch):
    monkeypatch.setattr(watch, "_FIRST_WARNING_SECONDS", 1)
    path = misbehaving(tmp_path, "time.sleep(1000)")
    code, _, err = cli("run", path, "--out", tmp_path / "out", "--replicates", 2000, "--max-time", "15s")
    assert code == 0
    assert all("from the estimator est, in replicate 1234 of cell" in text for text in (err, caplog.text))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    study = sim.Study(scenario="weibull", n=20, a=[0, 1, 2], replicates=5000, rules=["narrow", "wide", "eb"])
    return sim.run(study, tmp_path_factory.mktemp("run"))


def test_a_rule_is_not_remembered_by_its_name_or_its_object(run):
    threshold = {}

    def soft(z):
        return np.sign(z) * np.maximum(np.abs(z) - threshold["m"], 0)

    threshold["m"] = 2
    wrapped = estimators.rule(soft)
    for m in (0.5, 1, 3):
        threshold["m"] = m
        expected = run.summary(f"efron_morris(m={m})")
        for rule in (soft, wrapped):
            for column in ("n_mse_plain", "limit_n_mse"):
                np.testing.assert_allclose(run.summary([rule])[column], expected[column], rtol=1e-6)


def test_nor_is_a_reference_matched_by_name(run):
    def threshold(m):
        return lambda z: np.sign(z) * np.maximum(np.abs(z) - m, 0)

    def wide(z):
        return z / 2

    expected = run.summary("efron_morris(m=0.5)", reference="efron_morris(m=3)").ratio[0]
    assert run.summary([threshold(0.5)], reference=threshold(3)).ratio[0] == pytest.approx(expected, rel=1e-6)
    assert run.summary([wide]).ratio.isna().all()
    both = run.summary([wide, "wide"], where={"a": 0})
    assert (list(both.rule), both.ratio[1]) == (["wide_2", "wide"], 1)
    assert both.ratio[0] < 1


def test_a_stored_summary_does_not_outlive_a_rules_data(tmp_path, cli):
    (tmp_path / "mine.py").write_text(
        f"import numpy as np\ndef part(z): return np.loadtxt({str(tmp_path / 'c')!r}) * z"
    )
    (tmp_path / "c").write_text("1")
    sim.run(sim.Study(base=tmp_path, scenario="weibull", n=20, a=0, rules=["mine.py:part"]), tmp_path / "out")
    (tmp_path / "c").write_text("0")
    later = results.load(tmp_path / "out")
    assert later.summary().n_mse_plain[0] == pytest.approx(later.summary("narrow").n_mse_plain[0])
