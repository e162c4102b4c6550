"""Writing small ONNX graphs by hand."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto, TensorProto

OPSET, IR_VERSION = 20, 9
type Operand = str | np.ndarray | np.generic | float | Sequence[int]


class Graph:
    """A list of operations. A tensor is known by its name; any other operand is stored as a constant."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix  # keeps the names of two graphs apart when they are joined
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def _name(self, operand: Operand) -> str:
        from onnx.numpy_helper import from_array

        if isinstance(operand, str):
            return operand
        array = np.asarray(operand, np.float32 if type(operand) is float else None)
        self._constants.append(from_array(array, f"{self._prefix}/constant_{len(self._constants)}"))
        return self._constants[-1].name

    def several(self, count: int, operator: str, *operands: Operand, **attributes: object) -> list[str]:
        """Add an operation that has `count` outputs."""
        from onnx.helper import make_node

        outputs = [f"{self._prefix}/{operator}_{len(self._nodes)}_{index}" for index in range(count)]
        self._nodes.append(make_node(operator, list(map(self._name, operands)), outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *operands: Operand, **attributes: object) -> str:
        """Add an operation, and return its output."""
        return self.several(1, operator, *operands, **attributes)[0]

    def cast(self, x: str, dtype: type[np.generic]) -> str:
        from onnx.helper import np_dtype_to_tensor_dtype

        return self("Cast", x, to=np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def include(self, model: "ModelProto", x: str) -> str:
        """Apply a graph that `model()` made with another prefix."""
        from onnx.helper import make_node

        self._nodes += [make_node("Identity", [x], [model.graph.input[0].name]), *model.graph.node]
        self._constants += model.graph.initializer
        return str(model.graph.output[0].name)

    def model(self, input_name: str, output: str) -> "ModelProto":
        """The graph from one row of samples to one row of numbers."""
        from onnx import TensorProto, helper

        source = helper.make_tensor_value_info(input_name, TensorProto.FLOAT, [1, "samples"])
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None])
        graph = helper.make_graph(self._nodes, self._prefix, [source], [result], self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
