"""A linear SVM on one vector per clip: C chosen on inner folds, probabilities calibrated there too."""

from itertools import combinations
from typing import Any

import numpy as np

from ser_repro.methods.base import Labelled
from ser_repro.methods.recognizer import Arrays, Classifier, Features, softmax

# In units of 1 / features, so that one grid suits any width.
COSTS = (0.3, 1.0, 3.0, 30.0)
INNER_FOLDS = 3
# A kernel matrix is much the faster on a small corpus, but grows with the square of its size.
KERNEL_CLIPS = 4000
# Standardised values are held to this many deviations, so that one wild feature cannot decide a clip.
BOUND = 10.0


def standardised(vectors: np.ndarray, arrays: Arrays) -> np.ndarray:
    scaled = vectors - arrays["mean"]
    scaled /= arrays["deviation"]
    return np.asarray(np.clip(scaled, -BOUND, BOUND, out=scaled))


def scaling_of(vectors: np.ndarray) -> Arrays:
    deviation = vectors.std(0, dtype=np.float64).astype(np.float32)
    constant = vectors.min(0) == vectors.max(0)
    return {"mean": vectors.mean(0, dtype=np.float64).astype(np.float32), "deviation": np.where(constant, 1, deviation)}


def vectors_of(features: Features, name: str = "vector") -> np.ndarray:
    return np.stack([clip[name] for clip in features])


def _class_scores(margins: np.ndarray, classes: int) -> np.ndarray:
    """Each class's worst margin against a rival. A class that wins all of its duels is the only positive one."""
    duels = np.full((len(margins), classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    duels[:, first, second], duels[:, second, first] = margins, -margins
    return np.asarray(duels.min(-1))


class LinearClassifier(Classifier):
    """One hyperplane for each pair of classes. A positive factor scales the scores, so calibration keeps the winner."""

    def probabilities(self, features: Features) -> np.ndarray:
        vectors = standardised(vectors_of(features), self.arrays).astype(np.float64)
        margins = vectors @ self.arrays["weights"].T + self.arrays["biases"]
        return softmax(self.arrays["sharpness"] * _class_scores(margins, int(self.arrays["classes"])))


def _on_kernel(kernel: np.ndarray, targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's coefficient for each clip `(pairs, clips)`, and its bias."""
    from sklearn.svm import SVC

    machine = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(kernel, targets)
    pairs = list(combinations(range(len(machine.classes_)), 2))
    coefficients, supports = np.zeros((len(pairs), len(targets))), targets[machine.support_]
    for row, (first, second) in enumerate(pairs):
        for own, rival in ((first, second - 1), (second, first)):  # libsvm's layout
            coefficients[row, machine.support_[supports == own]] = machine.dual_coef_[rival, supports == own]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case round
    return sign * coefficients, sign * machine.intercept_


def _on_vectors(vectors: np.ndarray, targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's weights `(pairs, features)` and bias, in time proportional to the number of clips."""
    from sklearn.svm import LinearSVC

    counts = np.bincount(targets)
    balance, machines = len(targets) / len(counts) / counts, []
    for first, second in combinations(range(len(counts)), 2):
        rows = np.isin(targets, (first, second))
        machine = LinearSVC(C=cost, loss="hinge", intercept_scaling=10, tol=0.01, random_state=0)
        machines.append(machine.fit(vectors[rows], targets[rows] == first, balance[targets[rows]]))
    return np.concatenate([m.coef_ for m in machines]), np.concatenate([m.intercept_ for m in machines])


def inner_folds(speakers: list[Any], random: np.random.Generator) -> np.ndarray:
    """A fold number for each clip: by speaker where there are several, and at random otherwise."""
    names = sorted(set(speakers), key=str)
    if len(names) < 2:
        return random.permutation(len(speakers)) % INNER_FOLDS
    fold_of = {name: index % INNER_FOLDS for index, name in enumerate(names)}
    return np.array([fold_of[speaker] for speaker in speakers])


def _tune(
    kernel: np.ndarray, targets: np.ndarray, folds: np.ndarray, classes: int
) -> tuple[float, float, float | None]:
    """The cost with the best UA on inner folds, the sharpness with the best likelihood there, and that UA."""
    usable = [fold for fold in np.unique(folds) if len(np.unique(targets[folds != fold])) == classes]
    if not usable:
        return COSTS[-1], 1.0, None
    scores: dict[float, list[np.ndarray]] = {cost: [] for cost in COSTS}
    for fold in usable:
        inside, across = kernel[np.ix_(folds != fold, folds != fold)], kernel[np.ix_(folds == fold, folds != fold)]
        for cost in COSTS:
            coefficients, biases = _on_kernel(inside, targets[folds != fold], cost)
            scores[cost].append(_class_scores(across @ coefficients.T + biases, classes))
    truth = np.concatenate([targets[folds == fold] for fold in usable])
    balance = 1 / np.bincount(truth)[truth]
    recall = {c: float(np.average(np.concatenate(s).argmax(1) == truth, weights=balance)) for c, s in scores.items()}
    cost = max(COSTS, key=recall.__getitem__)
    # Platt's soft targets keep the sharpness finite where the inner folds make no mistake.
    doubt = 1 / (len(truth) + 2)
    wanted = np.where(np.eye(classes)[truth], 1 - doubt, doubt / (classes - 1))
    grid, held_out = np.geomspace(0.1, 30, 60), np.concatenate(scores[cost])
    likelihood = [np.sum(balance[:, None] * wanted * np.log(softmax(s * held_out) + 1e-300)) for s in grid]
    return cost, float(grid[np.argmax(likelihood)]), 100 * recall[cost]


def fit_linear(train: Labelled, classes: int, seed: int) -> tuple[Arrays, dict[str, Any]]:
    """The arrays of a `LinearClassifier`, and what was chosen."""
    vectors, random = vectors_of(train.features), np.random.default_rng(seed)
    arrays = scaling_of(vectors)
    vectors, width = standardised(vectors, arrays), vectors.shape[1]
    small = len(vectors) <= KERNEL_CLIPS
    # Tuning uses recordings only: a mix would carry its parents across the inner folds.
    tuning = np.sort(random.permutation(train.real)[:KERNEL_CLIPS])
    basis = vectors if small else vectors[tuning]
    kernel = (basis @ basis.T).astype(np.float64) / width
    folds = inner_folds([train.speakers[index] for index in tuning], random)
    cost, sharpness, inner_ua = _tune(kernel[: len(tuning), : len(tuning)], train.targets[tuning], folds, classes)
    if small:
        coefficients, biases = _on_kernel(kernel, train.targets, cost)
        weights = coefficients.astype(np.float32) @ vectors / width
    else:
        weights, biases = _on_vectors(vectors, train.targets, cost / width)
    arrays |= {"weights": weights, "biases": biases, "sharpness": np.array(sharpness), "classes": np.array(classes)}
    return arrays, {"C": cost / width, "inner UA": inner_ua}
