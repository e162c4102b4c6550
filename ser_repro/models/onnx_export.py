"""Keras models as ONNX graphs."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from ser_repro.errors import InputError
from ser_repro.models.layers.packing import exportable
from ser_repro.storage import write_bytes

OPSET = 18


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
    import onnx
    import tensorflow as tf

    try:
        import tf2onnx
    except ImportError as error:
        raise InputError("ONNX export needs the export extra: pip install 'ser_repro[export]'") from error

    @tf.function(autograph=False)
    def forward(*inputs: Any) -> dict[str, Any]:
        outputs = model(keras.tree.pack_sequence_as(model.input, inputs))
        return {f"output_{i}": output for i, output in enumerate(keras.tree.flatten(outputs))}

    signature = [tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs]
    with exportable():
        graph, _ = tf2onnx.convert.from_function(
            forward, signature, opset=OPSET, custom_op_handlers={"Erfc": (_erfc, [])}
        )
    onnx.checker.check_model(graph)
    write_bytes(Path(path), graph.SerializeToString())
