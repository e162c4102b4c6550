"""Three networks that Table 3 of Tao et al. 2022 quotes, each rebuilt from what is known of its own paper."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Literal

from ser_repro.errors import MethodError
from ser_repro.features.labelled import Arrays
from ser_repro.features.mel import LogMel
from ser_repro.inputs import Frames, Image, ImageSegments, Input, Planes, Scaling
from ser_repro.methods.base import extra
from ser_repro.methods.mscrnn import missing_dense_layers
from ser_repro.methods.network import EpochChoice, Network
from ser_repro.methods.settings import Share
from ser_repro.runtime import load_keras, load_models
from ser_repro.training.classifier import Classifier
from ser_repro.training.networks import Trained
from ser_repro.training.task import Task

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True, kw_only=True)
class Pcrn(Network):
    """AlexNet beside a one-way LSTM (Jiang et al. 2019)."""

    name = "pcrn"
    family = "alexnet"
    caveat = "PCRN is reconstructed from its abstract"

    # The schedule of Tao et al., who also train it
    epochs: int = 200
    learning_rate: float = 1e-5
    batch_size: int = 32
    scaling: Scaling = "plane"
    units: int = 2048
    pooling: Literal["last", "mean"] = "last"

    def inputs(self) -> list[Input]:
        return [Image(scaling=self.scaling, pixel_sized=self.has_caffe_weights), Frames()]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().PCRN(classes=classes, weights=self.builder_weights, units=self.units, pooling=self.pooling)

    def departures(self) -> list[str]:
        return super().departures() + missing_dense_layers(self)


@dataclass(frozen=True, kw_only=True)
class Acrnn(Network):
    """The 3-D attention CRNN of Chen et al. 2018, on 3 s segments."""

    name = "acrnn"
    caveat = "3D ACRNN is rebuilt from its own paper, which states no number of epochs"
    segment_pooling = "max"

    epochs: int = 200
    learning_rate: float = 1e-4
    batch_size: int = 40
    epoch_choice: EpochChoice = "validation"
    # The paper standardises each waveform. Any fixed level is the same, as each band is standardised afterwards.
    level: Literal["recorded", "normalised"] = "normalised"
    conv_layers: int = 5
    # Where the paper and its authors' code differ, the first choice is the paper's.
    frequency_pool: Literal[2, 4] = 2
    nesterov: bool = extra(False, default=True)
    batch_norm: Literal["dense", "linear"] = extra("linear", default="dense")

    def inputs(self) -> list[Input]:
        return [Planes()]

    def optimizer(self) -> "keras.optimizers.Optimizer":
        optimizers = load_keras().optimizers
        return optimizers.Nadam(self.learning_rate) if self.nesterov else optimizers.Adam(self.learning_rate)

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().ACRNN(
            classes=classes, conv_layers=self.conv_layers, pool=(2, self.frequency_pool), batch_norm=self.batch_norm
        )


@dataclass(frozen=True, kw_only=True)
class DcnnDtpm(Network):
    """AlexNet on short segments, a temporal pyramid and a linear SVM (Zhang et al. 2018).

    AlexNet is first fine-tuned on the segments, each with its clip's label. The SVM then learns from the pyramids.
    """

    name = "dcnn-dtpm"
    family = "alexnet"
    caveat = "DCNN-DTPM is reconstructed from its abstract and from other people's code"
    prediction_batch = 1  # a clip has many pictures

    epochs: int = 300
    learning_rate: float = 1e-3
    momentum: Share = 0.9
    batch_size: int = 30
    scaling: Scaling = "plane"
    p: float = 1.0  # of the pyramid's Lp pooling; the paper learns it

    def inputs(self) -> list[Input]:
        front_end = LogMel(lower_edge_hertz=20)
        return [ImageSegments(front_end=front_end, scaling=self.scaling, pixel_sized=self.has_caffe_weights)]

    def optimizer(self) -> "keras.optimizers.Optimizer":
        return load_keras().optimizers.SGD(self.learning_rate, self.momentum)

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        """The network that is fine-tuned."""
        return load_models().AlexNet(classes=classes, weights=self.builder_weights)

    def learn(self, task: Task) -> Classifier:
        load_keras()
        from ser_repro.training.linear_layers import with_linear_svm

        if self.saved:
            raise MethodError("dcnn-dtpm cannot start from a saved model, as its SVM is fitted in one go.")
        # AlexNet's epochs are not the whole method's, so nobody watches them.
        first_stage = _OnSegments(**{field.name: getattr(self, field.name) for field in fields(self)})
        alexnet = first_stage.learn(replace(task, after_epoch=lambda epoch, classifier: None))
        assert isinstance(alexnet, Trained)
        trunk = pretrained.variant if (pretrained := self.pretrained()) else None
        pyramid = load_models().DCNNDTPM(include_top=False, weights=None, trunk=trunk, p=self.p)
        for layer in pyramid.layers:
            if layer.weights:
                layer.set_weights(alexnet.model.get_layer(layer.name).get_weights())
        reader = self.reader(alexnet.arrays)
        model, chosen = with_linear_svm(pyramid, reader.examples, task)
        trained = Trained(model, reader, alexnet.arrays)
        trained.details = alexnet.details | chosen
        return trained

    def departures(self) -> list[str]:
        return super().departures() + missing_dense_layers(self)


class _OnSegments(DcnnDtpm):
    """DCNN-DTPM's first stage, in which each segment is an example of its own."""

    prediction_batch = 32
    learn = Network.learn

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        (whole,) = super().examples(clip, arrays)
        return [{"image": image} for image in whole["segments"]]
