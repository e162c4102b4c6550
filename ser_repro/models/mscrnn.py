"""MSCRNN and its two attention forms (Tao et al. 2022): MSFCN beside a Bi-LSTM, fused in three ways."""

import keras
from keras import KerasTensor, layers

from ser_repro.models.alexnet import alexnet_maps, image_input
from ser_repro.models.assembly import Start, Weights, assemble, batch_norm
from ser_repro.models.layers.attention import AttentionFusion, AttentionPooling
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.msfcn import msfcn_vector
from ser_repro.models.options import check_choice, check_count

POOLINGS = ("last", "mean")


def two_stream_inputs() -> list[KerasTensor]:
    """The picture, the right-padded log-mel frames, and how many of those frames are real."""
    return [image_input(), keras.Input((None, 64), name="frames"), keras.Input((), dtype="int32", name="length")]


def _streams(
    start: Start, trunk: str | None, units: int, pooling: str, merge: str, branch_pooling: str
) -> tuple[list[KerasTensor], KerasTensor]:
    """The inputs, and the CNN's vector followed by the Bi-LSTM's, (batch, 2 * units)."""
    check_choice("pooling", pooling, POOLINGS)
    check_choice("merge", merge, ("sum", "concat"))
    shares = 2 if merge == "concat" else 1
    check_count("units", units, multiple_of=shares)
    image, frames, length = inputs = two_stream_inputs()
    spatial = msfcn_vector(alexnet_maps(image, trunk, start), units, branch_pooling)
    temporal = PackedLSTM(units // shares, merge=merge, pooling=pooling, name="lstm")(frames, length)
    return inputs, layers.Concatenate(name="streams")([spatial, temporal])


def _attended(streams: KerasTensor, units: int, attention: layers.Layer) -> KerasTensor:
    fused, _ = attention(layers.Reshape((-1, units), name="stack")(streams))
    return batch_norm(layers.Flatten(name="flatten")(fused), "fusion_norm")


def MSCRNN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str = "last",
    merge: str = "sum",
    branch_pooling: str = "global",
    name: str = "mscrnn",
) -> keras.Model:
    """Both streams, concatenated. Inputs: "image" (227, 227, 3), right-padded "frames" (time, 64) and "length".

    Args:
        include_top: If False, give the normalised fused vector.
        units: The width of each stream.
        pooling: How the Bi-LSTM's outputs become a vector: each direction's "last" one, or their "mean".
        merge: "sum" adds two directions of `units`; "concat" joins two of `units / 2`.

    The other arguments are `MSFCN`'s.
    """
    start = Start.of(weights, "alexnet")
    inputs, streams = _streams(start, trunk, units, pooling, merge, branch_pooling)
    x = batch_norm(streams, "fusion_norm")
    return assemble(inputs, x, classes=classes, include_top=include_top, start=start, name=name)


def MSCRNNSA(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str = "last",
    merge: str = "sum",
    branch_pooling: str = "global",
    attention: str = "paper",
    name: str = "mscrnn_sa",
) -> keras.Model:
    """`MSCRNN` with one weighted sum of the streams, `units` wide. `attention` is that of `AttentionPooling`."""
    start = Start.of(weights, "alexnet")
    fusion = AttentionPooling(attention=attention, name="fusion")
    inputs, streams = _streams(start, trunk, units, pooling, merge, branch_pooling)
    x = _attended(streams, units, fusion)
    return assemble(inputs, x, classes=classes, include_top=include_top, start=start, name=name)


def MSCRNNA(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str = "last",
    merge: str = "sum",
    branch_pooling: str = "global",
    heads: int = 16,
    attention_size: int = 128,
    dropout: float = 0.5,
    attention: str = "streams",
    embedding: int = 0,
    name: str = "mscrnn_a",
) -> keras.Model:
    """`MSCRNN` with multi-head fusion. `heads`, `attention_size`, `dropout` and `attention` are `AttentionFusion`'s.

    Args:
        embedding: Not in the paper. The width of a further input, "embedding", which is projected to a third stream.
    """
    start = Start.of(weights, "alexnet")
    fusion = AttentionFusion(heads, attention_size, dropout=dropout, attention=attention, name="fusion")
    inputs, streams = _streams(start, trunk, units, pooling, merge, branch_pooling)
    check_count("embedding", embedding, least=0)
    if embedding:
        inputs.append(keras.Input((embedding,), name="embedding"))
        third = batch_norm(layers.Dense(units, name="embedding_linear")(inputs[-1]), "embedding_norm")
        streams = layers.Concatenate(name="three_streams")([streams, third])
    x = _attended(streams, units, fusion)
    return assemble(inputs, x, classes=classes, include_top=include_top, start=start, name=name)


def stream_weights_model(model: keras.Model) -> keras.Model:
    """A view of an `MSCRNNA` or `MSCRNNSA` that gives each stream's share of the attention, the CNN's first."""
    if not any(layer.name == "fusion" for layer in model.layers):
        raise ValueError(f"`model` must be an MSCRNNA or an MSCRNNSA. Received: {model.name}")
    return keras.Model(model.input, model.get_layer("fusion").output[1], name=f"{model.name}_stream_weights")
