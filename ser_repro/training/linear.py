"""A linear classifier on one vector per clip, tuned and calibrated on inner folds."""

from typing import Any

import numpy as np

from ser_repro.evaluation.metrics import unweighted_accuracy
from ser_repro.features.labelled import Arrays, Features, Labelled, vectors_of
from ser_repro.features.scaling import fit_scaling, standardised
from ser_repro.training.classifier import Classifier, softmax
from ser_repro.training.hyperplanes import Solver

INNER_FOLDS = 3
# A kernel matrix grows with the square of the corpus, so it is made for this many clips at most.
KERNEL_CLIPS = 4000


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


def inner_folds(speakers: list[Any], random: np.random.Generator) -> np.ndarray:
    """A fold number for each clip: by speaker where there are several, and at random otherwise."""
    names = sorted(set(speakers), key=str)
    if len(names) < 2:
        return random.permutation(len(speakers)) % INNER_FOLDS
    fold_of = {name: index % INNER_FOLDS for index, name in enumerate(names)}
    return np.array([fold_of[speaker] for speaker in speakers])


def _tune(
    solver: Solver, kernel: np.ndarray, targets: np.ndarray, folds: np.ndarray, classes: int
) -> tuple[float, float, float | None]:
    """The strength with the best UA on inner folds, the sharpness with the best likelihood there, and that UA."""
    usable = [fold for fold in np.unique(folds) if len(np.unique(targets[folds != fold])) == classes]
    if not usable:
        return solver.strengths[-1], 1.0, None
    scores: dict[float, list[np.ndarray]] = {strength: [] for strength in solver.strengths}
    for fold in usable:
        fitted = folds != fold
        inside, across = kernel[np.ix_(fitted, fitted)], kernel[np.ix_(~fitted, fitted)]
        for strength, found in scores.items():
            coefficients, biases = solver.on_kernel(inside, targets[fitted], strength)
            found.append(_class_scores(across @ coefficients.T + biases, classes))
    truth = np.concatenate([targets[folds == fold] for fold in usable])
    recall = {strength: unweighted_accuracy(truth, np.concatenate(s).argmax(1)) for strength, s in scores.items()}
    strength = max(recall, key=recall.__getitem__)
    # Platt's soft targets keep the sharpness finite where the inner folds make no mistake.
    doubt = 1 / (len(truth) + 2)
    wanted = np.where(np.eye(classes)[truth], 1 - doubt, doubt / (classes - 1)) / np.bincount(truth)[truth, None]
    held_out = np.concatenate(scores[strength])
    grid = np.geomspace(0.1, 100, 70) / max(held_out.std(), 1e-12)
    likelihood = [np.sum(wanted * np.log(softmax(sharpness * held_out) + 1e-300)) for sharpness in grid]
    return strength, float(grid[np.argmax(likelihood)]), round(recall[strength], 2)


def fit_linear(solver: Solver, train: Labelled, classes: int, seed: int) -> tuple[Arrays, dict[str, Any]]:
    """The arrays of a `LinearClassifier`, and what was chosen."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    vectors, random = vectors_of(train.features), np.random.default_rng(seed)
    arrays = fit_scaling(vectors)
    vectors, width, small = standardised(vectors, arrays), vectors.shape[1], len(vectors) <= KERNEL_CLIPS
    # Tuning uses recordings only: a mix would carry its parents across the inner folds.
    tuning = np.sort(random.permutation(train.real)[:KERNEL_CLIPS])
    folds = inner_folds([train.speakers[index] for index in tuning], random)
    # On one thread sums have one order, so that workers with any number of cores give the same numbers.
    with threadpool_limits(1):
        basis = vectors if small else vectors[tuning]
        kernel = (basis @ basis.T).astype(np.float64) / width
        recorded = kernel[: len(tuning), : len(tuning)]
        strength, sharpness, inner_ua = _tune(solver, recorded, train.targets[tuning], folds, classes)
        if small:
            coefficients, biases = solver.on_kernel(kernel, train.targets, strength)
            weights = coefficients.astype(np.float32) @ vectors / width
        else:
            weights, biases = solver.on_vectors(vectors, train.targets, strength)
    arrays |= {"weights": weights, "biases": biases, "sharpness": np.array(sharpness), "classes": np.array(classes)}
    return arrays, {solver.strength_name: strength, "inner UA": inner_ua}
