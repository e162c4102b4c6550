"""Write the tables and figures of the docs from the records in this folder: `python results/publish.py`.

A table stands between `<!-- KIND RUNS... -->` and `<!-- end -->`. `KIND` names one of `TABLES`, and each of `RUNS` is a
folder here.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from ser_repro.report.canvas import canvas, rendered
from ser_repro.report.claims import judge
from ser_repro.report.ladder import STEPS, ladder
from ser_repro.report.panels import PANELS
from ser_repro.report.plots import add_legend, draw
from ser_repro.report.published import corpus_title
from ser_repro.report.results import Result, read_results
from ser_repro.report.scores import beside_paper, interval
from ser_repro.report.table import Cell, Table, shown
from ser_repro.report.writing import results_of_figure
from ser_repro.runs import Figure
from ser_repro.runs.folder import Folder
from ser_repro.runs.plan import Plan

HERE = Path(__file__).parent
README = HERE.parent / "README.md"
DOCS = HERE.parent / "docs"
MARK = re.compile(r"(<!-- (\w+) ([^>]*?) -->\n).*?(<!-- end -->)", re.DOTALL)
ACRNN_SPEAKERS = {"13", "14", "15", "16"}  # the only ones whose clips fit the confusion matrix of Chen et al.
FIGURES = {  # the file in docs/figures, and the run and the figure that it shows
    "mscrnn-fig7": ("table3-emodb", "fig7"),
    "mixwav-fig4": ("augmentation-emodb", "fig4"),
    "mixwav-fig5": ("augmentation-emodb", "fig5"),
    "mixwav-fig6": ("selection-emodb", "fig6"),
    "mixwav-fig7": ("selection-emodb", "fig7"),
    "mixwav-fig6-ravdess": ("selection-ravdess", "fig6"),
    "mixwav-fig7-ravdess": ("selection-ravdess", "fig7"),
}


@cache
def results_in(run: str) -> list[Result]:
    return read_results(Plan.read(HERE / run), Folder(HERE / run))


def results_of(runs: str) -> list[Result]:
    return [result for run in runs.split() for result in results_in(run)]


def markdown(columns: list[str], rows: list[list[Cell]]) -> str:
    table = Table(columns, rows).without_empty_columns()
    rule = ["--:" if table.is_numeric(column) else "---" for column in range(len(table.columns))]
    lines = [table.columns, rule, *([shown(cell, 1) for cell in row] for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _published(result: Result) -> str | None:
    paper = result.published("UA")
    return f"{paper.value:.2f}" if paper else None


def scores(results: list[Result]) -> str:
    """Departures that all rows share stand once, below the table."""
    shared = [text for text in results[0].departures if all(text in result.departures for result in results)]
    rows: list[list[Cell]] = []
    for result in results:
        assert result.complete, f"{result.arm.name} lacks records"
        own = "; ".join(text for text in result.departures if text not in shared)
        ours = [beside_paper(result, "UA")[0], interval(result.score("UA")), result.seed_deviation("UA")]
        rows.append([corpus_title(result.corpus), result.title, *ours, _published(result), own])
    table = markdown(["Corpus", "Arm", "UA", "95% interval", "Seed sd", "Published", "Departures"], rows)
    return table + (f"\nIn every row: {'; '.join(shared)}.\n" if shared else "")


def ladders(results: list[Result]) -> str:
    rows: list[list[Cell]] = [[result.title, *ladder(result, "UA"), _published(result)] for result in results]
    return markdown(["Arm", *(str(step).capitalize() for step in STEPS), "Published"], rows)


def on_acrnn_speakers(result: Result) -> Result:
    jobs = [job for job in result.jobs if job.clips[0].speaker in ACRNN_SPEAKERS]
    return replace(result, jobs=jobs, arm=replace(result.arm, title=f"{result.title}, speakers 13 to 16"))


def acrnn_ladders(results: list[Result]) -> str:
    return ladders([*results, *map(on_acrnn_speakers, results)])


def verdicts(results: list[Result]) -> str:
    """On the claims whose arms were all run."""
    rows: list[list[Cell]] = []
    for plan in {id(result.plan): result.plan for result in results}.values():
        run = {arm.name for arm in plan.arms}
        claims = {claim.text for claim in [*plan.better, *plan.converges] if set(claim.arms) <= run}
        rows += [[each.claim, each.verdict, each.evidence] for each in judge(plan, results) if each.claim in claims]
    return markdown(["Claim", "Verdict", "Evidence"], rows)


def headline(results: list[Result]) -> str:
    """The last column is the highest step of each arm's ladder."""
    rows: list[list[Cell]] = []
    for result in results:
        steps = ladder(result, "UA")
        rows.append([result.title, _published(result), steps.score, max(step for step in steps if step is not None)])
    return markdown(["Model", "Published", "Ours", "Ours with shortcuts"], rows)


TABLES: dict[str, Callable[[list[Result]], str]] = {
    "scores": scores,
    "ladders": ladders,
    "acrnn_ladders": acrnn_ladders,
    "verdicts": verdicts,
    "headline": headline,
}


def pages() -> dict[Path, str]:
    """The pages as they should be."""

    def filled(mark: re.Match[str]) -> str:
        return mark[1] + TABLES[mark[2]](results_of(mark[3])) + mark[4]

    paths = [README, DOCS / "results.md", DOCS / "performance.md"]
    return {path: MARK.sub(filled, path.read_text(encoding="utf-8")) for path in paths}


def headline_results() -> list[Result]:
    """The rows of the README's table."""
    (runs,) = [mark[3] for mark in MARK.finditer(README.read_text(encoding="utf-8")) if mark[2] == "headline"]
    return results_of(runs)


def ladder_picture() -> bytes:
    with canvas(1, 1, 4.6, 2.9) as (page, grid):
        PANELS["ladder"](grid[0, 0], Figure("ladder", "ladder", ""), headline_results())
        grid[0, 0].set_title("EmoDB, one speaker left out")
        add_legend(page)
        return rendered(page, "png")


def acrnn_picture() -> bytes:
    results = results_in("acrnn-emodb")
    figure = Figure("validation", "curves", "", measure="validation UA")
    return draw(results[0].plan, figure, results, ["png"])[0]


def picture(run: str, name: str) -> bytes:
    plan = results_in(run)[0].plan
    (figure,) = [figure for figure in plan.figures if figure.name == name]
    return draw(plan, figure, results_of_figure(figure, results_in(run)), ["png"])[0]


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    (DOCS / "figures" / "mscrnn-ladder.png").write_bytes(ladder_picture())
    (DOCS / "figures" / "acrnn-validation.png").write_bytes(acrnn_picture())
    for file, source in FIGURES.items():
        (DOCS / "figures" / f"{file}.png").write_bytes(picture(*source))
