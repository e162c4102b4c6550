"""Two ways to fit a hyperplane for each pair of classes, with the classes weighted equally.

Each works on a kernel matrix, which is much the faster on a small corpus, and on the vectors themselves, which takes
time in proportion to a large one. The kernel is the dot product divided by the number of features, so that one grid of
strengths suits any width. A positive margin speaks for the pair's first class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

# From data, class numbers and a strength to `(pairs, clips or features)` coefficients and `(pairs,)` biases.
Fit = Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Solver:
    strength_name: str
    strengths: tuple[float, ...]  # of equally good ones, the first is taken
    on_kernel: Fit
    on_vectors: Fit
    kernel_rows: int  # the most rows for which the kernel form is used


def _svm_on_kernel(kernel: np.ndarray, targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.svm import SVC

    machine = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(kernel, targets)
    pairs = list(combinations(range(len(machine.classes_)), 2))
    coefficients, supports = np.zeros((len(pairs), len(targets))), targets[machine.support_]
    for row, (first, second) in enumerate(pairs):
        for own, rival in ((first, second - 1), (second, first)):  # libsvm's layout
            coefficients[row, machine.support_[supports == own]] = machine.dual_coef_[rival, supports == own]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case round
    return sign * coefficients, sign * machine.intercept_


def _svm_on_vectors(vectors: np.ndarray, targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.svm import LinearSVC

    counts = np.bincount(targets)
    balance, machines = len(targets) / len(counts) / counts, []
    for first, second in combinations(range(len(counts)), 2):
        rows = np.isin(targets, (first, second))
        machine = LinearSVC(C=cost / vectors.shape[1], loss="hinge", intercept_scaling=10, tol=0.01, random_state=0)
        machines.append(machine.fit(vectors[rows], targets[rows] == first, balance[targets[rows]]))
    return np.concatenate([m.coef_ for m in machines]), np.concatenate([m.intercept_ for m in machines])


def _averaging(targets: np.ndarray) -> np.ndarray:
    """`(classes, clips)`: the matrix that takes each class's mean."""
    counts = np.bincount(targets)
    return np.asarray((np.eye(len(counts))[targets] / counts).T)


def _solve(scatter: np.ndarray, shrinkage: float, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_factor, cho_solve

    scatter[np.diag_indices_from(scatter)] += shrinkage
    return np.asarray(cho_solve(cho_factor(scatter, overwrite_a=True), right))


def _pairwise(directions: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each class's discriminant direction and mean. The boundary lies halfway between two means."""
    first, second = np.triu_indices(len(means), 1)
    normals = directions[first] - directions[second]
    return normals, -np.einsum("ij,ij->i", normals, means[first] + means[second]) / 2


def _lda_on_kernel(kernel: np.ndarray, targets: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """`_lda_on_vectors` by Woodbury's identity."""
    averaging = _averaging(targets)

    def centred(rows: np.ndarray) -> np.ndarray:
        return np.asarray(rows - (averaging @ rows)[targets])

    means = averaging @ kernel
    within = centred(_solve(centred(centred(kernel).T), shrinkage, centred(means.T)))
    return _pairwise(averaging - within.T, means)


def _lda_on_vectors(vectors: np.ndarray, targets: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis, with `shrinkage` added to the diagonal of the scatter within classes."""
    means, width = _averaging(targets).astype(np.float32) @ vectors, vectors.shape[1]
    centred = vectors - means[targets]
    scatter = (centred.T @ centred).astype(np.float64)
    return _pairwise(shrinkage * _solve(scatter, shrinkage * width, means.T).T, means)


SVM = Solver("C x features", (0.3, 1.0, 3.0, 30.0), _svm_on_kernel, _svm_on_vectors, 4000)
LDA = Solver("shrinkage", (1.0, 0.3, 3.0), _lda_on_kernel, _lda_on_vectors, 6500)
