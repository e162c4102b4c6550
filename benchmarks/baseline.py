"""MSFCN, MSCRNN-A and MHA-CRNN as one would first write them: stock Keras layers in float32.

The speed of `ser_repro.models` is measured against these, and its tests take them as the reference. They have the same
inputs as the builders, and each layer with weights has the name and the list of weights of its counterpart there.
"""

from typing import Any

import keras
from keras import KerasTensor, layers, ops


class LocalResponseNormalization(layers.Layer):
    """Caffe's, as the sum of five shifted slices."""

    def call(self, x: Any) -> Any:
        squares = ops.pad(x * x, [(0, 0), (0, 0), (0, 0), (2, 2)])
        return x / ops.power(1 + 2e-5 * sum(squares[..., i : i + x.shape[-1]] for i in range(5)), 0.75)


class LengthMask(layers.Layer):
    """True at each clip's real frames."""

    def call(self, frames: Any, length: Any) -> Any:
        return ops.arange(ops.shape(frames)[1])[None] < length[:, None]


class Fusion(layers.Layer):
    """F + the sum over heads of dropout(F * the softmax over streams of tanh(F W) V)."""

    def __init__(self, heads: int, size: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.size, self.dropout = heads, size, layers.Dropout(dropout)

    def build(self, shape: tuple) -> None:
        self.hidden = self.add_weight(shape=(shape[-1], self.heads * self.size))
        self.score = self.add_weight(shape=(self.heads, self.size, shape[-1]))

    def call(self, x: Any, training: bool = False) -> Any:
        hidden = ops.reshape(ops.tanh(ops.matmul(x, self.hidden)), (-1, 2, self.heads, self.size))
        weights = ops.softmax(ops.einsum("bshd,hdn->bshn", hidden, self.score), axis=1)
        return x + ops.sum(self.dropout(weights * x[:, :, None], training=training), axis=2)


class SelfAttention(layers.Layer):
    """Keras's `MultiHeadAttention` without the output projection that it always has."""

    def __init__(self, heads: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.size = heads, size
        self.projections = [layers.Dense(heads * size, use_bias=False) for _ in range(3)]

    def build(self, shape: tuple) -> None:
        for projection in self.projections:
            projection.build(shape)

    def call(self, x: Any) -> Any:
        parts = [ops.reshape(project(x), (-1, x.shape[1], self.heads, self.size)) for project in self.projections]
        return ops.reshape(ops.dot_product_attention(*parts), (-1, x.shape[1], self.heads * self.size))


def _softmax_model(inputs: list[KerasTensor], x: KerasTensor, classes: int) -> keras.Model:
    return keras.Model(inputs, layers.Dense(classes, activation="softmax", name="predictions")(x))


def _msfcn(image: KerasTensor, trunk: str, units: int) -> KerasTensor:
    caffe = trunk == "caffe"
    widths, groups = ((96, 256, 384, 384, 256), (1, 2, 1, 2, 2)) if caffe else ((64, 192, 384, 256, 256), (1,) * 5)
    x = image if caffe else layers.ZeroPadding2D(2)(image)
    branches: list[KerasTensor] = []
    for i, (filters, size, group) in enumerate(zip(widths, (11, 5, 3, 3, 3), groups, strict=True), 1):
        strides, padding = (4, "valid") if i == 1 else (1, "same")
        x = layers.Conv2D(filters, size, strides, padding, groups=group, activation="relu", name=f"conv{i}")(x)
        if caffe and i <= 2:
            x = LocalResponseNormalization()(x)
        if i in (1, 2, 5):
            x = layers.MaxPooling2D(3, 2)(x)
            branch = layers.Conv2D(units, 1, activation="relu", name=f"branch{len(branches) + 1}")(x)
            branches.append(layers.GlobalAveragePooling2D()(branch))
    return layers.BatchNormalization(momentum=0.9, name="branch_norm")(layers.Add()(branches))


def MSFCN(*, classes: int = 7, trunk: str = "caffe", units: int = 2048) -> keras.Model:
    """The plain counterpart of `ser_repro.models.MSFCN`."""
    image = keras.Input((227, 227, 3), name="image")
    return _softmax_model([image], _msfcn(image, trunk, units), classes)


def MSCRNNA(*, classes: int = 7, trunk: str = "caffe", units: int = 2048, dropout: float = 0.5) -> keras.Model:
    """The plain counterpart of `ser_repro.models.MSCRNNA`."""
    image, frames = keras.Input((227, 227, 3), name="image"), keras.Input((None, 64), name="frames")
    length = keras.Input((), dtype="int32", name="length")
    lstm = layers.Bidirectional(layers.LSTM(units), merge_mode="sum", name="lstm")
    streams = ops.stack([_msfcn(image, trunk, units), lstm(frames, mask=LengthMask()(frames, length))], axis=1)
    x = layers.Flatten()(Fusion(16, 128, dropout, name="fusion")(streams))
    x = layers.BatchNormalization(momentum=0.9, name="fusion_norm")(x)
    return _softmax_model([image, frames, length], x, classes)


def MHACRNN(*, classes: int = 4, heads: int = 8, head_size: int = 512) -> keras.Model:
    """The plain counterpart of `ser_repro.models.MHACRNN`."""
    log_mel = keras.Input((298, 64), name="log_mel")
    x = layers.Reshape((298, 64, 1))(log_mel)
    for block, names in enumerate((["1"], ["2"], ["3_1", "3_2"], ["4_1", "4_2"])):
        for name in names:
            x = layers.Conv2D(64 * 2**block, 3, padding="same", activation="relu", name=f"conv{name}")(x)
        x = layers.MaxPooling2D(2, padding="same")(x)
        if block in (1, 2):
            x = layers.Dropout(0.25)(x)
    x = SelfAttention(heads, head_size, name="attention")(layers.Reshape((19, 2048))(x))
    x = layers.Bidirectional(layers.LSTM(128), name="lstm1")(x)
    return _softmax_model([log_mel], layers.Dense(256, activation="relu", name="dense")(x), classes)
