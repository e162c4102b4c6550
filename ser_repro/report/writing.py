"""Writing the report's files and its one self-contained page."""

import base64
import html
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ser_repro.corpora.corpus import IDENTITIES
from ser_repro.evaluation.splits import SPLITS
from ser_repro.evaluation.statistics import CONVERGED_WA
from ser_repro.report import exhibits, plots, scores
from ser_repro.report.claims import judge
from ser_repro.report.findings import best_of, departures_once, finding
from ser_repro.report.published import PAPERS, corpus_title
from ser_repro.report.results import Result, read_results
from ser_repro.report.table import Below, Best, Table, shown
from ser_repro.runs.experiment import Figure
from ser_repro.runs.facts import FACTS
from ser_repro.runs.folder import Folder
from ser_repro.runs.plan import Plan, PlannedCorpus
from ser_repro.storage import write_bytes

if TYPE_CHECKING:
    import pandas as pd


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

        table = scores.scores(self.results)
        return pd.DataFrame(table.rows, columns=table.columns)

    def __repr__(self) -> str:
        return f"Report({str(self.path)!r})"

    def _repr_html_(self) -> str:
        """The page inside a notebook. A frame keeps its style to itself."""
        page = html.escape(self.path.read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" sandbox style="width: 100%; height: 50rem; border: 0"></iframe>'


@dataclass(frozen=True)
class Exhibit:
    """A figure on the page: a table, or a PNG file in Base64."""

    figure: Figure
    table: Table | None = None
    png: str | None = None


def results_of_figure(figure: Figure, results: Sequence[Result]) -> list[Result]:
    if not figure.arms:
        return list(results)
    return sorted((r for r in results if r.arm.name in figure.arms), key=lambda r: list(figure.arms).index(r.arm.name))


def _write_table(plan: Plan, figure: Figure, results: Sequence[Result], folder: Path) -> tuple[Table, Exhibit]:
    table = exhibits.TABLES[figure.kind](plan, figure, results)
    printed = exhibits.for_a_paper(plan, figure, results) if figure.kind == "scores" else table.without_empty_columns()
    # The page has a section for departures. In a file of its own, a table of scores must carry them along.
    departures = departures_once(results, routine=not plan.is_evaluation) if figure.kind == "scores" else []
    notes = [*printed.notes, *(f"{who}: {'; '.join(texts)}." for who, texts in departures)]
    latex = replace(printed, notes=notes).latex()
    for name, data in zip(figure.files, [table.csv(), latex], strict=True):
        write_bytes(folder / name, data)
    return table, Exhibit(figure, table=printed)


def _write_plot(plan: Plan, figure: Figure, results: Sequence[Result], folder: Path) -> Exhibit:
    files = plots.draw(plan, figure, results, ["png", "pdf"])
    for name, data in zip(figure.files, files, strict=True):
        write_bytes(folder / name, data)
    return Exhibit(figure, png=base64.b64encode(files[0]).decode())


def _learning_curves(plan: Plan, results: Sequence[Result]) -> list[Exhibit]:
    """For the page alone, where the experiment has networks and asks for no curves itself."""
    trained = [result for result in results if result.curves("test WA") is not None]
    if not trained or any(figure.kind == "curves" for figure in plan.figures):
        return []
    captions = {"training loss": "Training loss by epoch", "test UA": "Test UA by epoch"}
    figures = [Figure("curves", "curves", f"{text}, mean of the jobs", measure=name) for name, text in captions.items()]
    return [
        Exhibit(each, png=base64.b64encode(plots.draw(plan, each, trained, ["png"])[0]).decode()) for each in figures
    ]


def main_metric(plan: Plan) -> str:
    """UA, unless all of an experiment's claims are about another."""
    metrics = {claim.metric for claim in plan.better}
    return metrics.pop() if len(metrics) == 1 else "UA"


def _corpus_section(plan: Plan, corpus: PlannedCorpus, results: Sequence[Result]) -> dict[str, object]:
    its = [result for result in results if result.corpus is corpus]
    best = best_of(its, main_metric(plan))
    return {
        "corpus": corpus,
        "title": corpus_title(corpus),
        "results": its,
        "finding": finding(its, main_metric(plan)),
        "splits": [
            (split, sum(map(len, split.tests.values()))) for split in plan.splits if split.corpus == corpus.name
        ],
        "folds": scores.by_group(its, "UA by fold", lambda result: result.by_fold("UA")),
        "speakers": scores.by_group(its, "UA by speaker", lambda result: result.by_speaker("UA")),
        "best": best,
        "errors": scores.confident_errors(best) if best else None,
    }


def _page(plan: Plan, report: Report, shown_figures: list[Exhibit]) -> str:
    import jinja2

    results = report.results
    runs = [{"corpus": result.corpus.name, "arm": result.title, **result.how_it_ran()} for result in results]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.tests |= {"best": lambda cell: isinstance(cell, Best), "below": lambda cell: isinstance(cell, Below)}
    # The page opens with its first table and its first plot.
    opening = list({each.figure.is_table: each for each in reversed(shown_figures)}.values())
    return environment.get_template("page.html").render(
        plan=plan,
        paper=PAPERS.get(plan.paper or ""),
        report=report,
        opening=[each for each in shown_figures if each in opening],
        exhibits=[each for each in shown_figures if each not in opening] + _learning_curves(plan, results),
        summary=scores.summary(results),
        ladders=scores.ladders(results),
        departures=departures_once(results),
        corpora=[_corpus_section(plan, corpus, results) for corpus in plan.corpora],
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
    write_bytes(folder / "scores.csv", scores.scores(results).csv())
    write_bytes(folder / "predictions.csv", scores.predictions(results).csv())
    if verdicts.rows:
        write_bytes(folder / "verdicts.csv", verdicts.csv())
    else:
        (folder / "verdicts.csv").unlink(missing_ok=True)
    report = Report(folder / "report.html", results, verdicts, {})
    shown_figures = []
    for figure in plan.figures:
        its = results_of_figure(figure, results)
        if not its and figure.kind not in FACTS:
            continue
        if figure.is_table:
            report.tables[figure.name], exhibit = _write_table(plan, figure, its, folder)
        else:
            exhibit = _write_plot(plan, figure, its, folder)
        shown_figures.append(exhibit)
    write_bytes(report.path, _page(plan, report, shown_figures).encode(errors="backslashreplace"))
    return report
