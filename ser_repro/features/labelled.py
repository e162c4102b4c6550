"""The features of many clips, with and without their classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser_repro.features.cache import Lazy

type Arrays = dict[str, np.ndarray]
type Features = Lazy[Arrays]  # for each clip, one array for each front end


@dataclass(frozen=True)
class Labelled:
    """Features with a class number for each clip. The first `real` are recordings, and the rest are made from them."""

    features: Features
    targets: np.ndarray
    speakers: list[str | None]
    real: int
    groups: Sequence[str] = ()  # for each recording; pieces of one clip, and duplicates, have the same
    originals: Sequence[int] = ()  # for each perturbed copy, the row of its recording


def vectors_of(features: Features, name: str = "vector") -> np.ndarray:
    """`(clips, width)`, for a front end that gives one vector for a clip."""
    return np.stack([clip[name] for clip in features])
