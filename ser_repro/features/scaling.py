"""Means and deviations of features, gathered one clip at a time."""

from collections.abc import Iterable, Sequence
from types import ModuleType

import numpy as np

from ser_repro.errors import InputError
from ser_repro.features.cache import Lazy
from ser_repro.features.labelled import Arrays

MIN_CLIPS_PER_SPEAKER = 4
# Standardised vectors are held to this many deviations, so that one wild feature cannot decide a clip.
BOUND = 10.0


def moments(arrays: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation along the last axis's columns, over all rows. A constant column gets deviation 1."""
    count, origin, total, squares = 0, np.zeros(1), np.zeros(1), np.zeros(1)
    for array in arrays:
        rows = array.reshape(-1, array.shape[-1]).astype(np.float64)
        origin = origin if count else rows[0].copy()  # keeps the sums small, and exact for a constant
        rows -= origin
        count, total, squares = count + len(rows), total + rows.sum(0), squares + np.einsum("ij,ij->j", rows, rows)
    deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0)).astype(np.float32)
    return (total / count + origin).astype(np.float32), np.where(deviation > 0, deviation, np.float32(1))


def fit_scaling(vectors: Iterable[np.ndarray], prefix: str = "") -> Arrays:
    """The arrays that `standardised` needs. `prefix` keeps those of several inputs apart."""
    mean, deviation = moments(vectors)
    return {f"{prefix}mean": mean, f"{prefix}deviation": deviation}


def standardised(vectors: np.ndarray, arrays: Arrays, prefix: str = "", xp: ModuleType = np) -> np.ndarray:
    scaled = vectors - arrays[f"{prefix}mean"]
    scaled /= arrays[f"{prefix}deviation"]
    return np.clip(scaled, -BOUND, BOUND, out=scaled) if xp is np else xp.clip(scaled, -BOUND, BOUND)


def per_speaker(features: Lazy[np.ndarray], speakers: Sequence[str | None]) -> Lazy[np.ndarray]:
    """Standardise each clip with the moments of its speaker's clips among those given. No label is used."""
    members: dict[str | None, list[int]] = {}
    for index, speaker in enumerate(speakers):
        members.setdefault(speaker, []).append(index)
    for speaker, indices in members.items():
        if len(indices) < MIN_CLIPS_PER_SPEAKER:
            raise InputError(
                f"Speaker normalisation needs at least {MIN_CLIPS_PER_SPEAKER} clips of each speaker at a time; "
                f"{f'speaker {speaker}' if speaker else 'this call'} has {len(indices)}."
            )
    measured = {speaker: moments(features[i] for i in indices) for speaker, indices in members.items()}

    def read(index: int) -> np.ndarray:
        mean, deviation = measured[speakers[index]]
        return np.asarray((features[index] - mean) / deviation)

    return Lazy(len(features), read)
