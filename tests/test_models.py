"""The builders' sizes, options and weights, and their equality with the plain Keras models."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest
import soundfile
import tensorflow as tf

from benchmarks import baseline
from ser_repro import models
from ser_repro.errors import InputError
from ser_repro.weights import resolve
from tests.network_helpers import assert_close, batch_for, output_and_gradients, small
from tests.weight_files import write_torchvision, write_vggish_checkpoint, write_zoo_onnx


def parameters(model, prefix):
    return sum(layer.count_params() for layer in model.layers if re.match(prefix, layer.name))


def shapes(model, *names):
    return [model.get_layer(name).output.shape[1:] for name in names]


def test_mscrnn_a_has_the_papers_sizes():
    model = models.MSCRNNA(weights=None)
    assert shapes(model, "conv1_pool", "conv2_pool", "conv5_pool") == [(27, 27, 96), (13, 13, 256), (6, 6, 256)]
    assert shapes(model, "branch1", "branch2", "branch3", "lstm", "fusion_norm") == [(2048,)] * 4 + [(4096,)]
    counts = [parameters(model, prefix) for prefix in ("conv", r"branch\d", "lstm", "fusion$")]
    assert counts == [2_334_080, 1_251_328, 34_619_392, 8_388_608]
    assert parameters(models.MSCRNN(weights=None, merge="concat"), "lstm") == 8_921_088
    assert parameters(models.AlexNet(weights=None), "fc") == 54_534_144


def test_mha_crnn_has_the_papers_sizes():
    model = models.MHACRNN(weights=None)
    pools = shapes(model, "conv1_pool", "conv2_pool", "conv3_2_pool", "conv4_2_pool")
    assert pools == [(149, 32, 64), (75, 16, 128), (38, 8, 256), (19, 4, 512)]
    assert shapes(model, "steps", "attention", "lstm1") == [(19, 2048), (19, 4096), (256,)]
    assert model.count_params() == 34_058_756
    assert models.MHACRNN(weights=None, attention_input=1024).count_params() == 21_475_844
    assert models.MHACRNNFusion(weights=None).count_params() == 34_431_748
    assert shapes(small("MHACRNN", lstm_layers=2), "lstm1", "lstm2") == [(19, 256), (256,)]


def test_without_its_top_a_model_gives_features():
    widths = {"MSFCN": 64, "MSCRNN": 16, "MSCRNNSA": 8, "MSCRNNA": 16, "ACRNN": 256, "MHACRNN": 256}
    for name, width in (widths | {"PCRN": 4096 + 8, "MHACRNNFusion": 512}).items():
        assert small(name, include_top=False).output.shape == (None, width), name
    assert small("AlexNet", include_top=False).output.shape == (None, 6, 6, 256)


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MSFCN", {"units": 8, "trunk": "torchvision"}),
        ("MSCRNNA", {"units": 8}),
        ("MHACRNN", {"heads": 2, "head_size": 4}),
    ],
)
def test_a_builder_equals_plain_keras(name, options):
    keras.utils.set_random_seed(0)
    fast, plain = getattr(models, name)(weights=None, **options), getattr(baseline, name)(**options)
    for layer in fast.layers:
        if layer.weights:
            plain.get_layer(layer.name).set_weights(layer.get_weights())
    results = []
    for model in (fast, plain):
        output, gradients = output_and_gradients(model, batch_for(fast))
        weights = [id(weight) for weight in model.trainable_weights]
        ordered = [w for layer in fast.layers if layer.weights for w in model.get_layer(layer.name).trainable_weights]
        results.append([output, *(gradients[weights.index(id(w)) - len(weights)] for w in ordered)])
    for actual, expected in zip(*results, strict=True):
        assert_close(actual, expected, 1e-3)


def test_one_trace_serves_any_batch_and_padding_changes_nothing():
    model = small("MSCRNNA")
    batch = batch_for(model, (4, 9, 2), steps=64)
    predict = tf.function(model, input_signature=[{x.name: tf.TensorSpec(x.shape, x.dtype) for x in model.inputs}])
    alone = {name: x[:1] for name, x in batch.items()} | {"frames": batch["frames"][:1, :4]}
    assert_close(predict(batch)[:1], predict(alone))
    assert not np.allclose(predict(alone), predict(alone | {"length": np.array([3], "int32")}))


def test_one_seed_gives_one_start():
    def start(seed):
        keras.utils.set_random_seed(seed)
        return small("MSCRNNA").get_weights()

    for first, again, other in zip(start(1), start(1), start(2), strict=True):
        assert np.array_equal(first, again)
        assert first.ndim == 1 or not np.array_equal(first, other)


def test_stream_weights_put_the_cnn_first():
    model = small("MSCRNNSA", attention="paper")
    model.get_layer("branch_norm").beta.assign(np.full(8, 10.0))
    model.get_layer("fusion").set_weights([np.ones((8, 1))])
    assert_close(models.stream_weights_model(model)(batch_for(model)), np.array([[1, 0], [1, 0]]))
    assert models.stream_weights_model(small("MSCRNNA")).output.shape == (None, 2)
    with pytest.raises(ValueError, match="MSCRNNA or an MSCRNNSA"):
        models.stream_weights_model(small("MSCRNN"))


@pytest.mark.parametrize(
    ("name", "option", "value", "allowed"),
    [
        ("MSFCN", "trunk", "vgg", "'caffe', 'torchvision'"),
        ("MSFCN", "units", 12, "multiple of 8"),
        ("MSFCN", "classes", 0, "at least 1"),
        ("MSFCN", "weights", "audioset", "'imagenet'"),
        ("PCRN", "pooling", None, "'last', 'mean'"),
        ("MSCRNN", "units", 7, "multiple of 2"),
        ("MSCRNN", "merge", "mul", "'sum', 'concat'"),
        ("MSCRNNSA", "attention", "qkv", "'paper', 'code'"),
        ("MSCRNNA", "dropout", 1, "below 1"),
        ("ACRNN", "pool", 2, "(2, 2), (2, 4)"),
        ("ACRNN", "weights", "imagenet", ".keras"),
        ("MHACRNN", "attention_input", 512, "2048, 1024"),
        ("MHACRNNFusion", "join", "early", "'lstm', 'dense'"),
    ],
)
def test_a_bad_option_gets_the_allowed_values_and_the_one_received(name, option, value, allowed):
    with pytest.raises(ValueError, match=f"`{option}` .*{re.escape(allowed)}.*Received: {re.escape(repr(value))}"):
        small(name, **{option: value})


@pytest.mark.filterwarnings("ignore:Skipping nested container")
@pytest.mark.parametrize("file", ["model.weights.h5", "model.keras"])
def test_weights_may_be_a_whole_saved_model(tmp_path, file):
    model, path = small("MSCRNNA"), tmp_path / file
    (model.save if file.endswith(".keras") else model.save_weights)(path)
    for options in ({}, {"include_top": False}):
        for layer in small("MSCRNNA", weights=path, **options).layers:
            assert all(map(np.array_equal, layer.get_weights(), model.get_layer(layer.name).get_weights()))
    with pytest.raises(InputError, match=r"^Cannot load [^\n]*$"):
        small("MSCRNNA", weights=path, units=16)


def test_a_weight_file_is_never_passed_over_in_silence(tmp_path):
    write_torchvision(path := tmp_path / "trunk.safetensors")
    with pytest.raises(InputError, match="is for the torchvision trunk"):
        small("MSFCN", weights=path, trunk="caffe")
    with pytest.warns(UserWarning, match="fc6 and fc7 start at random"):
        small("AlexNet", weights=path)


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    write_zoo_onnx(tmp_path / "alexnet.onnx")
    write_vggish_checkpoint(tmp_path / "vggish.ckpt")
    files = {"alexnet": tmp_path / "alexnet.onnx", "vggish": tmp_path / "vggish.ckpt"}
    monkeypatch.setattr(
        "ser_repro.models.starting_weights.resolve", lambda family, source: resolve(family, files[family])
    )
    monkeypatch.chdir(tmp_path)
    soundfile.write("clip.wav", np.random.default_rng(0).uniform(-0.1, 0.1, 8000), 16000)
    manual = (Path(__file__).parents[1] / "docs" / "builders.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert names["classifier"].output.shape == (None, 5)
    assert names["vectors"].shape == (2, 2048)
    assert (names["seven"].shape, names["four"].shape, names["shares"].shape) == ((1, 7), (1, 4), (1, 2))
