"""Input: a front end, what is measured on the training clips, and how one clip becomes a model's input."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from ser_repro.features.cache import FrontEnd
from ser_repro.features.image import Array, three_planes
from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.features.scaling import moments

type Details = dict[str, Any]  # what was chosen, for the run record


@dataclass(frozen=True, kw_only=True)
class Input(ABC):
    """`values` is written once: for one clip in NumPy, and with `xp=keras.ops` for a batch inside a Keras model."""

    name: ClassVar[str]  # of the model's input
    segmented: ClassVar[bool] = False  # whether `values` has a first axis of segments, each of them one example
    fits_in_a_model: ClassVar[bool] = True  # whether its front end can be computed inside a Keras or ONNX model
    time_and_band_axes: ClassVar[tuple[int, int] | None] = None  # of one example, for SpecAugment

    front_end: FrontEnd
    source: str = "log_mel"  # the name of the front end's features
    prefix: str = ""  # of the names of its arrays, where those of two inputs must be kept apart

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        """The arrays that `values` needs, beyond those `known` from the model's other inputs."""
        return {}, {}

    @abstractmethod
    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        """The model's inputs, by name, from the front end's features."""


def band_moments(of: Input, train: Labelled, known: Arrays) -> Arrays:
    """The training set's mean and deviation for each band of each of the three planes, `(bands, 3)`."""
    if f"{of.prefix}mean" in known:
        return {}
    planes = (three_planes(clip[of.source]) for clip in train.features)
    mean, deviation = moments(clip.reshape(len(clip), -1) for clip in planes)
    return {f"{of.prefix}mean": mean.reshape(-1, 3), f"{of.prefix}deviation": deviation.reshape(-1, 3)}


def frame_count(frames: Array, xp: ModuleType) -> Array:
    """The model's input "length", for `(frames, bands)`."""
    return xp.array(xp.sum(xp.ones_like(frames[..., 0]), axis=-1), "int32")


def measure_all(inputs: Sequence[Input], train: Labelled) -> tuple[Arrays, Details]:
    arrays: Arrays = {}
    details: Details = {}
    for each in inputs:
        more_arrays, more_details = each.measure(train, arrays)
        arrays |= more_arrays
        details |= more_details
    return arrays, details


def examples_of(inputs: Sequence[Input], clip: Arrays, arrays: Arrays) -> list[Arrays]:
    """One example for each segment of a clip. Vectors of one name are joined, and every segment gets them."""
    whole: Arrays = {}
    segmented: Arrays = {}
    for each in inputs:
        found = segmented if each.segmented else whole
        for name, value in each.values(clip[each.source], arrays).items():
            found[name] = np.concatenate([found[name], value]) if name in found else value
    segments = [dict(zip(segmented, row, strict=True)) for row in zip(*segmented.values(), strict=True)]
    return [segment | whole for segment in segments or [{}]]
