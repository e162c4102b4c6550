"""A linear classifier on one vector per clip, tuned and calibrated on inner folds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ser_repro.evaluation.metrics import unweighted_accuracy
from ser_repro.features.labelled import Arrays, Features, Labelled, vectors_of
from ser_repro.features.scaling import BOUND, fit_scaling, standardised
from ser_repro.onnx_graph import Graph
from ser_repro.training.classifier import Classifier, softmax
from ser_repro.training.hyperplanes import Solver

INNER_FOLDS = 3
TUNING_ROWS = 4000  # a kernel matrix grows with the square of the corpus, so inner folds hold this many rows at most

# From some rows of a training set, the set and those rows' numbers to the rows that are learned. It must be linear.
Reweight = Callable[[np.ndarray, Labelled, np.ndarray], np.ndarray]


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

    def in_graph(self, op: Graph, vector: str) -> str:
        """`probabilities` of one vector, in ONNX."""
        classes = int(self.arrays["classes"])
        scaled = op("Div", op("Sub", vector, self.arrays["mean"]), self.arrays["deviation"])
        scaled = op.cast(op("Clip", scaled, -BOUND, BOUND), np.float64)
        margins = op("MatMul", scaled, self.arrays["weights"].T.astype(np.float64))
        margins = op("Add", margins, self.arrays["biases"].astype(np.float64))
        # For each class, the pairs that it is in, and on which side.
        first, second = np.triu_indices(classes, 1)
        pairs = np.array([np.flatnonzero((first == own) | (second == own)) for own in range(classes)])
        signs = np.where(first[pairs] == np.arange(classes)[:, None], 1.0, -1.0)
        duels = op("Mul", op("Gather", margins, pairs, axis=1), signs * self.arrays["sharpness"])
        return op("Softmax", op("ReduceMin", op.cast(duels, np.float32), [2], keepdims=0))


def inner_folds(speakers: Sequence[str | None], groups: Sequence[object], random: np.random.Generator) -> np.ndarray:
    """A fold number for each recording: by speaker where there are several, and otherwise at random by group."""
    names = sorted(set(speakers), key=str)
    if len(names) < 2:
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
        return np.asarray(random.permutation(len(numbers))[[numbers[group] for group in groups]] % INNER_FOLDS)
    fold_of = {name: index % INNER_FOLDS for index, name in enumerate(names)}
    return np.array([fold_of[speaker] for speaker in speakers])


def _tuning_rows(train: Labelled, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Recordings followed by their perturbed copies, and each one's inner fold. A copy is in its original's.

    Mixes are left out, as a mix would carry its parents across the folds.
    """
    originals = np.array(train.originals, int)
    most = TUNING_ROWS * train.real // (train.real + len(originals))
    recordings = np.sort(random.permutation(train.real)[:most])
    groups = train.groups or range(train.real)
    fold_of = np.full(train.real, -1)
    fold_of[recordings] = inner_folds(
        [train.speakers[row] for row in recordings], [groups[row] for row in recordings], random
    )
    folds = np.concatenate([fold_of, fold_of[originals]])
    return np.flatnonzero(folds >= 0), folds[folds >= 0]


def _unchanged(rows: np.ndarray, train: Labelled, chosen: np.ndarray) -> np.ndarray:
    return rows


def _on_both_sides(reweight: Reweight, kernel: np.ndarray, train: Labelled, chosen: np.ndarray) -> np.ndarray:
    """The kernel matrix of the reweighted rows."""
    return reweight(reweight(kernel, train, chosen).T, train, chosen).T


def _tune(
    solver: Solver,
    kernel: np.ndarray,
    train: Labelled,
    rows: np.ndarray,
    folds: np.ndarray,
    classes: int,
    reweight: Reweight,
) -> tuple[float, float, float | None]:
    """The strength with the best UA on the inner folds' recordings, the likeliest sharpness, and that UA.

    There is no UA unless every label was both learned and scored.
    """
    targets, scored = train.targets[rows], rows < train.real
    usable = [fold for fold in np.unique(folds) if len(np.unique(targets[folds != fold])) == classes]
    if not usable:
        return solver.strengths[-1], 1.0, None
    scores: dict[float, list[np.ndarray]] = {strength: [] for strength in solver.strengths}
    for fold in usable:
        fitted = folds != fold
        inside = _on_both_sides(reweight, kernel[np.ix_(fitted, fitted)], train, rows[fitted])
        across = reweight(kernel[np.ix_(scored & ~fitted, fitted)].T, train, rows[fitted]).T
        for strength, found in scores.items():
            coefficients, biases = solver.on_kernel(inside, targets[fitted], strength)
            found.append(_class_scores(across @ coefficients.T + biases, classes))
    truth = np.concatenate([targets[scored & (folds == fold)] for fold in usable])
    recall = {strength: unweighted_accuracy(truth, np.concatenate(s).argmax(1)) for strength, s in scores.items()}
    strength = max(recall, key=recall.__getitem__)
    # Platt's soft targets keep the sharpness finite where the inner folds make no mistake.
    doubt = 1 / (len(truth) + 2)
    wanted = np.where(np.eye(classes)[truth], 1 - doubt, doubt / (classes - 1)) / np.bincount(truth)[truth, None]
    held_out = np.concatenate(scores[strength])
    grid = np.geomspace(0.1, 100, 70) / max(held_out.std(), 1e-12)
    likelihood = [np.sum(wanted * np.log(softmax(sharpness * held_out) + 1e-300)) for sharpness in grid]
    inner_ua = round(recall[strength], 2) if len(np.unique(truth)) == classes else None
    return strength, float(grid[np.argmax(likelihood)]), inner_ua


def fit_linear(
    solver: Solver,
    train: Labelled,
    classes: int,
    seed: int,
    importance: np.ndarray | float = 1.0,
    reweight: Reweight = _unchanged,
) -> tuple[Arrays, dict[str, Any]]:
    """The arrays of a `LinearClassifier`, and what was chosen. Columns are scaled to a variance of `importance`."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    vectors = vectors_of(train.features)
    arrays = fit_scaling(vectors)
    arrays["deviation"] /= np.sqrt(importance, dtype=np.float32)
    vectors = standardised(vectors, arrays)
    width = vectors.shape[1]
    small = len(vectors) <= solver.kernel_rows
    rows, folds = _tuning_rows(train, np.random.default_rng(seed))
    # On one thread sums have one order, so that workers with any number of cores give the same numbers.
    with threadpool_limits(1):
        basis = vectors if small else vectors[rows]
        kernel = (basis @ basis.T).astype(np.float64) / width
        inner = kernel[np.ix_(rows, rows)] if small else kernel
        strength, sharpness, inner_ua = _tune(solver, inner, train, rows, folds, classes, reweight)
        del basis, inner
        every_row = np.arange(len(vectors))
        vectors = reweight(vectors, train, every_row)
        if small:
            kernel = _on_both_sides(reweight, kernel, train, every_row)
            coefficients, biases = solver.on_kernel(kernel, train.targets, strength)
            weights = coefficients.astype(np.float32) @ vectors / width
        else:
            weights, biases = solver.on_vectors(vectors, train.targets, strength)
    arrays |= {"weights": weights, "biases": biases, "sharpness": np.array(sharpness), "classes": np.array(classes)}
    return arrays, {solver.strength_name: strength, "inner UA": inner_ua}
