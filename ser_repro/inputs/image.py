"""The three-plane log-mel image (Tao et al. 2022, section 2.1)."""

from dataclasses import dataclass
from types import ModuleType
from typing import Literal

import numpy as np

from ser_repro.features.cache import FrontEnd
from ser_repro.features.image import IMAGE_SIZE, Array, three_planes, to_image
from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.features.mel import MSCRNN_MEL
from ser_repro.inputs.base import Details, Input, band_moments, frame_count
from ser_repro.inputs.crops import CROP_FRAMES, padded, segments

Scaling = Literal["plane", "band", "clip", "min-max"]
# ImageNet's channel means in Caffe's order, and its typical deviation, on the scale from 0 to 255.
PIXEL_MEANS = np.array([104.007, 116.669, 122.679], np.float32)
PIXEL_DEVIATION = 58.0
TIME_AND_BANDS = (-3, -2)


@dataclass(frozen=True, kw_only=True)
class Image(Input):
    """A whole clip, stretched to one picture.

    `scaling` standardises each plane with the training set's moments ("plane"), each band of each plane ("band"), or
    each plane of each clip on its own ("clip"); "min-max" stretches each plane of each clip over a picture's range.
    """

    name = "image"
    time_and_band_axes = (1, 0)

    front_end: FrontEnd = MSCRNN_MEL
    scaling: Scaling = "plane"
    pixel_sized: bool = False  # Caffe's weights expect such values; torchvision's and random ones expect unit variance
    rows: int = IMAGE_SIZE
    columns: int = IMAGE_SIZE

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        gain = np.array(PIXEL_DEVIATION if self.pixel_sized else 1.0, np.float32)
        return band_moments(self, train, known) | {"gain": gain}, {}

    def scaled_planes(self, log_mel: Array, arrays: Arrays, xp: ModuleType) -> Array:
        planes = three_planes(log_mel, xp)
        mean = arrays[f"{self.prefix}mean"]
        deviation = arrays[f"{self.prefix}deviation"]
        if self.scaling == "plane":
            deviation = np.sqrt((deviation**2).mean(0) + mean.var(0))
            mean = mean.mean(0)
        elif self.scaling == "clip":
            mean = xp.mean(planes, axis=TIME_AND_BANDS, keepdims=True)
            deviation = xp.std(planes, axis=TIME_AND_BANDS, keepdims=True)
            deviation = xp.where(deviation > 0, deviation, 1)
        elif self.scaling == "min-max":
            lowest = xp.min(planes, axis=TIME_AND_BANDS, keepdims=True)
            highest = xp.max(planes, axis=TIME_AND_BANDS, keepdims=True)
            pixel = xp.maximum(highest - lowest, 1e-6) / 255
            mean = lowest + pixel * PIXEL_MEANS
            deviation = pixel * PIXEL_DEVIATION
        return (planes - mean) * (float(arrays["gain"]) / deviation)

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        return {"image": to_image(self.scaled_planes(features, arrays, xp), (self.rows, self.columns), xp)}


@dataclass(frozen=True, kw_only=True)
class ImageSegments(Image):
    """One picture for each stretch of `frames` frames, every `hop` frames (Zhang et al. 2018), and their number."""

    name = "segments"

    frames: int = 64
    hop: int = 30

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        planes = padded(self.scaled_planes(features, arrays, xp), self.frames, -3, xp)
        starts = xp.arange(0, xp.shape(planes)[-3] - self.frames + 1, self.hop)
        stretches = xp.take(planes, starts[:, None] + xp.arange(self.frames), axis=-3)
        return {
            "segments": to_image(stretches, (self.rows, self.columns), xp),
            "length": frame_count(stretches[..., 0, 0], xp),
        }


@dataclass(frozen=True, kw_only=True)
class ImageCrops(Image):
    """Beyond the paper: pictures of `frames` frames each that cover the clip, so that all have one time scale."""

    segmented = True

    frames: int = CROP_FRAMES

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        crops = segments(self.scaled_planes(features, arrays, xp), self.frames, -3, xp)
        return {"image": to_image(crops, (self.rows, self.columns), xp)}
