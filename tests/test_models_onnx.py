"""Exported graphs against Keras."""

import keras
import onnxruntime
import pytest

from ser_repro.models.onnx_export import to_onnx
from tests.network_helpers import assert_close, batch_for, normal, small


def assert_exports(model, path):
    to_onnx(model, path)
    session = onnxruntime.InferenceSession(path)
    for batch in (batch_for(model, (1, 4, 2), steps=5), batch_for(model, (1,), steps=1)):
        assert_close(session.run(["output_0"], batch)[0], model.predict_on_batch(batch), 1e-4)


# Between them, these have every kind of layer that the builders use.
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MSCRNNA", {"branch_pooling": "time"}),
        ("MSCRNNSA", {"trunk": "torchvision", "pooling": "mean"}),
        ("MHACRNNFusion", {}),
        ("ACRNN", {}),
        ("DCNNDTPM", {}),
    ],
)
def test_a_builder_exports_with_free_batch_and_time(tmp_path, name, options):
    assert_exports(small(name, **options), tmp_path / "model.onnx")


def test_an_ordinary_encoder_exports_with_free_length(tmp_path):
    tokens = keras.Input((None, 8), name="tokens")
    x = keras.layers.Conv1D(8, 3, padding="same", activation="gelu")(tokens)
    x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(2, 4)(x, x))
    assert_exports(keras.Model([tokens], keras.ops.mean(x, axis=1)), tmp_path / "model.onnx")


def test_a_layers_constant_tensors_are_no_inputs(tmp_path):
    x = keras.Input((300,), name="x")
    y = keras.layers.Normalization(mean=normal(300), variance=1 + normal(300) ** 2)(x)
    assert_exports(keras.Model([x], keras.layers.Dense(40)(y)), tmp_path / "model.onnx")


def test_a_mixed_precision_model_is_refused(tmp_path):
    x = keras.Input((3,))
    with pytest.raises(ValueError, match="must compute in float32"):
        to_onnx(keras.Model(x, keras.layers.Dense(2, dtype="mixed_bfloat16")(x)), tmp_path / "model.onnx")
