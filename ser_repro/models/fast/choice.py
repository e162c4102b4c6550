"""Where the hand-written kernels run. It is decided each time a layer is traced, and is never stored with a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import keras

from ser_repro.models.fast import internals
from ser_repro.models.tensors import Tensor

TENSORFLOW = keras.backend.backend() == "tensorflow"
JAX = keras.backend.backend() == "jax"
_portable = ContextVar("portable", default=False)


def on_gpu() -> bool:
    """Whether the back end computes on a GPU."""
    if TENSORFLOW:
        import tensorflow as tf

        return bool(tf.config.list_logical_devices("GPU")) and not _portable.get()
    if JAX:
        import jax

        return jax.default_backend() != "cpu"
    return False


@contextmanager
def portable() -> Iterator[None]:
    """Within the block, models are traced for export as on a machine without a GPU."""
    token = _portable.set(True)
    try:
        yield
    finally:
        _portable.reset(token)


def _tensorflow_on_cpu() -> bool:
    return TENSORFLOW and not on_gpu() and not internals.under_xla()


def exporting(training: bool) -> bool:
    """Whether TensorFlow is tracing, on a CPU, a graph for prediction that may be written to a file."""
    if _portable.get():
        return True
    if training or not _tensorflow_on_cpu():
        return False
    import tensorflow as tf

    return not tf.executing_eagerly() and not internals.in_keras_step()


def kernels_pay(x: Tensor, training: bool) -> bool:
    """Whether to use the kernels on `x`. They sum in its own type, which overflows in float16."""
    return _tensorflow_on_cpu() and not exporting(training) and keras.backend.standardize_dtype(x.dtype) != "float16"


def lstm_kernel_pays(x: Tensor, training: bool) -> bool:
    """The LSTM's kernel also trains faster than Keras's on JAX."""
    return bool(training) if JAX else kernels_pay(x, training)


def one_shape_pays() -> bool:
    """Whether to pad all batches alike. JAX on a GPU compiles for each shape, which takes longer than many epochs."""
    return JAX and on_gpu()
