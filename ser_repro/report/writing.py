"""Writing the report's files and its one self-contained page."""

import base64
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser_repro.evaluation.splits import SPLITS
from ser_repro.evaluation.statistics import CONVERGED_WA
from ser_repro.report import plots, tables
from ser_repro.report.claims import judge
from ser_repro.report.published import PAPERS
from ser_repro.report.results import Result, read_results
from ser_repro.report.table import Table, shown
from ser_repro.runs.experiment import Figure
from ser_repro.runs.folder import Folder
from ser_repro.runs.plan import Plan
from ser_repro.storage import write_bytes

if TYPE_CHECKING:
    import pandas as pd

IDENTITIES = {
    "verified": "the published corpus, verified by the digests of its audio",
    "counts": "the published corpus, matched by its counts",
    "declared": "the published corpus, as its manifest declares",
    "differs": "not as published, so it is compared with nothing",
    "unknown": "not a published corpus that the package knows",
    "synthetic": "synthetic: its scores say nothing about speech",
}


@dataclass(frozen=True)
class Report:
    """`path` is the page. `results` has one entry per corpus and arm."""

    path: Path
    results: list[Result]
    verdicts: Table
    tables: dict[str, Table]

    @property
    def complete(self) -> bool:
        return all(result.complete for result in self.results)

    @property
    def scores(self) -> "pd.DataFrame":
        """The rows of `scores.csv`."""
        import pandas as pd

        table = tables.scores(self.results)
        return pd.DataFrame(table.rows, columns=table.columns)


def _results_of(figure: Figure, results: Sequence[Result]) -> list[Result]:
    if not figure.arms:
        return list(results)
    return sorted((r for r in results if r.arm.name in figure.arms), key=lambda r: list(figure.arms).index(r.arm.name))


def _exhibit(plan: Plan, figure: Figure, results: Sequence[Result], folder: Path | None) -> dict[str, Any]:
    """A figure for the page. With a `folder`, its files are written too."""
    exhibit: dict[str, Any] = {"name": figure.name, "caption": figure.caption}
    if figure.is_table:
        exhibit["table"] = table = tables.TABLES[figure.kind](plan, figure, results)
        files = [table.csv(), table.latex()]
    else:
        files = plots.draw(plan, figure, results, ["png", "pdf"] if folder else ["png"])
        exhibit["png"] = base64.b64encode(files[0]).decode()
    if folder:
        for name, data in zip(figure.files, files, strict=True):
            write_bytes(folder / name, data)
    return exhibit


def _exhibits(plan: Plan, results: Sequence[Result], folder: Path) -> list[dict[str, Any]]:
    wanted = [(figure, _results_of(figure, results)) for figure in plan.figures]
    exhibits = [_exhibit(plan, figure, its, folder) for figure, its in wanted if its or not figure.arms]
    trained = {result.arm.name for result in results if result.curves("test WA") is not None}
    if trained and not any(figure.kind == "curves" for figure in plan.figures):
        for curve in ("training loss", "test UA"):
            figure = Figure(
                "curves", "curves", f"{curve[0].upper()}{curve[1:]} by epoch, mean of the jobs", measure=curve
            )
            exhibits.append(_exhibit(plan, figure, [r for r in results if r.arm.name in trained], None))
    return exhibits


def _page(plan: Plan, report: Report, exhibits: list[dict[str, Any]]) -> str:
    import jinja2

    results = report.results
    corpora = []
    for corpus in plan.corpora:
        its = [result for result in results if result.corpus is corpus]
        corpora.append(
            {
                "corpus": corpus,
                "results": its,
                "splits": [split for split in plan.splits if split.corpus == corpus.name],
                "folds": tables.by_group(its, "UA by fold", lambda result: result.by_fold("UA")),
                "speakers": tables.by_group(its, "UA by speaker", lambda result: result.by_speaker("UA")),
            }
        )
    runs = [{"corpus": r.corpus.name, "arm": r.label, **r.how_it_ran()} for r in results]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("page.html").render(
        plan=plan,
        paper=PAPERS.get(plan.paper or ""),
        report=report,
        summary=tables.summary(results),
        exhibits=exhibits,
        corpora=corpora,
        runs=Table(list(runs[0]) if runs else [], [list(run.values()) for run in runs]),
        shown=shown,
        identities=IDENTITIES,
        split_names=SPLITS,
        converged_wa=CONVERGED_WA,
    )


def write_report(folder: str | Path) -> Report:
    """Write every table, figure and `report.html` of the run in `folder`."""
    folder = Path(folder).expanduser()
    plan = Plan.read(folder)
    results = read_results(plan, Folder(folder))
    verdicts = Table(["corpus", "claim", "verdict", "evidence"], [astuple(row) for row in judge(plan, results)])
    write_bytes(folder / "scores.csv", tables.scores(results).csv())
    write_bytes(folder / "predictions.csv", tables.predictions(results).csv())
    if verdicts.rows:
        write_bytes(folder / "verdicts.csv", verdicts.csv())
    exhibits = _exhibits(plan, results, folder)
    report = Report(
        folder / "report.html", results, verdicts, {e["name"]: e["table"] for e in exhibits if "table" in e}
    )
    write_bytes(report.path, _page(plan, report, exhibits).encode(errors="backslashreplace"))
    return report
