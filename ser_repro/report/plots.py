"""The plots of a report. Each is one column of a paper wide, with its panels below each other."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ser_repro.report.canvas import COLUMN_INCHES, canvas, colour, printable, rendered
from ser_repro.report.panels import PANELS
from ser_repro.report.published import corpus_title
from ser_repro.report.results import Result
from ser_repro.runs.experiment import Figure
from ser_repro.runs.plan import Plan, PlannedCorpus

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ANNOTATED_LABELS = 15
MOST_CONFUSIONS = 12  # the page has every arm's as a table


def _confusion(axes: "Axes", result: Result) -> None:
    axes.set_title(f"{result.title} on {corpus_title(result.corpus)}", wrap=True)
    if not result.complete:
        axes.set_axis_off()
        return
    percent = result.confusion()
    labels = [printable(label) for label in result.corpus.labels]
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    if len(labels) <= MOST_ANNOTATED_LABELS:
        for (row, column), value in np.ndenumerate(percent):
            if value >= 0.5:
                ink = "white" if value > 55 else "black"
                axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=ink, in_layout=False)
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="true")


def _mix(column: Sequence["Axes"], corpus: PlannedCorpus, facts: dict[str, Any]) -> None:
    if not facts:
        return
    weight, step = facts["weight"], facts["step_seconds"]
    titles = [f"{corpus_title(corpus)}, {facts['label']}: {facts['files'][0]}", facts["files"][1]]
    titles.append(f"{weight:.2f} x first + {1 - weight:.2f} x second")
    longest, loudest = max(map(len, facts["envelopes"])), max(map(max, facts["envelopes"]))
    for index, (axes, title, envelope) in enumerate(zip(column, titles, facts["envelopes"], strict=True)):
        axes.fill_between(np.arange(len(envelope)) * step, np.negative(envelope), envelope, color=colour(index), lw=0)
        axes.set(title=title, xlim=(0, longest * step), ylim=(-loudest, loudest), ylabel="amplitude")
    column[-1].set_xlabel("seconds")


def add_legend(page: Any) -> None:
    """One legend below all panels, with each entry once."""
    entries = {
        label: handle for axes in page.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = min(max(44 // (max(map(len, entries)) + 5), 1), 4)
        page.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns, columnspacing=1)


def draw(plan: Plan, figure: Figure, results: Sequence[Result], suffixes: Sequence[str]) -> list[bytes]:
    """The figure's file in each format."""
    by_corpus = [[result for result in results if result.corpus is corpus] for corpus in plan.corpora]
    panels, height = {
        "mix": (3 * len(by_corpus), 1.1),
        "confusion": (min(len(results), MOST_CONFUSIONS), 3.2),
        "means": (len(by_corpus), 1.3 + 0.3 * max(map(len, by_corpus))),
    }.get(figure.kind, (len(by_corpus), 2.7))
    with canvas(panels, 1, COLUMN_INCHES, height) as (page, grid):
        column = grid[:, 0]
        if figure.kind == "confusion":
            for axes, result in zip(column, results, strict=False):
                _confusion(axes, result)
        elif figure.kind == "mix":
            for three, corpus in zip(column.reshape(-1, 3), plan.corpora, strict=True):
                _mix(three, corpus, corpus.facts[figure.name])
        else:
            for axes, corpus, its_results in zip(column, plan.corpora, by_corpus, strict=True):
                PANELS[figure.kind](axes, figure, its_results)
                axes.set_title(corpus_title(corpus))
            add_legend(page)
        return [rendered(page, suffix) for suffix in suffixes]
