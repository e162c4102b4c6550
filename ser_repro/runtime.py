"""Keras and ONNX Runtime, imported only where a network is built or run."""

import importlib.util
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ser_repro.errors import InputError


def require(module: str, extra: str) -> None:
    """Say which extra to install if `module` is absent."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f'This needs {module}: install ser_repro with its extra, as in pip install ".[{extra}]".')


@contextmanager
def _muted() -> Iterator[None]:
    """Discard what native code writes to standard error. TensorFlow's start-up notes obey no log level."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as sink:
        os.dup2(sink.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def load_keras() -> Any:
    """The `keras` module. Its back end starts quietly, unless `TF_CPP_MIN_LOG_LEVEL` is 0."""
    if "keras" not in sys.modules and os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0":
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        with _muted():
            import keras

            keras.ops.zeros(1)  # looks for devices
            if importlib.util.find_spec("tensorflow"):  # Keras imports it sooner or later, on any back end
                importlib.import_module("tensorflow")
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    import keras

    return keras


@contextmanager
def releasing_graphs() -> Iterator[None]:
    """Let the models that are traced within the block be freed.

    TensorFlow lists every custom gradient that it traces in a global table, which then holds the graph and its weights
    for good. An entry is read only while that graph is differentiated, and there is no public way to remove it.
    """
    framework = sys.modules.get("tensorflow.python.framework.ops")
    table = framework.gradient_registry._registry if framework else {}
    before = set(table)
    try:
        yield
    finally:
        for name in set(table) - before:
            if name.startswith("CustomGradient"):
                del table[name]


def device() -> str:
    """Where the networks of this process ran."""
    from ser_repro import hardware, parallel

    on_gpu = False
    if "keras" in sys.modules and hardware.gpus():
        probe = sys.modules["keras"].ops.zeros(1)
        on_gpu = "cpu" not in str(probe.device).lower()
    return next(iter(hardware.gpus().values())) if on_gpu else f"CPU, {parallel.cores()} cores"


def write_onnx(model: Any, path: Path) -> None:
    from ser_repro.models.onnx_export import to_onnx

    to_onnx(model, path)


def onnx_runner(path: Path) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
    """A function from named inputs to the graph's first output."""
    require("onnxruntime", "export")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: np.asarray(session.run(None, inputs)[0])
