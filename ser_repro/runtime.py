"""Keras, the builders and LightGBM, which are set up before their import and imported only where they are used."""

import importlib.util
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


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
    """The `keras` module. Its back end starts quietly, unless `TF_CPP_MIN_LOG_LEVEL` is 0.

    Either back end is told to take GPU memory as it needs it, so that several processes can share a GPU.
    """
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "keras" not in sys.modules and os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0":
        with _muted():
            import keras

            keras.ops.zeros(1)  # looks for devices
            if importlib.util.find_spec("tensorflow"):  # Keras imports it sooner or later, on any back end
                importlib.import_module("tensorflow")
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    import keras

    return keras


def load_models() -> Any:
    """The package `ser_repro.models`. Importing it registers its layers, so that saved models load."""
    load_keras()
    return importlib.import_module("ser_repro.models")


def load_lightgbm() -> Any:
    """The `lightgbm` module, with threads that sleep while they wait.

    By default they spin, and a fit then takes many times as long whenever another program uses one of the cores.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    return importlib.import_module("lightgbm")


@contextmanager
def tracing_quietly() -> Iterator[None]:
    """Each job traces a new model, which TensorFlow takes for a mistake and warns of."""

    def keep(record: logging.LogRecord) -> bool:
        return "retracing" not in record.getMessage()

    logging.getLogger("tensorflow").addFilter(keep)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(keep)
