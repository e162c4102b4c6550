"""What `predict` writes: one row per file, and a timeline for each long recording."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ser_repro.recognizer import Prediction
from ser_repro.report.canvas import canvas, colour, rendered
from ser_repro.report.table import Cell, Table

TIMELINE_SECONDS = 10.0  # a longer recording gets its timeline written unasked


def _probability_columns(labels: Sequence[str]) -> list[str]:
    return [f"p_{label}" for label in labels]


def answers(predictions: Sequence[Prediction], labels: Sequence[str]) -> Table:
    rows: list[list[Cell]] = [[p.file, p.label, *map(p.probabilities.get, labels), p.error] for p in predictions]
    return Table(["file", "predicted", *_probability_columns(labels), "error"], rows, decimals=6)


def timeline_table(prediction: Prediction, labels: Sequence[str]) -> Table:
    rows: list[list[Cell]] = [
        [f"{segment.start:.2f}", f"{segment.end:.2f}", segment.label, *segment.probabilities.values()]
        for segment in prediction.timeline
    ]
    return Table(["start", "end", "predicted", *_probability_columns(labels)], rows, decimals=6)


def timeline_plot(prediction: Prediction, labels: Sequence[str]) -> bytes:
    """Stacked probabilities over time, as PNG. Pauses are left blank."""
    segments = prediction.timeline
    unit, name = (60, "minutes") if segments[-1].end > 300 else (1, "seconds")
    times = np.array([[s.start, s.start, s.end, s.end] for s in segments]).ravel() / unit
    heights = [np.outer([s.probabilities[label] for s in segments], [0, 1, 1, 0]).ravel() for label in labels]
    with canvas(1, 1, 9, 3) as (page, grid):
        axes = grid[0, 0]
        areas = axes.stackplot(times, heights, colors=[colour(i) for i in range(len(labels))], lw=0, antialiased=False)
        axes.set(xlabel=name, ylabel="probability", xlim=(0, times[-1]), ylim=(0, 1), title=Path(prediction.file).name)
        page.legend(areas[::-1], labels[::-1], loc="outside right upper")
        return rendered(page, "png")
