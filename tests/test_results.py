import runpy

from tests.helpers import ROOT


def test_the_published_tables_follow_from_the_stored_records(tmp_path):
    """These records are of format 1, so this also shows that they still open."""
    pages = runpy.run_path(ROOT / "results" / "publish.py")["pages"](tmp_path)
    rows = {"README.md": "| `svm` |", "results.md": "| emodb |", "performance.md": "| ravdess |"}
    for path, text in pages.items():
        assert rows[path.name] in text and text == path.read_text(encoding="utf-8"), "run python results/publish.py"
