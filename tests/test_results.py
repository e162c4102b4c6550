import runpy

from tests.helpers import ROOT


def test_the_published_tables_follow_from_the_stored_records():
    pages = runpy.run_path(ROOT / "results" / "publish.py")["pages"]()
    rows = {"README.md": "| SVM |", "results.md": "| EmoDB |", "performance.md": "| RAVDESS |"}
    for path, text in pages.items():
        assert rows[path.name] in text and text == path.read_text(encoding="utf-8"), "run python results/publish.py"
