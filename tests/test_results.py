import runpy

from ser_repro.report.panels import ink
from tests.helpers import ROOT


def test_the_published_tables_follow_from_the_stored_records():
    pages = runpy.run_path(ROOT / "results" / "publish.py")["pages"]()
    rows = {"README.md": "| SVM |", "results.md": "| EmoDB |", "performance.md": "| RAVDESS |"}
    for path, text in pages.items():
        assert rows[path.name] in text and text == path.read_text(encoding="utf-8"), "run python results/publish.py"


def test_each_arm_of_the_headline_figure_has_its_own_colour():
    results = runpy.run_path(ROOT / "results" / "publish.py")["headline_results"]()
    assert len({ink(result) for result in results}) == len(results) > 1
