"""Training rows with their scatter reweighted. A discriminant avoids the directions in which a class is scattered."""

import numpy as np

from ser_repro.features.labelled import Labelled

COPY_WEIGHT = 3.0  # of the scatter among a recording and its perturbed copies, which says nothing about the label
VOICE_SHARE = 0.75  # of a speaker's offset is taken away, as a few voices would rule out directions that show emotion
DOUBTED_ROWS = 20  # an offset that rests on this many rows is halved, as it is partly those clips' own
COLUMNS_AT_ONCE = 256  # bounds the memory


def _group_means(rows: np.ndarray, groups: np.ndarray, zeros: int = 0) -> np.ndarray:
    """For each row, the mean of its group's rows and of `zeros` more that are zero."""
    from scipy.sparse import csr_array

    shares = 1 / (np.bincount(groups)[groups] + zeros)
    averaging = csr_array((shares.astype(rows.dtype), (groups, np.arange(len(rows)))))
    return np.asarray((averaging @ rows)[groups])


def reweighted(rows: np.ndarray, train: Labelled, chosen: np.ndarray) -> np.ndarray:
    """The `chosen` rows of `train`, with copies further apart and speakers closer together.

    It is linear in `rows`, so it can be applied to each side of a kernel matrix as well as to vectors.
    """
    recordings = np.arange(len(train.targets))
    recordings[train.real : train.real + len(train.originals)] = train.originals
    recordings = recordings[chosen]
    _, speakers = np.unique(np.array(train.speakers, str)[recordings], return_inverse=True)
    result = np.empty(rows.shape, rows.dtype)
    for start in range(0, rows.shape[1], COLUMNS_AT_ONCE):
        columns = np.s_[:, start : start + COLUMNS_AT_ONCE]
        part = np.ascontiguousarray(rows[columns])
        centres = _group_means(part, recordings)
        offsets = _group_means(part - _group_means(part, train.targets[chosen]), speakers, DOUBTED_ROWS)
        result[columns] = centres + COPY_WEIGHT**0.5 * (part - centres) - VOICE_SHARE * offsets
    return result
