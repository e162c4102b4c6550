"""Adding a bias so that its gradient is summed in float32.

Under mixed precision on a CPU, both back ends otherwise sum it in bfloat16, and most of a long sum is lost.
"""

from keras import ops

from ser_repro.hardware import has_bfloat16_kernels
from ser_repro.models.fast.choice import TENSORFLOW
from ser_repro.models.tensors import Tensor


def with_bias_input(x: Tensor) -> Tensor:
    """`x` with a last feature of 1, for a matrix product whose kernel has the bias as its last row."""
    return ops.concatenate([x, ops.ones_like(x[..., :1])], axis=-1)


def add_conv_bias(convolved: Tensor, bias: Tensor) -> Tensor:
    """Add a bias to the direct result of a convolution."""
    # TensorFlow fuses the two, which a cast would prevent. In bfloat16, only oneDNN's fused kernel sums in float32.
    if TENSORFLOW and (convolved.dtype != "bfloat16" or has_bfloat16_kernels()):
        return ops.add(convolved, bias)
    return ops.cast(ops.cast(convolved, "float32") + ops.cast(bias, "float32"), convolved.dtype)
