"""The test clips' scores after each epoch. They are kept apart from the training, which knows nothing of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ser_repro.corpora import Clip
from ser_repro.evaluation.metrics import ACCURACIES, score
from ser_repro.recognizer import Recognizer
from ser_repro.training.checkpoint import Checkpoint


class Watcher:
    """It saves what it has seen in `path`, so that a resumed job has its whole curve."""

    def __init__(self, test: Sequence[Clip], path: Path) -> None:
        self._test = test
        self._truth = np.array([clip.label for clip in test])
        self._file = Checkpoint(path)
        saved = self._file.progress()
        self._by_epoch: dict[str, dict[str, float]] = saved.get("by epoch", {})
        self.with_batch_statistics: dict[str, list[int]] = saved.get("with batch statistics", {})
        self.intact = bool(saved)  # whether it has what an earlier attempt at the job saw
        self._save()

    def after_epoch(self, epoch: int, current: Recognizer) -> None:
        def scored(metric: str, predicted: list[int]) -> float:
            return round(score(metric, self._truth, np.array(current.labels)[predicted]), 4)

        predicted = current.probabilities(self._test).argmax(1).tolist()
        self._by_epoch[str(epoch)] = {metric: scored(metric, predicted) for metric in ACCURACIES}

        shortcut = current.classifier.with_batch_statistics()
        if shortcut is not current.classifier:
            predicted = replace(current, classifier=shortcut).probabilities(self._test).argmax(1).tolist()
        self.with_batch_statistics["last"] = predicted
        for metric in ACCURACIES:
            best = self.with_batch_statistics.get(metric, predicted)
            self.with_batch_statistics[metric] = max(best, predicted, key=partial(scored, metric))
        self._save()

    def _save(self) -> None:
        self._file.save([], {"by epoch": self._by_epoch, "with batch statistics": self.with_batch_statistics})

    def curves(self, epochs: int) -> dict[str, list[float]]:
        """Of the first `epochs` epochs. An earlier attempt at the job may have come further."""
        rows = [self._by_epoch[str(epoch)] for epoch in range(1, min(epochs, len(self._by_epoch)) + 1)]
        return {f"test {metric}": [row[metric] for row in rows] for metric in ACCURACIES if rows}
