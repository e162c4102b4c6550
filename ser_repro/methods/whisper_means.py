"""Whisper's layer means from the Keras builder, which uses a GPU if there is one and has no limit on its size."""

from ser_repro.features.whisper import Embed, WhisperVector, on_log_mel
from ser_repro.runtime import load_keras


class KerasLayerMeans(WhisperVector):
    """The same numbers as its parent's, within rounding, so both have one key."""

    def load(self) -> Embed:
        """On TensorFlow it is one graph for every length."""
        keras = load_keras()
        from ser_repro.models.whisper import WhisperEncoder

        model = WhisperEncoder(weights=self.path)
        if keras.backend.backend() != "tensorflow":
            return on_log_mel(lambda log_mel: model([log_mel]), self.path)
        import tensorflow as tf

        spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]))
        graph = tf.function(lambda log_mel: model([log_mel]), autograph=False).get_concrete_function(spec)
        return on_log_mel(lambda log_mel: graph(tf.constant(log_mel)), self.path)
