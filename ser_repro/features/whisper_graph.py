"""Whisper's encoder as an ONNX graph from a waveform to one vector. Building it needs neither Keras nor TensorFlow."""

from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import Literal

import numpy as np
from safetensors import safe_open

from ser_repro.audio import RATE
from ser_repro.errors import InputError
from ser_repro.features.mel import HOP_SAMPLES, WINDOW_SAMPLES, periodic_hann
from ser_repro.onnx_graph import Graph
from ser_repro.weights.whisper import Encoder
from ser_repro.weights.whisper_architecture import NORM_EPSILON, block_outputs

LONGEST_SAMPLES = 30 * RATE
END = 2**62  # of an axis, in a slice
# Without VNNI, x86 adds two products of a weight and an activation of up to 255 in 16 bits. Larger weights overflow it.
LARGEST_WEIGHT = 64
MOST_BYTES = 2_000_000_000  # of one ONNX file

Pooling = Literal["means", "means-deviations"]
Blocks = Literal["all", "middle"]
Steps = Literal["all", "halved"]
Precision = Literal["float32", "int8"]


def quantised(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and the scale of each column."""
    scales = np.maximum(np.abs(kernel).max(0), 1e-12) / LARGEST_WEIGHT
    return np.rint(kernel / scales).astype(np.int8), scales


@dataclass(frozen=True)
class OnnxLayers:
    """Standard operators only. ONNX Runtime fuses those of an 8-bit product into one."""

    graph: Graph
    int8: bool

    def convolution(self, x: str, kernel: np.ndarray, bias: np.ndarray, stride: int, name: str) -> str:
        """As a product with each step and its two neighbours side by side."""
        padded = self.graph("Pad", x, [0, 1, 0, 0, 1, 0])
        taps = [self.graph("Slice", padded, [tap], [end], [1], [stride]) for tap, end in enumerate([-2, -1, END])]
        return self.dense(self.graph("Concat", *taps, axis=2), kernel.reshape(-1, len(bias)), bias, name, gelu=True)

    def _product(self, x: str, kernel: np.ndarray) -> str:
        op = self.graph
        if not self.int8:
            return op("MatMul", x, kernel)
        integers, scales = quantised(kernel)
        x, scale, zero = op.several(3, "DynamicQuantizeLinear", x)
        return op("Mul", op.cast(op("MatMulInteger", x, integers, zero), np.float32), op("Mul", scale, scales))

    def dense(self, x: str, kernel: np.ndarray, bias: np.ndarray, name: str, gelu: bool) -> str:
        op = self.graph
        if self.int8 and name.endswith("fc2"):
            # A few steps have huge values here. Under one scale for the clip, the other steps would round to zero.
            peaks = op("Max", op("ReduceMax", x, [2]), 1.0)
            product = op("Mul", self._product(op("Div", x, peaks), kernel), peaks)
        else:
            product = self._product(x, kernel)
        x = op("Add", product, bias)
        return op("Gelu", x) if gelu else x

    def norm(self, x: str, gain: np.ndarray, bias: np.ndarray, name: str) -> str:
        return self.graph("LayerNormalization", x, gain, bias, epsilon=NORM_EPSILON)

    def add_positions(self, x: str, table: np.ndarray) -> str:
        op = self.graph
        return op("Add", x, op("Slice", table, [0], op("Shape", x, start=1, end=2)))

    def attend(self, x: str, heads: int, width: int) -> str:
        op = self.graph
        x = op("Transpose", op("Reshape", x, [0, 0, 3 * heads, width // heads]), perm=[0, 2, 1, 3])
        query, key, value = op.several(3, "Split", x, axis=1, num_outputs=3)
        scores = op("Mul", op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2])), (width // heads) ** -0.5)
        mixed = op("MatMul", op("Softmax", scores), value)
        return op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])

    def add(self, x: str, y: str) -> str:
        return self.graph("Add", x, y)


def _halved(op: Graph, x: str) -> str:
    """The mean of each two neighbouring steps. An odd last step stays."""
    padded = op("Pad", x, [0, 0, 0, 0, 1, 0], mode="edge")
    return op("Mul", op("Add", op("Slice", x, [0], [END], [1], [2]), op("Slice", padded, [1], [END], [1], [2])), 0.5)


def _equal_parts(op: Graph, waveform: str) -> str:
    """`(parts, samples)`: the fewest equal parts of at most 30 s."""
    length = op("Shape", waveform, start=1)
    parts = op("Div", op("Add", length, [LONGEST_SAMPLES - 1]), [LONGEST_SAMPLES])
    padded = op("Pad", waveform, op("Concat", [0, 0, 0], op("Mod", op("Neg", length), parts), axis=0))
    return op("Reshape", padded, op("Concat", parts, [-1], axis=0))


def _log_mel(op: Graph, samples: str, filters: np.ndarray) -> str:
    """`whisper_log_mel` of each row. The Fourier transform is a convolution, which is faster than ONNX's own."""
    basis = np.fft.rfft(np.diag(periodic_hann())).T
    kernel = np.concatenate([basis.real, basis.imag]).astype(np.float32)[:, None]
    centred = op("Pad", samples, [0, WINDOW_SAMPLES // 2, 0, WINDOW_SAMPLES // 2 - HOP_SAMPLES], mode="reflect")
    spectrum = op("Conv", op("Unsqueeze", centred, [1]), kernel, strides=[HOP_SAMPLES])
    squares = op("Transpose", op("Mul", spectrum, spectrum), perm=[0, 2, 1])
    mel = op("MatMul", squares, np.concatenate([filters, filters]).astype(np.float32))
    log_mel = op("Div", op("Log", op("Max", mel, 1e-10)), float(np.log(10)))
    floor = op("Sub", op("ReduceMax", log_mel, [1, 2]), 8.0)
    return op("Div", op("Add", op("Max", log_mel, floor), 4.0), 4.0)


def _deviation(op: Graph, x: str) -> str:
    centred = op("Sub", x, op("ReduceMean", x, [1]))
    return op("Sqrt", op("ReduceMean", op("Mul", centred, centred), [1]))


def encoder_graph(
    encoder: Encoder, name: str, *, pooling: Pooling, blocks: Blocks, steps: Steps, precision: Precision
) -> bytes:
    """From `(1, samples)` to `(1, features)`: all means, then any deviations. `methods.Whisper` has the settings."""
    lowest = ceil(encoder.layers / 6)
    start, stop = (0, encoder.layers) if blocks == "all" else (lowest, ceil(encoder.layers * 7 / 12))
    if precision == "float32" and stop * 12 * encoder.width**2 * 4 > MOST_BYTES:
        raise InputError("This encoder has over 2 GB of float32 weights, which one ONNX file cannot hold; use int8.")
    op = Graph(name)
    with safe_open(encoder.path, "np") as file:
        outputs = block_outputs(
            _log_mel(op, _equal_parts(op, "samples"), file.get_tensor("mel_filters")),
            OnnxLayers(op, int8=precision == "int8"),
            file.get_tensor,
            blocks=encoder.layers,
            heads=encoder.heads,
            before_block=lambda index, x: _halved(op, x) if index == lowest and steps == "halved" else x,
        )
        kept = list(islice(outputs, min(start, stop - 1), stop))
    statistics = [op("ReduceMean", x, [1]) for x in kept]
    if pooling == "means-deviations":
        statistics += [_deviation(op, x) for x in kept]
    vector = op("ReduceMean", op("Concat", *statistics, axis=2), [0], keepdims=0)
    return bytes(op.model("samples", vector).SerializeToString())
