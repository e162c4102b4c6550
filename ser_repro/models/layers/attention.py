"""The three kinds of attention in the two papers."""

from typing import Any

import keras
from keras import ops

from ser_repro.models.options import check_choice, check_count
from ser_repro.models.tensors import Config, Shape, Tensor


def _dot_product_weights(query: Tensor, key: Tensor) -> Tensor:
    """Scaled dot-product weights in float32, (batch, heads, steps, steps), from two (batch, heads, steps, size)."""
    scores = ops.matmul(query * query.shape[-1] ** -0.5, ops.swapaxes(key, 2, 3))
    return ops.softmax(ops.cast(scores, "float32"))


def _project(x: Tensor, kernel: Tensor, heads: int) -> Tensor:
    """(batch, steps, width) through a (width, heads * size) kernel, to (batch, heads, steps, size)."""
    projected = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), kernel)
    return ops.swapaxes(ops.reshape(projected, (-1, ops.shape(x)[1], heads, kernel.shape[-1] // heads)), 1, 2)


@keras.saving.register_keras_serializable("ser_repro")
class SelfAttention(keras.layers.Layer):
    """Multi-head scaled dot-product self-attention without biases or an output projection.

    (batch, steps, width) becomes (batch, steps, heads * head_size). A call with `give_weights=True` gives the
    attention weights instead, (batch, heads, steps, steps).
    """

    def __init__(self, heads: int, head_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_count("heads", heads)
        check_count("head_size", head_size)
        self.heads, self.head_size = heads, head_size

    def build(self, input_shape: Shape) -> None:
        shape = (input_shape[-1], self.heads * self.head_size)
        self.query, self.key, self.value = (self.add_weight(shape=shape, name=n) for n in ("query", "key", "value"))

    def call(self, x: Tensor, give_weights: bool = False) -> Tensor:
        query, key, value = (_project(x, kernel, self.heads) for kernel in (self.query, self.key, self.value))
        weights = _dot_product_weights(query, key)
        if give_weights:
            return weights
        attended = ops.matmul(ops.cast(weights, self.compute_dtype), value)
        return ops.reshape(ops.swapaxes(attended, 1, 2), (-1, ops.shape(x)[1], self.heads * self.head_size))

    def get_config(self) -> Config:
        return super().get_config() | {"heads": self.heads, "head_size": self.head_size}


@keras.saving.register_keras_serializable("ser_repro")
class AttentionPooling(keras.layers.Layer):
    """The single-head attention of Chen et al. 2018: a weighted sum over steps.

    (batch, steps, width) gives the sum, (batch, width), and the weights, (batch, steps).

    Args:
        attention: The score of a step h. "paper": w . h. "code": u * sigmoid(w . h + b), as the authors' code has it.
    """

    def __init__(self, *, attention: str = "paper", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_choice("attention", attention, ("paper", "code"))
        self.attention = attention

    def build(self, input_shape: Shape) -> None:
        def weight(name: str, *shape: int) -> keras.Variable:
            start = keras.initializers.RandomNormal(stddev=0.1) if self.attention == "code" else "glorot_uniform"
            return self.add_weight(shape=shape, initializer=start, autocast=False, name=name)

        self.kernel = weight("kernel", input_shape[-1], 1)
        if self.attention == "code":
            self.bias, self.scale = weight("bias", 1), weight("scale", 1)

    def call(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = ops.cast(x, "float32")
        scores = ops.matmul(x, self.kernel)
        if self.attention == "code":
            scores = self.scale * ops.sigmoid(scores + self.bias)
        weights = ops.softmax(scores[..., 0])
        return ops.cast(ops.sum(weights[..., None] * x, axis=1), self.compute_dtype), weights

    def get_config(self) -> Config:
        return super().get_config() | {"attention": self.attention}


@keras.saving.register_keras_serializable("ser_repro")
class AttentionFusion(keras.layers.Layer):
    """The multi-head fusion of Tao et al. 2022: F + the sum over heads i of dropout(a_i * F).

    F, of (batch, streams, width), gives a tensor of its own shape and each stream's share of the attention,
    (batch, streams). The score is a reconstruction from the paper's prose, so its other readings are options.

    Args:
        heads: How many heads. Each sees all of F.
        attention_size: The inner width of a head's score.
        dropout: The rate on each head's output.
        attention: "streams": a_i is the softmax over streams of tanh(F W_i) V_i, one weight per feature.
            "scalar": the same with one weight per stream. "features": the softmax runs over features instead, so the
            shares are always equal. "qkv": a_i * F is replaced by dot-product attention among the streams.
    """

    def __init__(
        self,
        heads: int = 16,
        attention_size: int = 128,
        *,
        dropout: float = 0.5,
        attention: str = "streams",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_count("heads", heads)
        check_count("attention_size", attention_size)
        check_choice("attention", attention, ("streams", "scalar", "features", "qkv"))
        if not (isinstance(dropout, int | float) and 0 <= dropout < 1):
            raise ValueError(f"`dropout` must be at least 0 and below 1. Received: {dropout!r}")
        self.heads, self.attention_size, self.attention = heads, attention_size, attention
        self.dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, input_shape: Shape) -> None:
        def weight(name: str, fans: tuple[int, int], shape: tuple[int, ...]) -> keras.Variable:
            limit = (6 / sum(fans)) ** 0.5  # Glorot's, for each head on its own.
            return self.add_weight(shape=shape, initializer=keras.initializers.RandomUniform(-limit, limit), name=name)

        def projection(name: str, size: int) -> keras.Variable:
            return weight(name, (width, size), (width, self.heads * size))

        width, size = input_shape[-1], self.attention_size
        if self.attention == "qkv":
            self.query, self.key = projection("query", size), projection("key", size)
            self.value = projection("value", width)
        else:
            scores = 1 if self.attention == "scalar" else width
            self.hidden = projection("hidden", size)
            self.score = weight("score", (size, scores), (self.heads, size, scores))

    def call(self, x: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        if self.attention == "qkv":
            query, key, value = (_project(x, kernel, self.heads) for kernel in (self.query, self.key, self.value))
            weights = _dot_product_weights(query, key)
            weighted = ops.matmul(ops.cast(weights, self.compute_dtype), value)
            shares = ops.mean(weights, axis=(1, 2))
        else:
            scores = ops.einsum("bhsd,hdn->bhsn", ops.tanh(_project(x, self.hidden, self.heads)), self.score)
            weights = ops.softmax(ops.cast(scores, "float32"), axis=3 if self.attention == "features" else 2)
            weighted = ops.cast(weights, self.compute_dtype) * x[:, None]
            shares = ops.mean(weights, axis=(1, 3))
        summed = ops.sum(ops.cast(self.dropout(weighted, training=training), "float32"), axis=1)
        return x + ops.cast(summed, self.compute_dtype), shares / ops.sum(shares, axis=1, keepdims=True)

    def get_config(self) -> Config:
        options = {"heads": self.heads, "attention_size": self.attention_size, "attention": self.attention}
        return super().get_config() | options | {"dropout": self.dropout.rate}
