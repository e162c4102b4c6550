"""The methods of Tao et al. 2022: MSCRNN-A, its ablations, and the two networks that it is compared with."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ser_repro.errors import InputError
from ser_repro.features.cache import FrontEnd
from ser_repro.features.image import three_planes, to_image
from ser_repro.features.labelled import Arrays
from ser_repro.features.mel import ACRNN_MEL, MSCRNN_MEL
from ser_repro.features.scaling import moments
from ser_repro.methods.network import Network, segments
from ser_repro.methods.settings import Share
from ser_repro.methods.whisper_stream import WhisperStream
from ser_repro.training.task import Task

# ImageNet's channel means in Caffe's order, and its typical deviation, on the scale from 0 to 255.
PIXEL_MEANS = np.array([104.007, 116.669, 122.679], np.float32)
PIXEL_DEVIATION = 58.0


def _band_moments(task: Task) -> Arrays:
    """The training set's mean and deviation for each band of each plane, `(bands, 3)`."""
    planes = (three_planes(clip["log_mel"]) for clip in task.train.features)
    mean, deviation = moments(clip.reshape(len(clip), -1) for clip in planes)
    return {"mean": mean.reshape(-1, 3), "deviation": deviation.reshape(-1, 3)}


@dataclass(frozen=True, kw_only=True)
class ImageNetwork(Network):
    """A network that reads the three-plane image.

    `scaling` standardises each plane with the training set's moments ("plane"), each band of each plane ("band"), or
    each plane of each clip on its own ("clip"); "min-max" stretches each plane of each clip over a picture's range.
    """

    family = "alexnet"
    builder: ClassVar[str]
    scaling: Literal["plane", "band", "clip", "min-max"] = "plane"

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"log_mel": MSCRNN_MEL}

    def measure(self, task: Task) -> tuple[Arrays, dict[str, Any]]:
        pretrained = self.pretrained()
        # Caffe's weights expect pixel-sized values; torchvision's and random ones expect unit variance.
        gain = PIXEL_DEVIATION if pretrained and pretrained.variant == "caffe" else 1.0
        return _band_moments(task) | {"gain": np.array(gain, np.float32)}, {}

    def _scaled(self, planes: np.ndarray, arrays: Arrays) -> np.ndarray:
        mean, deviation = arrays["mean"], arrays["deviation"]
        if self.scaling == "plane":
            mean, deviation = mean.mean(0), np.sqrt((deviation**2).mean(0) + mean.var(0))
        elif self.scaling == "clip":
            mean, deviation = moments([planes])
        elif self.scaling == "min-max":
            pixel = np.maximum(np.ptp(planes, axis=(0, 1)), 1e-6) / 255
            mean, deviation = planes.min((0, 1)) + PIXEL_MEANS * pixel, PIXEL_DEVIATION * pixel
        return np.asarray((planes - mean) * (arrays["gain"] / deviation))

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        return [{"image": to_image(self._scaled(three_planes(clip["log_mel"]), arrays))}]

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder(self.builder, classes)

    def departures(self) -> list[str]:
        found, pretrained = super().departures(), self.pretrained()
        if self.builder in ("AlexNet", "PCRN") and pretrained and not pretrained.has_dense:
            found.append("fc6 and fc7 start at random, as the weight file lacks them")
        return found


@dataclass(frozen=True, kw_only=True)
class AlexNet(ImageNetwork):
    """AlexNet on the three-plane log-mel image."""

    name = "alexnet"
    builder = "AlexNet"


@dataclass(frozen=True, kw_only=True)
class Branched(ImageNetwork):
    units: int = 2048
    branch_pooling: Literal["global", "time"] = "global"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.branch_pooling == "time" and self.units % 8:
            raise InputError(f"{self.name}: with branch_pooling=time, units must be a multiple of 8; got {self.units}.")


@dataclass(frozen=True, kw_only=True)
class Msfcn(Branched):
    """AlexNet's trunk with a branch after each pool."""

    name = "msfcn"
    builder = "MSFCN"


@dataclass(frozen=True, kw_only=True)
class TwoStreams(ImageNetwork):
    """A network that also reads the log-mel frames, each band standardised on the training set."""

    holds_examples = False
    units: int = 2048
    pooling: Literal["last", "mean"] = "last"

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        frames = (clip["log_mel"] - arrays["mean"][:, 0]) / arrays["deviation"][:, 0]
        return [super().examples(clip, arrays)[0] | {"frames": frames}]


@dataclass(frozen=True, kw_only=True)
class Pcrn(TwoStreams):
    """AlexNet beside a one-way LSTM (Jiang et al. 2019)."""

    name = "pcrn"
    builder = "PCRN"
    caveat = "PCRN is reconstructed from its abstract"


@dataclass(frozen=True, kw_only=True)
class Mscrnn(TwoStreams, Branched):
    """MSFCN beside a Bi-LSTM, concatenated."""

    name = "mscrnn"
    builder = "MSCRNN"
    merge: Literal["sum", "concat"] = "sum"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.merge == "concat" and self.units % 2:
            raise InputError(f"{self.name}: with merge=concat, units must be even; got {self.units}.")


@dataclass(frozen=True, kw_only=True)
class Attending(Mscrnn):
    def explainers(self, model: Any) -> dict[str, Any]:
        from ser_repro.models import stream_weights_model

        return {"CNN weight": stream_weights_model(model)}


@dataclass(frozen=True, kw_only=True)
class MscrnnSA(Attending):
    """MSCRNN fused by single-head attention."""

    name = "mscrnn-sa"
    builder = "MSCRNNSA"
    single_head: Literal["paper", "code"] = "paper"

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder(self.builder, classes, attention=self.single_head)


@dataclass(frozen=True, kw_only=True)
class MscrnnA(Attending, WhisperStream):
    """MSCRNN fused by 16-head attention with a shortcut: the paper's proposal."""

    name = "mscrnn-a"
    builder = "MSCRNNA"
    caveat = "the attention score is a reconstruction"
    heads: int = 16
    attention_size: int = 128
    dropout: Share = 0.5
    attention: Literal["streams", "scalar", "features", "qkv"] = "streams"

    def front_ends(self) -> dict[str, FrontEnd]:
        return super().front_ends() | self.stream_front_ends()

    def measure(self, task: Task) -> tuple[Arrays, dict[str, Any]]:
        return super().measure(task)[0] | self.stream_scaling(task), {}

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        return [super().examples(clip, arrays)[0] | self.stream_inputs(clip, arrays)]

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder(self.builder, classes, embedding=self.stream_width(arrays))


@dataclass(frozen=True, kw_only=True)
class Acrnn(Network):
    """The 3-D attention CRNN of Chen et al. 2018, on 3 s segments."""

    name = "acrnn"
    caveat = "3D ACRNN is rebuilt from its own paper, with this paper's schedule"
    chooses_segment = True
    frames: ClassVar[int] = 300
    learning_rate: float = 1e-4
    epoch_choice: Literal["last", "validation"] = "validation"
    conv_layers: int = 5
    frequency_pool: Literal[2, 4] = 2

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"log_mel": ACRNN_MEL}

    def measure(self, task: Task) -> tuple[Arrays, dict[str, Any]]:
        return _band_moments(task), {}

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        planes = (three_planes(clip["log_mel"]) - arrays["mean"]) / arrays["deviation"]
        planes = np.pad(planes, [(0, max(0, self.frames - len(planes))), (0, 0), (0, 0)])
        return [{"planes": segment} for segment in segments(planes, self.frames)]

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder("ACRNN", classes, pool=(2, self.frequency_pool))
