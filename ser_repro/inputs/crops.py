"""Inputs of a fixed duration: one crop of a clip, or segments that cover it."""

from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType
from typing import Literal

import numpy as np

from ser_repro.audio import RATE
from ser_repro.features.cache import FrontEnd
from ser_repro.features.image import Array, three_planes
from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.features.mel import ACRNN_MEL, VGGISH
from ser_repro.inputs.base import Details, Input, band_moments
from ser_repro.storage import seed_from

PADDED_VGGISH = replace(VGGISH, min_samples=3 * RATE)
LONGEST_CROPPED = 4000  # frames: 40 s. A longer clip is cropped as one of this length is.
CROP_FRAMES = 114  # two columns of a picture for each frame


def padded(x: Array, size: int, axis: int, xp: ModuleType) -> Array:
    """`x` with zeros at the end of `axis`, up to `size`."""
    widths = [[0, 0] for _ in x.shape]
    widths[axis][1] = xp.maximum(size - xp.shape(x)[axis], 0)
    return xp.pad(x, widths)


def segments(x: Array, size: int, axis: int, xp: ModuleType = np) -> Array:
    """The fewest evenly spread stretches of `size` along `axis` that cover all of it. Their axis comes before it."""
    x = padded(x, size, axis, xp)
    length = xp.shape(x)[axis]
    count = (length + size - 1) // size
    step = xp.array(length - size, "float32") / xp.array(xp.maximum(count - 1, 1), "float32")
    starts = xp.array(xp.round(xp.array(xp.arange(count), "float32") * step), "int32")
    starts = xp.minimum(starts, length - size)
    return xp.take(x, starts[:, None] + xp.arange(size), axis=axis)


@cache
def _crop_starts(size: int) -> np.ndarray:
    """By a clip's length. Drawn from that alone, the crop is the same in training, scoring and any file format."""
    lengths = range(LONGEST_CROPPED + 1)
    return np.array([seed_from("crop", length) % max(length - size + 1, 1) for length in lengths], np.int32)


@dataclass(frozen=True, kw_only=True)
class Crops(Input):
    """Three seconds of VGGish's log-mels, unscaled: "one" crop as in Tu et al. 2023, or "all" of the clip."""

    name = "log_mel"
    segmented = True
    time_and_band_axes = (0, 1)

    front_end: FrontEnd = PADDED_VGGISH
    frames: int = 298
    crop: Literal["one", "all"] = "one"

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        if self.crop == "all":
            return {"log_mel": segments(features, self.frames, -2, xp)}
        length = xp.minimum(xp.shape(features)[-2], LONGEST_CROPPED)
        start = xp.take(_crop_starts(self.frames), length, axis=0)
        return {"log_mel": xp.take(features, start + xp.arange(self.frames)[None], axis=-2)}


@dataclass(frozen=True, kw_only=True)
class Planes(Input):
    """Segments of log-mels and their two deltas, standardised by band and plane (Chen et al. 2018)."""

    name = "planes"
    segmented = True
    time_and_band_axes = (0, 1)

    front_end: FrontEnd = ACRNN_MEL
    frames: int = 300

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        return band_moments(self, train, known), {}

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        planes = (three_planes(features, xp) - arrays[f"{self.prefix}mean"]) / arrays[f"{self.prefix}deviation"]
        return {"planes": segments(planes, self.frames, -3, xp)}


@dataclass(frozen=True)
class RawSamples(FrontEnd):
    """The waveform as it is."""

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return np.asarray(samples, np.float32)


@dataclass(frozen=True, kw_only=True)
class Samples(Input):
    """Segments of the waveform at 16 kHz."""

    name = "waveform"
    segmented = True

    front_end: FrontEnd = RawSamples()
    source: str = "samples"
    length: int = 3 * RATE

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        return {"waveform": segments(features, self.length, -1, xp)}
