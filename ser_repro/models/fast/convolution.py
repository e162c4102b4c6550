"""Keras's `Conv2D`, faster on a CPU."""

from typing import Any

import keras
from keras import ops

from ser_repro.models.fast.bias import add_conv_bias
from ser_repro.models.fast.choice import kernels_pay, on_gpu
from ser_repro.models.fast.gradients import rectified_conv
from ser_repro.models.fast.winograd import winograd_conv
from ser_repro.models.options import check_choice
from ser_repro.models.tensors import Tensor

WIDEST_NARROW_MAP = 16  # on wider ones, the stock bfloat16 kernel is as fast as `rectified_conv`
FEWEST_WINOGRAD_CHANNELS = 256  # on fewer, its transforms cost what it saves


@keras.saving.register_keras_serializable("ser_repro")
class GroupedConv2D(keras.layers.Conv2D):
    """`Conv2D` with channels last. On a GPU it is Keras's own, and on a CPU one plain convolution per group.

    Keras sends a grouped convolution through XLA, which is slow on a CPU, and its ONNX graph is invalid. With any
    number of groups, the bias's gradient stays accurate in bfloat16.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        check_choice("data_format", self.data_format, ("channels_last",))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if on_gpu():
            return super().call(inputs)
        groups, kernels = self._split(inputs), self._split(self.kernel)
        by_kernel = kernels_pay(inputs, training) and self._is_plain_3x3(inputs)
        if by_kernel and self._suits_rectified_conv(inputs):
            return self._join(list(map(rectified_conv, groups, kernels, self._split(self.bias))))
        convolve = winograd_conv if by_kernel and self._suits_winograd(kernels[0]) else self.convolution_op
        groups = list(map(convolve, groups, kernels))
        if self.use_bias:
            groups = list(map(add_conv_bias, groups, self._split(self.bias)))
        return self.activation(self._join(groups))

    def _is_plain_3x3(self, x: Tensor) -> bool:
        form = (self.kernel_size, self.strides, self.dilation_rate, self.padding)
        return form == ((3, 3), (1, 1), (1, 1), "same") and None not in x.shape[1:]

    def _suits_rectified_conv(self, x: Tensor) -> bool:
        rectified = self.use_bias and self.activation is keras.activations.relu
        return rectified and self.compute_dtype == "bfloat16" and x.shape[2] <= WIDEST_NARROW_MAP

    def _suits_winograd(self, kernel: Tensor) -> bool:
        return self.compute_dtype == "float32" and min(kernel.shape[2:]) >= FEWEST_WINOGRAD_CHANNELS

    def _split(self, x: Tensor) -> list[Tensor]:
        return ops.split(x, self.groups, axis=-1) if self.groups > 1 else [ops.convert_to_tensor(x)]

    def _join(self, groups: list[Tensor]) -> Tensor:
        return ops.concatenate(groups, axis=-1) if self.groups > 1 else groups[0]
