"""The class of the builders' models."""

from pathlib import Path
from typing import Any

import keras


@keras.saving.register_keras_serializable("ser_repro")
class Functional(keras.Model):
    """Keras's functional model. Its SavedModel takes a dict of inputs or a list, as the model itself does.

    Weight files go by the name of a nested model's class, so this one is named as Keras's is.
    """

    def export(
        self,
        filepath: str | Path,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **options: Any,
    ) -> None:
        if format != "tf_saved_model" or input_signature or options or keras.backend.backend() != "tensorflow":
            return super().export(filepath, format, verbose, input_signature, **options)
        import tensorflow as tf

        by_name = {x.name: tf.TensorSpec(x.shape, x.dtype, x.name) for x in self.inputs}
        serve = tf.function(lambda inputs: self(inputs, training=False), autograph=False)
        for inputs in (by_name, list(by_name.values())):
            serve.get_concrete_function(inputs)
        archive = keras.export.ExportArchive()
        archive.track(self)
        archive.add_endpoint("serve", serve)
        archive.write_out(str(filepath), verbose=verbose is not False)
