"""The log-mel frames that an LSTM reads (Tao et al. 2022, section 2.3)."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from ser_repro.features.cache import FrontEnd
from ser_repro.features.image import Array
from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.features.mel import MSCRNN_MEL
from ser_repro.inputs.base import Details, Input, band_moments, frame_count
from ser_repro.inputs.crops import CROP_FRAMES, segments


@dataclass(frozen=True, kw_only=True)
class Frames(Input):
    """All frames of a clip, with each band standardised on the training set, and their number."""

    name = "frames"
    time_and_band_axes = (0, 1)

    front_end: FrontEnd = MSCRNN_MEL

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        return band_moments(self, train, known), {}

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        mean = arrays[f"{self.prefix}mean"][:, 0]  # of the static plane
        deviation = arrays[f"{self.prefix}deviation"][:, 0]
        return {"frames": (features - mean) / deviation, "length": frame_count(features, xp)}


@dataclass(frozen=True, kw_only=True)
class FrameCrops(Frames):
    """Beyond the paper: the frames of each picture of `ImageCrops`."""

    segmented = True

    frames: int = CROP_FRAMES

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        crops = segments(super().values(features, arrays, xp)["frames"], self.frames, -2, xp)
        return {"frames": crops, "length": frame_count(crops, xp)}
