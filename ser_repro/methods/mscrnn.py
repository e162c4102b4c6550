"""The methods of Tao et al. 2022: MSCRNN-A, and the ablations that lead up to it.

Each has the schedule of the paper's section 3.3: Adam at 1e-5 for 200 epochs. The batch size is not stated there.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ser_repro.features.labelled import Arrays
from ser_repro.features.smile import FeatureSet, Functionals
from ser_repro.inputs import AllFunctionals, FrameCrops, Frames, Image, ImageCrops, Input, Scaling
from ser_repro.inputs.vectors import embedding_width
from ser_repro.methods.base import extra, hidden
from ser_repro.methods.network import Network
from ser_repro.methods.settings import Share
from ser_repro.methods.whisper import Whisper
from ser_repro.methods.whisper_stream import embedding_inputs, stream_of
from ser_repro.runtime import load_models
from ser_repro.widths import check_units

if TYPE_CHECKING:
    import keras


def missing_dense_layers(method: Network) -> list[str]:
    """The departure of a network that uses AlexNet's fc6 and fc7, if its weight file has only convolutions."""
    pretrained = method.pretrained()
    lacking = pretrained is not None and not pretrained.has_dense
    return ["fc6 and fc7 start at random, as the weight file lacks them"] if lacking else []


@dataclass(frozen=True, kw_only=True)
class MscrnnA(Network):
    """MSCRNN fused by 16-head attention with a shortcut: the paper's proposal."""

    name = "mscrnn-a"
    family = "alexnet"
    caveat = "the attention score is a reconstruction"

    # Section 3.3: the schedule
    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    # Sections 2.1 and 2.2: the image and MSFCN
    scaling: Scaling = "plane"
    units: int = 2048
    branch_pooling: Literal["global", "time"] = "global"
    # Section 2.3: the Bi-LSTM
    pooling: Literal["last", "mean"] = "last"
    merge: Literal["sum", "concat"] = "sum"
    # Section 2.4: the fusion
    heads: int = 16
    attention_size: int = 128
    dropout: Share = 0.5
    attention: Literal["streams", "scalar", "features", "qkv"] = "streams"
    # Beyond the paper: crops of 1.14 s in the place of one stretched picture
    fixed_time_scale: bool = extra(False)
    # Beyond the paper: openSMILE's functionals, Whisper's vector or both as a third stream
    functionals: Literal["none", FeatureSet] = extra()
    whisper: str = extra()
    encoder: Path | None = hidden(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_units(self.units, merge=self.merge, branch_pooling=self.branch_pooling)

    def inputs(self) -> list[Input]:
        inputs = [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights), Frames()]
        if self.fixed_time_scale:
            inputs = [ImageCrops(scaling=self.scaling, pixel_sized=self.has_caffe_weights), FrameCrops()]
        if self.functionals != "none":
            inputs.append(AllFunctionals(front_end=Functionals(self.functionals)))
        return [*inputs, *embedding_inputs(self.whisper_stream())]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MSCRNNA(
            classes=classes,
            weights=self.builder_weights,
            units=self.units,
            branch_pooling=self.branch_pooling,
            pooling=self.pooling,
            merge=self.merge,
            heads=self.heads,
            attention_size=self.attention_size,
            dropout=self.dropout,
            attention=self.attention,
            embedding=embedding_width(arrays),
        )

    def explainers(self, model: "keras.Model") -> dict[str, "keras.Model"]:
        return {"CNN weight": load_models().stream_weights_model(model)}

    def whisper_stream(self) -> Whisper | None:
        return stream_of(self.whisper, self.encoder)


@dataclass(frozen=True, kw_only=True)
class AlexNet(Network):
    """AlexNet on the three-plane log-mel image."""

    name = "alexnet"
    family = "alexnet"

    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    scaling: Scaling = "plane"

    def inputs(self) -> list[Input]:
        return [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights)]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().AlexNet(classes=classes, weights=self.builder_weights)

    def departures(self) -> list[str]:
        return super().departures() + missing_dense_layers(self)


@dataclass(frozen=True, kw_only=True)
class Msfcn(Network):
    """AlexNet's trunk with a branch after each pool."""

    name = "msfcn"
    family = "alexnet"

    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    scaling: Scaling = "plane"
    units: int = 2048
    branch_pooling: Literal["global", "time"] = "global"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_units(self.units, branch_pooling=self.branch_pooling)

    def inputs(self) -> list[Input]:
        return [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights)]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MSFCN(
            classes=classes, weights=self.builder_weights, units=self.units, branch_pooling=self.branch_pooling
        )


@dataclass(frozen=True, kw_only=True)
class Mscrnn(Network):
    """MSFCN beside a Bi-LSTM, concatenated."""

    name = "mscrnn"
    family = "alexnet"

    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    scaling: Scaling = "plane"
    units: int = 2048
    branch_pooling: Literal["global", "time"] = "global"
    pooling: Literal["last", "mean"] = "last"
    merge: Literal["sum", "concat"] = "sum"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_units(self.units, merge=self.merge, branch_pooling=self.branch_pooling)

    def inputs(self) -> list[Input]:
        return [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights), Frames()]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MSCRNN(
            classes=classes,
            weights=self.builder_weights,
            units=self.units,
            branch_pooling=self.branch_pooling,
            pooling=self.pooling,
            merge=self.merge,
        )


@dataclass(frozen=True, kw_only=True)
class MscrnnSA(Network):
    """MSCRNN fused by single-head attention."""

    name = "mscrnn-sa"
    family = "alexnet"

    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    scaling: Scaling = "plane"
    units: int = 2048
    branch_pooling: Literal["global", "time"] = "global"
    pooling: Literal["last", "mean"] = "last"
    merge: Literal["sum", "concat"] = "sum"
    single_head: Literal["paper", "code"] = "paper"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_units(self.units, merge=self.merge, branch_pooling=self.branch_pooling)

    def inputs(self) -> list[Input]:
        return [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights), Frames()]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MSCRNNSA(
            classes=classes,
            weights=self.builder_weights,
            units=self.units,
            branch_pooling=self.branch_pooling,
            pooling=self.pooling,
            merge=self.merge,
            attention=self.single_head,
        )

    def explainers(self, model: "keras.Model") -> dict[str, "keras.Model"]:
        return {"CNN weight": load_models().stream_weights_model(model)}
