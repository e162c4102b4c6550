"""Keras models as ONNX graphs."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from ser_repro.errors import InputError, require
from ser_repro.models.fast import portable
from ser_repro.models.tensors import Tensor
from ser_repro.storage import write_bytes

OPSET = 18
MOST_BYTES = 2_000_000_000
LARGE_WEIGHT = 10_000  # elements


def _erfc(graph: Any, node: Any, name: str, arguments: Any) -> None:
    """TensorFlow writes GELU with the complementary error function, which ONNX lacks."""
    one = graph.make_const(f"{name}_one", np.array(1, np.float32))
    erf = graph.make_node("Erf", [node.input[0]])
    graph.replace_inputs(node, [one.output[0], erf.output[0]])
    node.type = "Sub"


def to_onnx(model: keras.Model, path: str | Path) -> None:
    """Write a functional float32 model, keeping its input names and leaving its unknown dimensions free.

    The outputs are named `output_0`, `output_1` and so on.
    """
    if keras.backend.backend() != "tensorflow":
        raise InputError("ONNX export needs Keras's TensorFlow back end: set KERAS_BACKEND=tensorflow")
    if other := {layer.compute_dtype for layer in model.layers} - {"float32"}:
        raise ValueError(f"`model` must compute in float32. Received one that uses {other.pop()}")
    if model.count_params() * 4 >= MOST_BYTES:
        raise InputError(f"{model.name} has over 2 GB of weights, which one ONNX file cannot hold")
    require("tf2onnx", "export")
    import onnx
    import tensorflow as tf
    import tf2onnx

    # The converter copies constants dozens of times, so large weights pass through it as inputs and join afterwards.
    large = {f"weight_{i}": weight for i, weight in enumerate(model.weights) if np.prod(weight.shape) > LARGE_WEIGHT}

    @tf.function(autograph=False)
    def forward(*tensors: Tensor) -> dict[str, Tensor]:
        inputs, weights = tensors[: len(model.inputs)], tensors[len(model.inputs) :]
        with keras.StatelessScope(list(zip(large.values(), weights, strict=True))):
            outputs = model(keras.tree.pack_sequence_as(model.input, inputs))
        return {f"output_{i}": output for i, output in enumerate(keras.tree.flatten(outputs))}

    signature = [
        tf.TensorSpec(x.shape, x.dtype, name) for name, x in [*((x.name, x) for x in model.inputs), *large.items()]
    ]
    with portable():
        captures = forward.get_concrete_function(*signature).graph.captures
        converted, _ = tf2onnx.convert.from_function(
            forward, signature, opset=OPSET, custom_op_handlers={"Erfc": (_erfc, [])}
        )
    onnx.checker.check_model(converted)
    # A layer's constant tensors, such as the moments of `Normalization`, come out as inputs too.
    constants = large | {inner.name: outer for outer, inner in captures}
    for stand_in in [x for x in converted.graph.input if x.name in constants]:
        value = np.asarray(constants[stand_in.name])
        converted.graph.initializer.append(onnx.numpy_helper.from_array(value, stand_in.name))
        converted.graph.input.remove(stand_in)
    write_bytes(Path(path), converted.SerializeToString())
