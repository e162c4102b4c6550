"""MHA-CRNN (Tu et al. 2023), alone and fused with openSMILE functionals."""

import keras
from keras import KerasTensor, layers

from ser_repro.models.assembly import Start, Weights, assemble
from ser_repro.models.layers.attention import SelfAttention
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.vggish import log_mel_input, vggish_map


def _encode(log_mel: KerasTensor, heads: int, head_size: int, attention_input: int, lstm_layers: int) -> KerasTensor:
    """The Bi-LSTM's two final states, 256 wide."""
    check_choice("attention_input", attention_input, (2048, 1024))
    check_count("lstm_layers", lstm_layers)
    x = vggish_map(log_mel)
    if attention_input == 1024:
        x = layers.MaxPooling2D((1, 2), name="frequency_pool")(x)
    x = layers.Reshape((x.shape[1], attention_input), name="steps")(x)
    x = SelfAttention(heads, head_size, name="attention")(x)
    for i in range(1, lstm_layers + 1):
        x = PackedLSTM(128, merge="concat", pooling="last" if i == lstm_layers else None, name=f"lstm{i}")(x)
    return x


def _dense(x: KerasTensor) -> KerasTensor:
    return layers.Dense(256, activation="relu", name="dense")(x)


def MHACRNN(
    *,
    classes: int = 4,
    include_top: bool = True,
    weights: Weights = "audioset",
    heads: int = 8,
    head_size: int = 512,
    attention_input: int = 2048,
    lstm_layers: int = 1,
    name: str = "mha_crnn",
) -> keras.Model:
    """VGGish's convolutions, multi-head self-attention and a Bi-LSTM, on "log_mel" (298, 64).

    Args:
        classes: How many probabilities to give.
        include_top: If False, give the Bi-LSTM's output, 256 wide.
        weights: "audioset", None, a file of VGGish weights, or a whole model's .weights.h5 or .keras file.
        heads: How many attention heads.
        head_size: The width of each head.
        attention_input: 2048 follows from the paper's layer table; 1024, as in its text, takes one more pool.
        lstm_layers: How many Bi-LSTMs to stack.
        name: The model's name.
    """
    start, log_mel = Start.of(weights, "vggish"), log_mel_input()
    x = _encode(log_mel, heads, head_size, attention_input, lstm_layers)
    x = _dense(x) if include_top else x
    return assemble([log_mel], x, classes=classes, include_top=include_top, start=start, name=name)


def MHACRNNFusion(
    *,
    classes: int = 4,
    include_top: bool = True,
    weights: Weights = "audioset",
    heads: int = 8,
    head_size: int = 512,
    attention_input: int = 2048,
    lstm_layers: int = 1,
    functionals: int = 1200,
    join: str = "lstm",
    name: str = "mha_crnn_fusion",
) -> keras.Model:
    """`MHACRNN` with a second input, standardised "functionals", projected to 256 values.

    Args:
        include_top: If False, give the joined vector, 512 wide.
        functionals: How many there are.
        join: Join them to the output of the "lstm", or to that of the "dense" layer, just before the softmax.

    The other arguments are `MHACRNN`'s.
    """
    check_count("functionals", functionals)
    check_choice("join", join, ("lstm", "dense"))
    start = Start.of(weights, "vggish")
    log_mel, statistics = inputs = [log_mel_input(), keras.Input((functionals,), name="functionals")]
    x = _encode(log_mel, heads, head_size, attention_input, lstm_layers)
    x = _dense(x) if join == "dense" else x
    x = layers.Concatenate(name="join")([x, layers.Dense(256, name="functionals_linear")(statistics)])
    x = _dense(x) if join == "lstm" and include_top else x
    return assemble(inputs, x, classes=classes, include_top=include_top, start=start, name=name)
