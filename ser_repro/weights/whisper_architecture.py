"""Whisper's encoder (Radford et al. 2022), written once for Keras and for ONNX.

`models/whisper.py` and `features/whisper_graph.py` each supply the layers. Names are those of the published tensors.
"""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

POSITIONS = 1500  # 30 s
NORM_EPSILON = 1e-5


class Layers[T](Protocol):
    """Each takes and gives `(batch, steps, width)`. A kernel's last axis is its output. A convolution ends in GELU."""

    def convolution(self, x: T, kernel: np.ndarray, bias: np.ndarray, stride: int, name: str) -> T: ...
    def dense(self, x: T, kernel: np.ndarray, bias: np.ndarray, name: str, gelu: bool) -> T: ...
    def norm(self, x: T, gain: np.ndarray, bias: np.ndarray, name: str) -> T: ...
    def add_positions(self, x: T, table: np.ndarray) -> T: ...
    def attend(self, x: T, heads: int, width: int) -> T: ...
    def add(self, x: T, y: T) -> T: ...


def block_outputs[T](
    log_mel: T,
    layers: Layers[T],
    tensor: Callable[[str], np.ndarray],
    *,
    blocks: int,
    heads: int,
    before_block: Callable[[int, T], T] = lambda index, x: x,
) -> Iterator[T]:
    """The output of each block, the last one normalised. `tensor` reads a published tensor by its name."""

    def weights(name: str) -> tuple[np.ndarray, np.ndarray]:
        kernel = tensor(f"{name}.weight").T.astype(np.float32)
        bias = np.zeros(kernel.shape[-1]) if name.endswith("k_proj") else tensor(f"{name}.bias")
        return kernel, bias.astype(np.float32)

    def dense(x: T, *names: str, gelu: bool = False) -> T:
        kernels, biases = zip(*map(weights, names), strict=True)
        return layers.dense(x, np.hstack(kernels), np.hstack(biases), names[0], gelu)

    def norm(x: T, name: str) -> T:
        return layers.norm(x, *weights(name), name)

    positions = tensor("embed_positions.weight").astype(np.float32)
    x = layers.convolution(log_mel, *weights("conv1"), 1, "conv1")
    x = layers.convolution(x, *weights("conv2"), 2, "conv2")
    x = layers.add_positions(x, positions)
    for index in range(blocks):
        x = before_block(index, x)
        block = f"layers.{index}"
        y = norm(x, f"{block}.self_attn_layer_norm")
        y = dense(y, *(f"{block}.self_attn.{part}_proj" for part in "qkv"))
        y = layers.attend(y, heads, positions.shape[1])
        x = layers.add(x, dense(y, f"{block}.self_attn.out_proj"))
        y = norm(x, f"{block}.final_layer_norm")
        y = dense(y, f"{block}.fc1", gelu=True)
        x = layers.add(x, dense(y, f"{block}.fc2"))
        yield norm(x, "layer_norm") if index == blocks - 1 else x
