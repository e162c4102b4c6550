"""Keras's Adam with each update as one TensorFlow kernel.

On a CPU and outside XLA, Keras's own makes many passes over every weight, and takes three times as long.
"""

import keras
from keras import ops

from ser_repro.models.fast import internals
from ser_repro.models.fast.choice import TENSORFLOW, on_gpu
from ser_repro.models.tensors import Tensor


@keras.saving.register_keras_serializable("ser_repro")
class FusedAdam(keras.optimizers.Adam):
    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        import tensorflow as tf

        moments = internals.adam_moments(self, variable)
        if not moments or tf.distribute.has_strategy():
            return super().update_step(gradient, variable, learning_rate)
        var, m, v = ((x.value if isinstance(x, keras.Variable) else x).handle for x in (variable, *moments))
        step = ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=var,
            m=m,
            v=v,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=ops.cast(learning_rate, "float32"),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


def fused(optimizer: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
    """An optimiser with the same updates: a faster one in place of plain Adam on a CPU, or else `optimizer` itself."""
    plain_adam = type(optimizer) is keras.optimizers.Adam and not optimizer.amsgrad
    if plain_adam and TENSORFLOW and not on_gpu():
        return FusedAdam.from_config(optimizer.get_config())
    return optimizer
