"""A bias as one more row of a kernel."""

from typing import Any

from keras import ops


def with_bias_input(x: Any) -> Any:
    """`x` with a last feature of 1.

    A matrix product then adds the bias and sums its gradient in float32. TensorFlow's own bias gradient sums in
    bfloat16 on a CPU, which over thousands of rows leaves little of it.
    """
    return ops.concatenate([x, ops.ones_like(x[..., :1])], axis=-1)
