"""Write the tables and figures of the docs from the records in this folder: `python results/publish.py`.

A table stands between `<!-- KIND ROWS... -->` and `<!-- end -->`. `KIND` names one of `TABLES`, and each of `ROWS` is a
folder here.
"""

import re
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ser_repro.report import Report, write_report
from ser_repro.report.canvas import canvas, rendered
from ser_repro.report.claims import judge
from ser_repro.report.plots import PANELS
from ser_repro.report.published import published
from ser_repro.report.results import Result
from ser_repro.report.table import Cell, Table, shown
from ser_repro.runs import Figure

HERE = Path(__file__).parent
README, DOCS = HERE.parent / "README.md", HERE.parent / "docs"
MARK = re.compile(r"(<!-- (\w+) ([^>]*?) -->\n).*?(<!-- end -->)", re.DOTALL)
FIGURES = {run: ["fig6.png", "fig7.png"] for run in ("selection-emodb", "selection-ravdess")}


@cache
def report_of(run: str, scratch: Path) -> Report:
    return write_report(shutil.copytree(HERE / run, scratch / run))


def results_of(rows: str, scratch: Path) -> list[Result]:
    return [result for run in rows.split() for result in report_of(run, scratch).results]


def markdown(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *([shown(cell) for cell in row] for row in table.rows)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _ours(result: Result) -> list[Cell]:
    """The mean UA, and its interval."""
    score = result.score("UA")
    assert score, f"{result.arm.name} lacks records"
    return [score.mean, None if score.low is None else f"{score.low:.1f} to {score.high:.1f}"]


def _published(result: Result) -> float | None:
    paper = result.published("UA")
    return paper.value if paper else None


def scores(results: list[Result]) -> str:
    """Departures that all rows share stand once, below the table."""
    shared = [text for text in results[0].departures if all(text in result.departures for result in results)]
    rows = [
        [
            *(r.corpus.name, r.arm.name, r.split.name, *_ours(r), r.pooled("UA"), r.seed_deviation("UA")),
            *(r.best_epoch_on_test("UA"), _published(r), "; ".join(d for d in r.departures if d not in shared) or None),
        ]
        for r in results
    ]
    columns = ["Corpus", "Arm", "Split", "UA", "95% interval", "Pooled", "Seed sd", "Best epoch on test (optimistic)"]
    table = Table([*columns, "Published", "Departures"], rows).without_empty_columns()
    return markdown(table) + (f"\nIn every row: {'; '.join(shared)}.\n" if shared else "")


def _verdicts_on(result: Result, results: list[Result]) -> list[list[Cell]]:
    """Claim, verdict and evidence, for the claims about this arm whose rivals are among `results`."""
    peers = [other for other in results if other.plan is result.plan and other.corpus is result.corpus]
    names = {peer.arm.name for peer in peers}
    texts = [claim.text for claim in result.plan.better if claim.arm == result.arm.name and set(claim.than) <= names]
    judged = [row for row in judge(result.plan, peers) if row.corpus == result.corpus.name]
    return [[row.claim, row.verdict, row.evidence] for row in judged if row.claim in texts]


def verdicts(results: list[Result]) -> str:
    return markdown(Table(["Claim", "Verdict", "Evidence"], [row for r in results for row in _verdicts_on(r, results)]))


def headline(results: list[Result]) -> str:
    rows = []
    for result in results:
        claims = "; ".join(f"{claim}: **{verdict}**" for claim, verdict, _ in _verdicts_on(result, results))
        departures = "; ".join(re.sub(r" \(paper: [^)]*\)", "", text) for text in result.departures)
        rows.append([f"`{result.arm.name}`", _published(result), *_ours(result), departures, claims])
    return markdown(Table(["Arm", "Published", "Ours", "95% interval", "Departures", "The paper's claim"], rows))


TABLES: dict[str, Callable[[list[Result]], str]] = {"scores": scores, "verdicts": verdicts, "headline": headline}


def pages(scratch: Path) -> dict[Path, str]:
    """The pages as they should be. The reports are drawn in `scratch`."""

    def filled(mark: re.Match[str]) -> str:
        return mark[1] + TABLES[mark[2]](results_of(mark[3], scratch)) + mark[4]

    paths = [README, DOCS / "results.md", DOCS / "performance.md"]
    return {path: MARK.sub(filled, path.read_text(encoding="utf-8")) for path in paths}


def headline_picture(scratch: Path) -> bytes:
    """The rows of the README's table."""
    (rows,) = [mark[3] for mark in MARK.finditer(README.read_text(encoding="utf-8")) if mark[2] == "headline"]
    with canvas(1, 1, 8.0, 3.8) as (page, grid):
        (best,) = [row for row in published() if (row.corpus, row.arm, row.metric) == ("emodb", "mscrnn-a", "UA")]
        grid[0, 0].axvline(best.value, color="black", linestyle=":", linewidth=1, label="MSCRNN-A as published")
        PANELS["means"](grid[0, 0], Figure("headline", "means", ""), results_of(rows, scratch))
        grid[0, 0].set_title("EmoDB, one speaker left out; only msfcn had its full schedule")
        return rendered(page, "png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path, text in pages(Path(folder)).items():
            path.write_text(text, encoding="utf-8")
        (DOCS / "figures" / "headline.png").write_bytes(headline_picture(Path(folder)))
        for run, names in FIGURES.items():
            for name in names:
                shutil.copyfile(report_of(run, Path(folder)).path.with_name(name), DOCS / "figures" / f"{run}-{name}")
