"""Running ONNX graphs on the CPU."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(graph: Path | bytes, threads: int = 1) -> "InferenceSession":
    """With one thread, several threads of Python can each run a clip through it. With 0, one run takes all cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would plan memory again for each new length
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def onnx_runner(path: Path) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
    """A function from named inputs to the graph's first output."""
    session = open_session(path, threads=0)
    return lambda inputs: np.asarray(session.run(None, inputs)[0])
