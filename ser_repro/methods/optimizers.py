"""Keras's Adam with each update as one TensorFlow kernel.

Outside XLA, Keras's own makes many passes over every weight, and takes three times as long.
"""

from typing import Any

from ser_repro.runtime import load_keras

keras = load_keras()


def _handle(variable: Any) -> Any:
    return (variable.value if isinstance(variable, keras.Variable) else variable).handle


class FusedAdam(keras.optimizers.Adam):  # type: ignore[name-defined]
    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        import tensorflow as tf

        index, step = self._get_variable_index(variable), keras.ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=_handle(variable),
            m=_handle(self._momentums[index]),
            v=_handle(self._velocities[index]),
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=keras.ops.cast(learning_rate, "float32"),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


def fused(optimizer: Any) -> Any:
    """An optimiser with the same updates, and a faster one in place of plain Adam."""
    if keras.backend.backend() == "tensorflow" and type(optimizer) is keras.optimizers.Adam and not optimizer.amsgrad:
        return FusedAdam.from_config(optimizer.get_config())
    return optimizer
