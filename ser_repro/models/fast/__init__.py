"""Faster ways to compute the same networks on a CPU, and the LSTM on JAX. None changes an architecture or its weights.

`choice` says where they are used. Everywhere else, the models run on Keras's own operations.
"""

from ser_repro.models.fast.adam import fused
from ser_repro.models.fast.bias import add_conv_bias
from ser_repro.models.fast.choice import exporting, kernels_pay, lstm_kernel_pays, on_gpu, one_shape_pays, portable
from ser_repro.models.fast.convolution import GroupedConv2D
from ser_repro.models.fast.gradients import normalised_response, rectified_sums
from ser_repro.models.fast.internals import releasing_graphs
from ser_repro.models.fast.lstm import WideOrthogonal, packed_lstm
from ser_repro.models.fast.portable_lstm import portable_lstm

Conv2D = GroupedConv2D  # Weight files go by the name of the class, so that has to stay.

__all__ = [
    "Conv2D",
    "GroupedConv2D",
    "WideOrthogonal",
    "add_conv_bias",
    "exporting",
    "fused",
    "kernels_pay",
    "lstm_kernel_pays",
    "normalised_response",
    "on_gpu",
    "one_shape_pays",
    "packed_lstm",
    "portable",
    "portable_lstm",
    "rectified_sums",
    "releasing_graphs",
]
