"""docs/reference.md, against the files that are kept beside it."""

import runpy

from support.own_models import ROOT

from misspec import scenarios, sim

PAGE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
MADE = runpy.run_path(str(ROOT / "benchmarks" / "reference.py"))


def test_its_tables_and_figures_follow_from_the_kept_files():
    assert [table for table in MADE["tables"]() if table not in PAGE] == []
    assert [words for words in MADE["figures_in_the_text"]() if words not in " ".join(PAGE.split())] == []


def test_the_study_and_its_kept_summary_have_every_scenario():
    for sweep in sim.Study.read("reference").sweeps:
        assert set(sweep.scenario) == set(scenarios.BUILT_IN) == set(MADE["kept"]("summary").scenario)
