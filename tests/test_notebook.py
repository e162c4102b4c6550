import pytest

from tests.helpers import ROOT

QUICK = 'DATA, WEIGHTS, EPOCHS, FOLDS, OUT = "demo", "none", 1, [1], "out"'


def test_the_notebook_runs_on_the_demo_corpus_and_shows_its_report(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    import nbformat

    notebook = nbformat.read(ROOT / "notebooks" / "colab.ipynb", as_version=4)
    (parameters,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    parameters.source = QUICK
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    nbclient.execute(notebook, cwd=tmp_path, skip_cells_with_tag="install")
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("srcdoc" in each.get("text/html", "") and "MSFCN" in each["text/html"] for each in shown)
    assert any("image/png" in each for each in shown) and "accuracy" in shown[-1]["text/plain"]
