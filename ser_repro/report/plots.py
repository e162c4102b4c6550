"""The plots of a report. Each kind draws one panel; there is one panel for each corpus."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ser_repro.report.canvas import canvas, colour, rendered
from ser_repro.report.results import Result
from ser_repro.runs.experiment import Figure
from ser_repro.runs.plan import Plan, PlannedCorpus

MOST_ANNOTATED_LABELS = 15


def _name(corpus: PlannedCorpus) -> str:
    return corpus.name + (" (synthetic)" if corpus.identity == "synthetic" else "")


def _legend(axes: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, fontsize=8)


def _means(axes: Any, figure: Figure, results: Sequence[Result]) -> None:
    """Each arm's mean with its interval, its folds, and the published number."""
    scores = [result.score(figure.measure) for result in results]
    best = max((score.mean for score in scores if score), default=None) if figure.sweep and len(scores) > 1 else None
    named: set[str] = set()

    def once(label: str) -> str | None:
        first = label not in named
        named.add(label)
        return label if first else None

    for row, (result, score) in enumerate(zip(results, scores, strict=True)):
        folds = list(result.by_fold(figure.measure).values())
        axes.plot(folds, [row] * len(folds), "|", color="#888888", markersize=9, label=once("folds"))
        if paper := result.published(figure.measure):
            axes.plot(paper.value, row, "D", color="black", fillstyle="none", label=once("published"))
        if score:
            ink, label = (colour(3), "leaking") if result.arm.leaks else (colour(0), "mean and 95% interval")
            if score.low is not None:
                axes.plot([score.low, score.high], [row, row], color=ink)
            axes.plot(score.mean, row, "o", color=ink, label=once(label))
            text = f"{score.mean:.1f}" + (" (best of the sweep: optimistic)" if score.mean == best else "")
            axes.annotate(text, (score.mean, row), (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.set_yticks(range(len(results)), [result.label for result in results])
    axes.set(xlabel=f"{figure.measure} (%)", ylim=(len(results) - 0.5, -0.8))
    _legend(axes)


def _folds(axes: Any, figure: Figure, results: Sequence[Result]) -> None:
    numbers = sorted({int(fold) for result in results for fold in result.split.tests})
    width = 0.8 / len(results)
    for index, result in enumerate(results):
        folds, score = result.by_fold(figure.measure), result.score(figure.measure)
        places = [numbers.index(fold) for fold in folds] + ([len(numbers)] if score else [])
        heights = [*folds.values(), *([score.mean] if score else [])]
        bars = axes.bar(np.add(places, (index + 0.5) * width - 0.4), heights, width, color=colour(index))
        bars.set_label(result.label)
        if len(numbers) <= 6:
            axes.bar_label(bars, fmt="%.1f", fontsize=7, rotation=90, padding=2)
    axes.set_xticks(range(len(numbers) + 1), [*map(str, numbers), "mean"])
    axes.set(xlabel="fold", ylabel=f"test {figure.measure} (%)", ylim=(0, 108))
    _legend(axes)


def _curves(axes: Any, figure: Figure, results: Sequence[Result]) -> None:
    from matplotlib.ticker import MaxNLocator

    for index, result in enumerate(results):
        curves = result.curves(figure.measure)
        mean = np.empty(0) if curves is None else curves.mean(0)
        style = {"marker": "o" if len(mean) < 15 else "", "markersize": 3, "linestyle": "--" if index > 7 else "-"}
        axes.plot(np.arange(len(mean)) + 1, mean, color=colour(index), linewidth=1.2, label=result.label, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="epoch", ylabel=figure.measure + ("" if "loss" in figure.measure else " (%)"))
    _legend(axes)


def _boxes(axes: Any, figure: Figure, results: Sequence[Result]) -> None:
    """The second half of the epochs. They are one run's, and no repeats."""
    curves = [result.curves(figure.measure) for result in results]
    late = [np.empty(0) if curve is None else curve.mean(0)[curve.shape[1] // 2 :] for curve in curves]
    names = [result.label for result in results]
    drawn = axes.boxplot(late, tick_labels=names, whis=(0, 100), patch_artist=True, medianprops={"color": "black"})
    for index, box in enumerate(drawn["boxes"]):
        box.set_facecolor(colour(index))
    axes.set(ylabel=f"{figure.measure} (%), second half of the epochs")


def _stream_weights(axes: Any, figure: Figure, results: Sequence[Result]) -> None:
    labels = results[0].corpus.labels
    for index, result in enumerate(result for result in results if result.jobs):
        weights = np.concatenate([job.record["explained"]["CNN weight"] for job in result.jobs])
        truth = np.concatenate([job.truth for job in result.jobs])
        rows = np.unique(truth)
        means, spreads = zip(*((weights[truth == i].mean(), weights[truth == i].std()) for i in rows), strict=True)
        axes.errorbar(means, rows + 0.2 * index, xerr=spreads, fmt="o", color=colour(index + 2), label=result.label)
    axes.axvline(0.5, color="#888888", linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="the CNN stream's share of the attention; mean and sd", ylim=(len(labels) - 0.4, -0.6))
    _legend(axes)


def _confusion(axes: Any, result: Result) -> None:
    axes.set_title(f"{_name(result.corpus)}: {result.label}")
    if not result.complete:
        axes.set_axis_off()
        return
    percent, labels = result.confusion(), result.corpus.labels
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    if len(labels) <= MOST_ANNOTATED_LABELS:
        for (row, column), value in np.ndenumerate(percent):
            if value >= 0.5:
                ink = "white" if value > 55 else "black"
                axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=ink, in_layout=False)
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="true")


def _mix(column: Sequence[Any], corpus: PlannedCorpus, facts: dict[str, Any]) -> None:
    if not facts:
        return
    weight, step = facts["weight"], facts["step_seconds"]
    titles = [f"{_name(corpus)}, {facts['label']}: {facts['files'][0]}", facts["files"][1]]
    titles.append(f"{weight:.2f} x first + {1 - weight:.2f} x second")
    longest, loudest = max(map(len, facts["envelopes"])), max(map(max, facts["envelopes"]))
    for index, (axes, title, envelope) in enumerate(zip(column, titles, facts["envelopes"], strict=True)):
        axes.fill_between(np.arange(len(envelope)) * step, np.negative(envelope), envelope, color=colour(index), lw=0)
        axes.set(title=title, xlim=(0, longest * step), ylim=(-loudest, loudest), ylabel="amplitude")
    column[-1].set_xlabel("seconds")


PANELS: dict[str, Callable[[Any, Figure, Sequence[Result]], None]] = {
    "means": _means,
    "folds": _folds,
    "curves": _curves,
    "boxes": _boxes,
    "stream weights": _stream_weights,
}


def draw(plan: Plan, figure: Figure, results: Sequence[Result], suffixes: Sequence[str]) -> list[bytes]:
    """The figure's file in each format."""
    by_corpus = [[result for result in results if result.corpus is corpus] for corpus in plan.corpora]
    arms = len(by_corpus[0])
    shape = {
        "mix": (3, len(by_corpus), 5.5, 1.6),
        "confusion": (len(by_corpus), arms, 4.0, 3.9) if arms > 1 else (1, len(by_corpus), 4.4, 4.2),
        "means": (1, len(by_corpus), 6.5, max(3.8, 1.6 + 0.36 * arms)),
    }.get(figure.kind, (1, len(by_corpus), 5.2, 3.8))
    with canvas(*shape) as (page, grid):
        if figure.kind == "confusion":
            for axes, result in zip(grid.flat, (result for row in by_corpus for result in row), strict=True):
                _confusion(axes, result)
        else:
            for column, corpus, its_results in zip(grid.T, plan.corpora, by_corpus, strict=True):
                if figure.kind == "mix":
                    _mix(column, corpus, corpus.facts[figure.name])
                else:
                    PANELS[figure.kind](column[0], figure, its_results)
                    column[0].set_title(_name(corpus))
        return [rendered(page, suffix) for suffix in suffixes]
