"""A trained network with its front end: from a waveform to probabilities, in one Keras model."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

from ser_repro import inputs as input_kinds
from ser_repro.audio import FULL_SCALE
from ser_repro.features.image import Array
from ser_repro.features.labelled import Arrays
from ser_repro.features.mel import HOP_SAMPLES, WINDOW_SAMPLES, LogMel
from ser_repro.features.sounds import SPEECH_RMS
from ser_repro.inputs import Input
from ser_repro.inputs.crops import RawSamples, padded


@keras.saving.register_keras_serializable("ser_repro")
class Levelling(keras.layers.Layer):
    """Bring each waveform to one loudness, as the setting `level=normalised` does."""

    def call(self, waveform: Array) -> Array:
        gain = SPEECH_RMS / ops.maximum(ops.std(waveform, axis=-1, keepdims=True), 1e-9)
        return ops.clip(waveform * gain, -1, FULL_SCALE)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("ser_repro")
class LogMelFrames(keras.layers.Layer):
    """`LogMel(**settings)` on a batch. The Fourier transform is a matrix product, which every runtime has."""

    def __init__(self, settings: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.front_end = LogMel(**settings)

    def call(self, waveform: Array) -> Array:
        mel = self.front_end
        waveform = padded(waveform, mel.min_samples, -1, ops)
        starts = ops.arange(0, ops.shape(waveform)[-1] - WINDOW_SAMPLES + 1, HOP_SAMPLES)
        frames = ops.take(waveform, starts[:, None] + ops.arange(WINDOW_SAMPLES), axis=-1)
        transform = np.fft.rfft(np.diag(mel.window_values), mel.fft_size).astype(np.complex64)
        power = ops.square(ops.matmul(frames, transform.real)) + ops.square(ops.matmul(frames, transform.imag))
        spectrum = power if mel.exponent == 2 else ops.sqrt(power)
        return ops.log(ops.matmul(spectrum, mel.filters.astype(np.float32)) + mel.offset)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], None, self.front_end.bands)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"settings": asdict(self.front_end)}


@keras.saving.register_keras_serializable("ser_repro")
class Examples(keras.layers.Layer):
    """From each front end's features to the network's inputs, with one row for each segment of each clip.

    Args:
        inputs: The class name and the settings of each `ser_repro.inputs.Input`.
        arrays: What they measured on the training clips, as lists.
        specs: The shape and the type of each input of the network, by name.
    """

    def __init__(self, inputs: list, arrays: dict[str, Any], specs: dict[str, list], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.parts = tuple(getattr(input_kinds, kind)(front_end=None, **settings) for kind, settings in inputs)
        self.arrays = {name: np.array(values, np.float32) for name, values in arrays.items()}
        self.specs = specs

    def call(self, features: dict[str, Array]) -> dict[str, Array]:
        whole: dict[str, Array] = {}
        segmented: dict[str, Array] = {}
        for part in self.parts:
            (segmented if part.segmented else whole).update(part.values(features[part.source], self.arrays, ops))
        found = {name: ops.reshape(segments, (-1, *ops.shape(segments)[2:])) for name, segments in segmented.items()}
        count = next((ops.shape(segments)[1] for segments in segmented.values()), None)
        found |= {name: value if count is None else ops.repeat(value, count, axis=0) for name, value in whole.items()}
        # A reshape restores the sizes that a gather leaves unknown.
        return {name: self._sized(found[name], shape) for name, (shape, _) in self.specs.items()}

    @staticmethod
    def _sized(x: Array, shape: Sequence[int | None]) -> Array:
        return ops.reshape(x, [ops.shape(x)[axis] if size is None else size for axis, size in enumerate(shape)])

    def compute_output_spec(self, features: dict[str, KerasTensor]) -> dict[str, KerasTensor]:
        return {name: KerasTensor(tuple(shape), dtype) for name, (shape, dtype) in self.specs.items()}

    def get_config(self) -> dict[str, Any]:
        inputs = [_described(part) for part in self.parts]
        arrays = {name: array.tolist() for name, array in self.arrays.items()}
        specs = {name: [list(shape), dtype] for name, (shape, dtype) in self.specs.items()}
        return super().get_config() | {"inputs": inputs, "arrays": arrays, "specs": specs}


@keras.saving.register_keras_serializable("ser_repro")
class PoolSegments(keras.layers.Layer):
    """One row of probabilities for each waveform, by the "mean" or the "max" of its segments' rows."""

    def __init__(self, pooling: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pooling = pooling

    def call(self, rows: Array, waveform: Array) -> Array:
        by_clip = ops.reshape(rows, (ops.shape(waveform)[0], -1, rows.shape[-1]))
        pooled = ops.max(by_clip, axis=1) if self.pooling == "max" else ops.sum(by_clip, axis=1)
        return pooled / ops.sum(pooled, axis=-1, keepdims=True)

    def compute_output_shape(self, rows_shape: tuple) -> tuple:
        return rows_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pooling": self.pooling}


def _described(part: Input) -> list:
    settings = {field.name: getattr(part, field.name) for field in fields(part) if field.name != "front_end"}
    return [type(part).__name__, settings]


def waveform_model(
    network: keras.Model,
    inputs: Sequence[Input],
    arrays: Arrays,
    *,
    levelled: bool,
    pooling: str,
) -> keras.Model:
    """`network` on "waveform", (batch, samples) at 16 kHz. The vector of an `Embedding` is a second input."""
    waveform = keras.Input((None,), dtype="float32", name="waveform")
    heard = Levelling(dtype="float32", name="level")(waveform) if levelled else waveform
    model_inputs = [waveform]
    features = {}
    for source, front_end in {part.source: part.front_end for part in inputs}.items():
        if isinstance(front_end, LogMel):
            features[source] = LogMelFrames(asdict(front_end), dtype="float32", name=f"{source}_front_end")(heard)
        elif isinstance(front_end, RawSamples):
            features[source] = heard
        else:
            features[source] = keras.Input((len(arrays["embedding_mean"]),), name="encoder_vector")
            model_inputs.append(features[source])
    specs = {tensor.name: [list(tensor.shape), tensor.dtype] for tensor in network.inputs}
    lists = {name: array.tolist() for name, array in arrays.items()}
    examples = Examples([_described(part) for part in inputs], lists, specs, dtype="float32", name="examples")(features)
    rows = network(keras.tree.pack_sequence_as(network.input, [examples[name] for name in specs]))
    probabilities = PoolSegments(pooling, dtype="float32", name="probabilities")(rows, waveform)
    return keras.Model(
        model_inputs if model_inputs[1:] else waveform, probabilities, name=f"{network.name}_on_waveform"
    )
