"""The two accuracies of speech emotion recognition, in percent."""

from collections.abc import Callable

import numpy as np


def weighted_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """WA, or WAA: the share of clips that are right."""
    return 100 * float(np.mean(truth == predicted))


def unweighted_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """UA, or UAA: the mean recall of the classes that `truth` has."""
    return 100 * float(np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)]))


METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {"UA": unweighted_accuracy, "WA": weighted_accuracy}


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with true class numbers as rows and predicted ones as columns."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)
