"""Write docs/results.md's tables and figures from the records in this folder: `python results/publish.py`."""

import re
import shutil
import tempfile
from pathlib import Path

from ser_repro.report import write_report
from ser_repro.report.results import Result
from ser_repro.report.table import Table, shown

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
# A table stands between `<!-- scores METRIC RUN... -->` or `<!-- verdicts RUN... -->`, and `<!-- end -->`.
MARK = re.compile(r"(<!-- (scores|verdicts) ([^>]*?) -->\n).*?(<!-- end -->)", re.DOTALL)
FIGURES = {"selection-emodb": ["fig6.png", "fig7.png"]}


def markdown(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *([shown(cell) for cell in row] for row in table.rows)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def score_row(result: Result, metric: str) -> list:
    score, paper = result.score(metric), result.published(metric)
    interval = None if score is None or score.low is None else f"{score.low:.1f} to {score.high:.1f}"
    numbers = [score and score.mean, interval, result.pooled(metric), paper and paper.value]
    return [result.corpus.name, result.arm.name, result.split.name, *numbers, "; ".join(result.departures)]


def pages(scratch: Path) -> dict[Path, str]:
    """The pages as they should be. The reports are drawn in `scratch`."""
    runs = [plan.parent for plan in HERE.glob("*/plan.json")]
    reports = {run.name: write_report(shutil.copytree(run, scratch / run.name)) for run in runs}

    def filled(mark: re.Match[str]) -> str:
        if mark[2] == "verdicts":
            rows = [row for name in mark[3].split() for row in reports[name].verdicts.rows]
            table = Table(["Corpus", "Claim", "Verdict", "Evidence"], rows)
        else:
            metric, *names = mark[3].split()
            rows = [score_row(result, metric) for name in names for result in reports[name].results]
            columns = ["Corpus", "Arm", "Split", metric, "95% interval", "Pooled", "Published", "Departures"]
            table = Table(columns, rows).without_empty_columns()
        return mark[1] + markdown(table) + mark[4]

    paths = [DOCS / "results.md", HERE.parent / "README.md"]
    return {path: MARK.sub(filled, path.read_text(encoding="utf-8")) for path in paths}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for page, text in pages(Path(folder)).items():
            page.write_text(text, encoding="utf-8")
        for run, names in FIGURES.items():
            for name in names:
                shutil.copyfile(Path(folder, run, name), DOCS / "figures" / f"{run}-{name}")
