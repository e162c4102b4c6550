"""What every builder promises on TensorFlow: exports, several devices, and the right kernels for each device."""

import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from ser_repro.models import PackedLSTM, fast
from ser_repro.models.fast import internals
from tests.network_helpers import SMALL, assert_close, batch_for, normal, small

# TensorFlow fixes its devices as it starts. The last of three clips leaves the second replica empty.
# Tracing for two replicas is slow, so all but two models run eagerly.
MIRRORED = """
import numpy as np, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.network_helpers import SMALL, batch_for, small
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for name in SMALL:
    with strategy.scope():
        model = small(name)
        model.compile("sgd", "sparse_categorical_crossentropy", run_eagerly=name not in ("MSCRNNA", "ACRNN"))
    model.fit(batch_for(model, (1, 2, 2), 2), np.ones(3), batch_size=2, verbose=0)
    assert all(np.isfinite(copy).all() for weight in model.weights for copy in weight.value.values), name
    assert model.get_layer("predictions").bias[1] > 0, name
"""


def operations_of(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph.as_graph_def()
    return [node for nodes in (graph.node, *(f.node_def for f in graph.library.function)) for node in nodes]


@pytest.fixture
def feigned_gpu(monkeypatch):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: ["a GPU"])


@pytest.mark.filterwarnings("ignore:.*tf.lite.Interpreter is deprecated")
@pytest.mark.parametrize("name", SMALL)
def test_it_exports_as_a_savedmodel_and_to_tflite_without_flex_operations(name, tmp_path):
    model = small(name)
    batch = batch_for(model, lengths=(3, 1, 2), steps=3)
    expected = model.predict_on_batch(batch)
    model.export(tmp_path, verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    lite = tf.lite.Interpreter(model_content=tf.lite.TFLiteConverter.from_saved_model(str(tmp_path)).convert())
    for run in (loaded.signatures["serving_default"], lite.get_signature_runner()):
        assert_close(run(**batch)["output_0"], expected, 1e-4)
    for inputs in (batch, list(batch.values())):
        assert_close(loaded.serve(inputs), expected, 1e-4)


def test_a_reloaded_model_still_exports_by_name_and_through_keras_to_tflite(tmp_path):
    small("MSFCN").save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    model.export(tmp_path / "saved", verbose=False)
    loaded, batch = tf.saved_model.load(tmp_path / "saved"), batch_for(model)
    assert_close(loaded.serve(batch), model(batch))
    model.export(str(tmp_path / "model.tflite"), format="litert", verbose=False)
    assert b"TFL3" in (tmp_path / "model.tflite").read_bytes()[:8]


def test_every_builder_trains_on_two_devices_when_one_gets_no_clip():
    root = Path(__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", MIRRORED], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", SMALL)
def test_on_a_gpu_a_training_step_has_cudnn_and_keras_convolutions_and_no_loop(name, feigned_gpu):
    model = small(name)
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.optimizer.build(model.trainable_variables)
    nodes = operations_of(model.train_step, (batch_for(model), np.array([0, 2])))
    kinds = [node.op for node in nodes]
    directions = sum(len(layer.weights) // 3 for layer in model.layers if isinstance(layer, PackedLSTM))
    assert kinds.count("CudnnRNNV3") == kinds.count("CudnnRNNBackpropV3") == directions
    assert not {"While", "StatelessWhile"} & set(kinds)
    forward = [node for node in nodes if node.name.startswith(f"{model.name}/")]
    assert any("/conv1/" in node.name for node in forward)
    assert not any("_gradient_op_type" in node.attr for node in forward)  # a custom gradient
    assert not any(node.op == "Split" and "/conv" in node.name for node in forward)  # a convolution for each group


def test_on_a_gpu_xla_gives_way_to_cudnn_and_adam_is_left_alone(feigned_gpu):
    model, adam = small("MHACRNN"), keras.optimizers.Adam()
    with pytest.warns(UserWarning, match="Proceeding with `jit_compile=False`"):
        model.compile(jit_compile=True)
    assert fast.fused(adam) is adam


@pytest.mark.parametrize("pooling", ["last", "mean", None])
def test_the_stock_layers_that_a_gpu_runs_equal_the_kernel(pooling, monkeypatch):
    layer, frames, length = PackedLSTM(4, pooling=pooling), normal(3, 5, 6), np.array([2, 5, 1])
    frames[0, 2:] = np.nan
    expected = layer(frames, length)
    monkeypatch.setattr(internals, "under_xla", lambda: True)
    monkeypatch.delattr(fast, "packed_lstm")
    assert_close(layer(frames, length), expected)


def test_on_a_cpu_the_kernels_run_in_fit_and_in_predict(monkeypatch):
    used, kernel = [], fast.packed_lstm
    monkeypatch.setattr(fast, "packed_lstm", lambda *arguments: used.append(True) or kernel(*arguments))
    model, x = keras.Sequential([keras.Input((3, 2)), PackedLSTM(1, merge=None)]), normal(2, 3, 2)
    model.compile("sgd", "mse")
    for run in (lambda: model.fit(x, np.ones((2, 1)), verbose=0), lambda: model.predict(x, verbose=0)):
        used.clear()
        run()
        assert used


@pytest.mark.parametrize("internals_are_gone", [False, True])
def test_the_fused_optimiser_is_one_kernel_and_equals_adam(internals_are_gone, monkeypatch):
    if internals_are_gone:
        monkeypatch.setattr(internals, "adam_moments", lambda adam, variable: [])
    results = []
    for choose in (lambda adam: adam, fast.fused):
        optimizer, weight = choose(keras.optimizers.Adam(0.1, beta_1=0.8, weight_decay=0.1)), keras.Variable(normal(4))
        for step in range(1, 4):
            optimizer.apply([tf.constant(normal(4, step)[:, 0])], [weight])
        results.append(weight.numpy())
    assert_close(*results)
    kinds = {node.op for node in operations_of(lambda: optimizer.apply([tf.ones(4)], [weight]))}
    assert ("ResourceApplyAdam" in kinds) != internals_are_gone


def test_custom_gradients_leave_tensorflows_table_with_their_block():
    from tensorflow.python.framework.ops import gradient_registry

    before = set(gradient_registry.list())
    with fast.releasing_graphs():
        operations_of(lambda x: fast.normalised_response(x, 2, 0.1), normal(2, 8))
        assert set(gradient_registry.list()) > before
    assert set(gradient_registry.list()) == before
