"""The scores of speech emotion recognition, in percent, from a confusion matrix."""

from collections.abc import Callable

import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with true class numbers as rows and predicted ones as columns."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _mean_recall(counts: np.ndarray) -> float:
    tested = counts.any(1)
    return 100 * float(np.mean(counts.diagonal()[tested] / counts.sum(1)[tested]))


def _share_right(counts: np.ndarray) -> float:
    return 100 * float(counts.trace() / counts.sum())


def _macro_f1(counts: np.ndarray) -> float:
    mentions = counts.sum(0) + counts.sum(1)
    return 100 * float(np.mean(2 * counts.diagonal()[mentions > 0] / mentions[mentions > 0]))


METRICS: dict[str, Callable[[np.ndarray], float]] = {"UA": _mean_recall, "WA": _share_right, "F1": _macro_f1}
ACCURACIES = ("UA", "WA")  # the two that the papers report


def score(metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    """One of `METRICS`, for labels of any type."""
    labels, numbers = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    return METRICS[metric](confusion(numbers[: len(truth)], numbers[len(truth) :], len(labels)))


def unweighted_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """UA, or UAA: the mean recall of the classes that `truth` has."""
    return score("UA", truth, predicted)
