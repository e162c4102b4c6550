"""A user's own Keras model as a method. The names and shapes of its inputs say what it is fed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ser_repro.audio import RATE
from ser_repro.errors import MethodError
from ser_repro.features.labelled import Arrays
from ser_repro.features.mel import HOP_SAMPLES, VGGISH, WINDOW_SAMPLES, LogMel
from ser_repro.features.smile import FeatureSet, Functionals
from ser_repro.fingerprint import source_of
from ser_repro.inputs import Crops, Frames, Image, Input, Planes, Samples, SelectedFunctionals
from ser_repro.methods.base import hidden
from ser_repro.methods.network import Network
from ser_repro.runtime import load_keras, load_models

if TYPE_CHECKING:
    import keras

type Build = Callable[[int], Any]  # from the number of classes to a keras.Model
type Shape = list[int | None]
FEATURE_SETS: dict[int, FeatureSet] = {384: "IS09", 988: "emobase", 1582: "IS10", 6373: "ComParE"}
INPUTS = (
    "image (rows, columns, 3), frames (None, bands) with length (), log_mel (frames, bands), "
    "planes (frames, bands, 3), functionals (at most 6373,) and waveform (samples,)"
)
TRIAL_CLASSES = 3


def _input_for(name: str, shape: Shape, *, pixel_sized: bool) -> Input:
    """A length that is left open is that of 3 s. Each input has features and arrays of its own."""
    own: dict[str, Any] = {"source": name, "prefix": f"{name}_"}
    match name, shape:
        case "image", [rows, columns, 3]:
            return Image(rows=rows or 227, columns=columns or 227, pixel_sized=pixel_sized, **own)
        case "frames", [None, int(bands)]:
            return Frames(front_end=LogMel(bands=bands), **own)
        case "log_mel", [frames, int(bands)]:
            frames = frames or 298
            samples = max(WINDOW_SAMPLES + (frames - 1) * HOP_SAMPLES, 3 * RATE if frames == 298 else 0)
            return Crops(front_end=replace(VGGISH, bands=bands, min_samples=samples), frames=frames, crop="all", **own)
        case "planes", [frames, int(bands), 3]:
            return Planes(front_end=LogMel(bands=bands), frames=frames or 300, **own)
        case "functionals", [int(width)] if width <= max(FEATURE_SETS):
            feature_set = FEATURE_SETS.get(width, "IS10" if width < 1582 else "ComParE")
            return SelectedFunctionals(front_end=Functionals(feature_set), keep=width, **own)
        case "waveform", [samples]:
            return Samples(length=samples or 3 * RATE, **own)
    raise MethodError(f"The model's input {name!r} of shape {tuple(shape)} cannot be fed. Inputs are {INPUTS}.")


def _has_caffe_trunk(model: "keras.Model") -> bool:
    """Whether AlexNet is in it with Caffe's weights: only that trunk has LRN, and random weights have no bias."""
    layers = {layer.name: layer for layer in model.layers}
    if any(_has_caffe_trunk(layer) for layer in layers.values() if hasattr(layer, "layers")):
        return True
    has_lrn = any(isinstance(layer, load_models().LocalResponseNormalization) for layer in layers.values())
    return has_lrn and "conv1" in layers and bool(np.any(layers["conv1"].bias.numpy()))


@dataclass(frozen=True, kw_only=True)
class OwnModel(Network):
    """The model that a user's function `build(classes)` returns."""

    name = "keras-model"

    epochs: int = 30
    learning_rate: float = 1e-3
    function: Build | None = hidden(None)
    # Read from the model when the method is resolved, and stored with it.
    input_shapes: dict[str, Shape] | None = None
    pixel_sized: bool = False

    def inputs(self) -> list[Input]:
        shapes = {name: shape for name, shape in (self.input_shapes or {}).items() if name != "length"}
        return [_input_for(name, shape, pixel_sized=self.pixel_sized) for name, shape in shapes.items()]

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        assert self.function, "a loaded model is trained again through --weights"
        keras = load_keras()
        model = self.function(classes)
        if not isinstance(model, keras.Model) or not getattr(model, "inputs", None):
            raise MethodError("build(classes) must return a keras.Model that starts from named keras.Input tensors.")
        if len(model.outputs) > 1:
            raise MethodError(f"The model must have one output, its probabilities; it has {len(model.outputs)}.")
        functional = keras.Model(model.inputs, model.outputs[0], name=model.name)  # with a list, it is fed by name
        if model.compiled:
            functional.compile(model.optimizer, model.loss)
        return functional

    def resolved(self) -> Self:
        if self.input_shapes is not None:
            return super().resolved()
        load_keras()
        from ser_repro.training.fitting import check_output, check_unshared

        model = self.build(TRIAL_CLASSES, {})
        check_unshared(model, self.build(TRIAL_CLASSES, {}))
        shapes = {tensor.name: list(tensor.shape[1:]) for tensor in model.inputs}
        method = replace(self, input_shapes=shapes, pixel_sized=_has_caffe_trunk(model))
        if ("frames" in shapes) != ("length" in shapes):
            raise MethodError("The model's inputs frames and length go together: frames are padded to the longest.")
        if sum(each.segmented for each in method.inputs()) > 1:
            raise MethodError("The model may have only one of the inputs log_mel, planes and waveform.")
        unseen = {"log_mel": 298, "planes": 300, "waveform": 3 * RATE}
        trial = {
            x.name: np.ones([1, *(n or unseen.get(x.name, 227) for n in x.shape[1:])], x.dtype) for x in model.inputs
        }
        check_output(model.predict_on_batch(trial), model.output_shape[-1])  # each job checks the number of classes
        return method.resolved()

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"source": source_of(self.function)}
