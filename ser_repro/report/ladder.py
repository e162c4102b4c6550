"""The ladder from an honest score up to what shortcuts in scoring would give. No verdict uses any of them."""

from typing import NamedTuple

import numpy as np

from ser_repro.evaluation.metrics import ACCURACIES, METRICS
from ser_repro.report.results import Result


class Ladder(NamedTuple):
    """Each shortcut on its own, and then all three. Those that need epochs are None for other methods."""

    score: float | None = None
    pooled: float | None = None
    best_epoch_on_test: float | None = None
    test_batch_statistics: float | None = None
    all_shortcuts: float | None = None


STEPS = Ladder._make(["ours", "pooled", "best epoch on test", "test batch statistics", "all shortcuts"])


def ladder(result: Result, metric: str) -> Ladder:
    score = result.score(metric)
    if score is None:
        return Ladder()
    found = Ladder(score.mean, result.pooled(metric))
    curves = result.curves(f"test {metric}")
    if curves is None or metric not in ACCURACIES:
        return found
    gains = np.maximum(curves.max(1) - [job.score(metric) for job in result.jobs], 0)
    found = found._replace(best_epoch_on_test=min(score.mean + float(gains.mean()), 100.0))
    if not all("with_batch_statistics" in job.record for job in result.jobs):
        return found

    def counts(epoch: str) -> list[np.ndarray]:
        return [job.counts(job.in_corpus_labels(job.record["with_batch_statistics"][epoch])) for job in result.jobs]

    return found._replace(
        test_batch_statistics=result.combined(metric, counts("last")),
        all_shortcuts=METRICS[metric](np.sum(counts(metric), axis=0)),
    )
