"""The kinds of plot that compare arms. Each draws the arms of one corpus into one panel."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ser_repro.report.canvas import COLOURS, colour, printable
from ser_repro.report.findings import best_of
from ser_repro.report.ladder import STEPS, ladder
from ser_repro.report.results import Result, all_pooled
from ser_repro.runs.experiment import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREY = "#888888"
# In every report
FIXED_COLOURS = {"pcrn": 0, "mscrnn": 1, "mscrnn-sa": 2, "mscrnn-a": 3, "msfcn": 4, "svm": 6, "dcnn-dtpm": 7}
OPTIMISTIC = "best of the sweep: optimistic"


def ink(result: Result) -> str:
    """An arm's colour, which is the same in every figure of a report."""
    names = list(dict.fromkeys(arm.name for arm in result.plan.arms))
    if result.arm.name in FIXED_COLOURS:
        return colour(FIXED_COLOURS[result.arm.name])
    free = [each for index, each in enumerate(COLOURS) if index not in map(FIXED_COLOURS.get, names)]
    return free[[name for name in names if name not in FIXED_COLOURS].index(result.arm.name) % len(free)]


def _wrapped(result: Result, width: int) -> str:
    return textwrap.fill(printable(result.title), width, max_lines=3, placeholder="…", break_on_hyphens=False)


def _means(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    """Each arm's score with its interval, its folds, and the published number."""
    pooled = all_pooled(results, figure.measure)
    best = best_of(results, figure.measure) if figure.sweep and len(results) > 1 else None
    for row, result in enumerate(results):
        folds = list(result.by_fold(figure.measure).values())
        axes.plot(folds, [row] * len(folds), "|", color=GREY, markersize=6, markeredgewidth=0.6, label="folds")
        if not pooled and (paper := result.published(figure.measure)):  # which is a mean of folds
            axes.plot(paper.value, row, "D", color="black", fillstyle="none", label="published")
        if score := result.score(figure.measure, pooled=pooled):
            if score.low is not None and score.high is not None:
                axes.plot([score.low, score.high], [row, row], color=ink(result))
            axes.plot(score.mean, row, "o", color=ink(result))
            axes.annotate(f"{score.mean:.1f}", (score.mean, row), (0, 5), textcoords="offset points", ha="center")
            if result is best:
                axes.plot(score.mean, row, "o", color="black", fillstyle="none", markersize=7, label=OPTIMISTIC)
    axes.set_yticks(range(len(results)), [_wrapped(result, 20) for result in results])
    axes.set(xlabel=f"{figure.measure} (%), with its 95% interval", ylim=(len(results) - 0.5, -0.8))


def _series(figure: Figure, results: Sequence[Result]) -> dict[str, np.ndarray]:
    """For each series, its scores and how far their intervals reach down and up. An arm without a score is NaN."""
    pooled = all_pooled(results, figure.measure)
    points = {}
    for result in results:
        if score := result.score(figure.measure, pooled=pooled):
            low, high = (score.mean if end is None else end for end in (score.low, score.high))
            points[result.arm.name] = [score.mean, score.mean - low, high - score.mean]
    return {name: np.array([points.get(arm, [np.nan] * 3) for arm in arms]).T for name, arms in figure.series.items()}


def _label_series(axes: "Axes", figure: Figure) -> None:
    axes.set_xticks(range(len(figure.ticks)), figure.ticks)
    axes.set(xlabel=figure.axis, ylabel=f"{figure.measure} (%), with its 95% interval")


def _bars(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    width = 0.8 / len(figure.series)
    for index, (name, (scores, *reach)) in enumerate(_series(figure, results).items()):
        places = np.arange(len(scores)) + (index + 0.5) * width - 0.4
        bars = axes.bar(places, scores, width, yerr=reach, color=colour(index), label=name, error_kw={"lw": 0.7})
        axes.bar_label(bars, fmt="%.1f", label_type="center", color="white", fontsize=6.5)
    _label_series(axes, figure)


def _trend(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    for index, (name, (scores, *reach)) in enumerate(_series(figure, results).items()):
        places = np.arange(len(scores)) + 0.07 * (index - (len(figure.series) - 1) / 2)
        axes.errorbar(places, scores, reach, fmt="o-", color=colour(index), elinewidth=0.5, label=name)
    _label_series(axes, figure)


def _folds(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    numbers = sorted({int(fold) for result in results for fold in result.split.tests})
    pooled = all_pooled(results, figure.measure)
    width = 0.8 / len(results)
    for index, result in enumerate(results):
        heights = {numbers.index(fold): score for fold, score in result.by_fold(figure.measure).items()}
        if score := result.score(figure.measure, pooled=pooled):
            heights[len(numbers)] = score.mean
        places = np.add(list(heights), (index + 0.5) * width - 0.4)
        bars = axes.bar(places, list(heights.values()), width, color=ink(result), label=result.title)
        if len(numbers) * len(results) <= 18:
            axes.bar_label(bars, fmt="%.1f", fontsize=6, rotation=90, padding=2)
    axes.set_xticks(range(len(numbers) + 1), [*map(str, numbers), "all" if pooled else "mean"])
    axes.set(xlabel="fold", ylabel=f"test {figure.measure} (%)", ylim=(0, 112), yticks=range(0, 101, 20))


def _curves(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    from matplotlib.ticker import MaxNLocator

    for index, result in enumerate(results):
        if (curves := result.curves(figure.measure)) is not None:
            style = ("o" if curves.shape[1] < 15 else "") + ("--" if index >= len(COLOURS) else "-")
            epochs = np.arange(curves.shape[1]) + 1
            axes.plot(epochs, curves.mean(0), style, color=ink(result), markersize=2.5, label=result.title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="epoch", ylabel=figure.measure + ("" if "loss" in figure.measure else " (%)"))


def _boxes(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    """The second half of the epochs. They are one run's, and no repeats."""
    curves = [result.curves(figure.measure) for result in results]
    late = [np.empty(0) if curve is None else curve.mean(0)[curve.shape[1] // 2 :] for curve in curves]
    names = [_wrapped(result, 12) for result in results]
    drawn = axes.boxplot(late, tick_labels=names, whis=(0, 100), patch_artist=True, medianprops={"color": "black"})
    for result, box in zip(results, drawn["boxes"], strict=True):
        box.set_facecolor(ink(result))
    axes.set(ylabel=f"{figure.measure} (%), second half of the epochs")


def _ladder(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    """From each arm's score, by way of the shortcuts, to the published number."""
    papers = [paper.value if (paper := result.published(figure.measure)) else None for result in results]
    table = np.array(
        [[*ladder(result, figure.measure), paper] for result, paper in zip(results, papers, strict=True)], float
    )
    measured = np.flatnonzero(~np.isnan(table).all(0))
    steps = np.array([*STEPS, "published"])[measured]
    is_shortcut = (measured > 0) & (measured < len(STEPS))
    for result, scores in zip(results, table[:, measured], strict=True):
        rows = np.flatnonzero(~np.isnan(scores))
        axes.plot(scores[rows], rows, ":", color=ink(result), linewidth=0.7)
        axes.plot(scores[rows[:1]], rows[:1], "o", color=ink(result), label=result.title)
        for row in rows[1:]:
            marker, face = ("o", "white") if is_shortcut[row] else ("D", ink(result))
            axes.plot(scores[row], row, marker, color=ink(result), markerfacecolor=face)
    axes.axhspan(0.5, is_shortcut.sum() + 0.5, color="#f2f2f2", zorder=0)
    axes.set_yticks(range(len(steps)), [textwrap.fill(step, 12) for step in steps])
    axes.set(xlabel=f"{figure.measure} (%); shaded rows are shortcuts", ylim=(max(len(steps), 1) - 0.5, -0.5))


def _stream_weights(axes: "Axes", figure: Figure, results: Sequence[Result]) -> None:
    labels = [printable(label) for label in results[0].corpus.labels]
    explained = [result for result in results if result.jobs and "CNN weight" in result.jobs[0].record["explained"]]
    for index, result in enumerate(explained):
        weights = np.concatenate([job.record["explained"]["CNN weight"] for job in result.jobs])
        truth = np.concatenate([job.truth for job in result.jobs])
        rows = np.unique(truth)
        means = [weights[truth == row].mean() for row in rows]
        spreads = [weights[truth == row].std() for row in rows]
        axes.errorbar(means, rows + 0.2 * index, xerr=spreads, fmt="o", color=ink(result), label=result.title)
    axes.axvline(0.5, color=GREY, linewidth=0.6)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="the CNN's share of the attention; mean and sd", ylim=(len(labels) - 0.4, -0.6))


PANELS: dict[str, Callable[["Axes", Figure, Sequence[Result]], None]] = {
    "means": _means,
    "bars": _bars,
    "trend": _trend,
    "folds": _folds,
    "curves": _curves,
    "boxes": _boxes,
    "ladder": _ladder,
    "stream weights": _stream_weights,
}
