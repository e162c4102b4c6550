"""The builders' sizes, options and weights, and their equality with the plain Keras models."""

import doctest
import re
import warnings
import zlib
from pathlib import Path

import keras
import numpy as np
import pytest
import soundfile
import tensorflow as tf

from benchmarks import baseline
from ser_repro import models
from ser_repro.errors import InputError
from ser_repro.models import acrnn, alexnet, mha_crnn, mscrnn
from ser_repro.weights import resolve
from tests.network_helpers import SMALL, assert_close, batch_for, output_and_gradients, small
from tests.weight_files import write_torchvision, write_vggish_checkpoint, write_zoo_onnx


def parameters(model, prefix):
    return sum(layer.count_params() for layer in model.layers if re.match(prefix, layer.name))


def assert_has_the_table_of(module, model):
    """Each row of the table in the module's docstring starts with a layer's name, and ends with its output's shape."""
    rows = re.findall(r"^\s*(\w+)  .*  (\(.*\))$", module.__doc__, re.MULTILINE)
    assert len(rows) >= 8
    assert [(name, str(keras.tree.flatten(model.get_layer(name).output)[0].shape[1:])) for name, _ in rows] == rows


def test_mscrnn_a_has_the_papers_sizes():
    model = models.MSCRNNA(weights=None)
    assert_has_the_table_of(mscrnn, model)
    counts = [parameters(model, prefix) for prefix in ("conv", r"branch\d", "lstm", "fusion$")]
    assert counts == [2_334_080, 1_251_328, 34_619_392, 8_388_608]
    assert parameters(small("MSCRNN", units=2048), "lstm") == 8_921_088


def test_mha_crnn_has_the_papers_sizes():
    model = models.MHACRNN(weights=None)
    assert_has_the_table_of(mha_crnn, model)
    assert model.count_params() == 34_058_756
    assert parameters(small("MHACRNN"), "attention") == 3 * 1024 * 8
    assert parameters(small("MHACRNNFusion", functionals=1200, join="lstm"), "functionals_|dense") == 1714 * 256
    assert small("MHACRNN", lstm_layers=2).get_layer("lstm1").output.shape == (None, 19, 256)


def test_acrnn_has_its_papers_sizes_and_one_batch_norm():
    model = models.ACRNN()
    assert_has_the_table_of(acrnn, model)
    for network, expected in ((model, "dense_norm"), (small("ACRNN", batch_norm="linear"), "linear_norm")):
        assert [layer.name for layer in network.layers if isinstance(layer, keras.layers.BatchNormalization)] == [
            expected
        ]


def test_dcnn_dtpm_pools_the_vectors_that_alexnet_gives_its_segments():
    source, model = small("AlexNet"), small("DCNNDTPM", trunk="torchvision", p=1, include_top=False)
    for layer in model.layers:
        if layer.weights:
            layer.set_weights(source.get_layer(layer.name).get_weights())
    batch = batch_for(model, lengths=(1, 2), steps=3)
    vectors = keras.Model(source.input, source.get_layer("fc7").output)([batch["segments"][1, :2]])
    whole, first_half, *_, last_quarter = np.split(model(batch)[1], 7)
    assert_close([whole, first_half, last_quarter], [np.mean(vectors, axis=0) / 4, vectors[0] / 4, vectors[1] / 2])


def test_without_its_top_a_model_gives_features():
    widths = {"MSFCN": 64, "MSCRNN": 16, "MSCRNNSA": 8, "MSCRNNA": 16, "ACRNN": 256, "MHACRNN": 256}
    for name, width in (widths | {"PCRN": 32 + 8, "MHACRNNFusion": 512}).items():
        assert small(name, include_top=False).output.shape == (None, width), name
    assert small("AlexNet", include_top=False).output.shape == (None, 6, 6, 6)


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MSFCN", {"units": 8, "trunk": "torchvision"}),
        ("MSCRNNA", {"units": 8}),
        ("MHACRNN", {"heads": 2, "head_size": 4}),
    ],
)
def test_a_builder_equals_plain_keras(name, options, monkeypatch):
    monkeypatch.setattr("ser_repro.models.fast.internals.in_keras_step", lambda: True)  # the kernels, without dropout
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


def test_a_seed_gives_the_starting_weights_that_job_keys_stand_for():
    keras.utils.set_random_seed(0)
    model = models.MSCRNNA(weights=None, units=8, embedding=3)
    assert zlib.crc32(b"".join(np.signbit(weight).tobytes() for weight in model.get_weights())) == 1508107742


def test_stream_weights_put_the_cnn_first():
    model = small("MSCRNNSA", attention="paper")
    model.get_layer("branch_norm").beta.assign(np.full(8, 10.0))
    model.get_layer("fusion").set_weights([np.ones((8, 1))])
    assert_close(models.stream_weights_model(model)(batch_for(model)), np.array([[1, 0], [1, 0]]))
    assert models.stream_weights_model(small("MSCRNNA")).output.shape == (None, 2)
    with pytest.raises(ValueError, match="MSCRNNA or an MSCRNNSA"):
        models.stream_weights_model(small("MSCRNN"))


def test_attention_maps_say_what_each_step_takes_from_the_others():
    model = small("MHACRNNFusion")
    maps = models.attention_maps_model(model)(batch_for(model))
    assert_close(np.sum(maps, axis=-1), np.ones((2, 2, 19)))
    assert keras.Model.from_config(model.get_config()).output.shape == (None, 3)
    with pytest.raises(ValueError, match="MHACRNN or an MHACRNNFusion"):
        models.attention_maps_model(small("ACRNN"))


@pytest.mark.parametrize(("name", "convolutions"), [("MSCRNNA", 5), ("MHACRNN", 6)])
def test_the_trunk_freezes_within_another_model(name, convolutions):
    model = small(name)
    before = {weight.path for weight in model.trainable_weights}
    models.freeze_trunk(keras.Model(model.inputs, model(model.inputs)))
    frozen = before - {weight.path for weight in model.trainable_weights}
    assert frozen == {path for path in before if path.startswith("conv")}
    assert len(frozen) == 2 * convolutions
    with pytest.raises(ValueError, match="must have a trunk"):
        models.freeze_trunk(keras.Sequential([keras.layers.Dense(2)]))


def test_the_classifier_starts_again_on_request():
    model = small("MSFCN")
    before = model.get_weights()
    model.get_layer("predictions").set_weights([weight + 1 for weight in before[-2:]])
    models.reset_classifier(model)
    assert all(map(np.array_equal, model.get_weights(), before))


@pytest.mark.parametrize(
    ("name", "option", "value", "allowed"),
    [
        ("MSFCN", "trunk", "vgg", "'caffe', 'torchvision'"),
        ("MSFCN", "units", 12, "multiple of 8"),
        ("MSFCN", "classes", 0, "at least 1"),
        ("MSFCN", "weights", "audioset", "'imagenet'"),
        ("PCRN", "pooling", "max", "'last', 'mean'"),
        ("MSCRNN", "units", 7, "multiple of 2"),
        ("MSCRNN", "merge", "mul", "'sum', 'concat'"),
        ("MSCRNNSA", "attention", "qkv", "'paper', 'code'"),
        ("MSCRNNA", "dropout", 1, "below 1"),
        ("DCNNDTPM", "p", 0.5, "at least 1"),
        ("ACRNN", "batch_norm", "conv", "'dense', 'linear'"),
        ("ACRNN", "pool", 2, "(2, 2), (2, 4)"),
        ("ACRNN", "weights", "imagenet", ".keras"),
        ("MHACRNN", "attention_input", 512, "2048, 1024"),
        ("MHACRNNFusion", "join", "early", "'lstm', 'dense'"),
    ],
)
def test_a_bad_option_gets_the_allowed_values_and_the_one_received(name, option, value, allowed):
    with pytest.raises(ValueError, match=f"`{option}` .*{re.escape(allowed)}.*Received: {re.escape(repr(value))}"):
        small(name, **{option: value})


@pytest.mark.parametrize("file", ["model.weights.h5", "model.keras"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MSCRNNA", {"pooling": "last", "trunk": "torchvision"}),
        ("MSCRNNA", {"pooling": "mean"}),
        ("ACRNN", {"batch_norm": "linear"}),
    ],
)
def test_a_saved_model_comes_back_without_naming_what_its_file_shows(tmp_path, file, name, options):
    model, path = small(name, **options), tmp_path / file
    (model.save if file.endswith(".keras") else model.save_weights)(path)
    by_keras = small(name, **options)
    by_keras.load_weights(path)
    for loaded in (small(name, weights=path), by_keras):
        assert all(map(np.array_equal, loaded.get_weights(), model.get_weights()))
        assert loaded.get_layer("lstm").pooling == model.get_layer("lstm").pooling


def test_a_saved_model_must_fit_every_layer(tmp_path):
    small("MSFCN").save(path := tmp_path / "model.keras")
    assert small("MSFCN", weights=path, include_top=False).output.shape == (None, 64)
    with pytest.raises(InputError, match=r"^Cannot load .* the layer branch1 needs [^\n]*$"):
        small("MSFCN", weights=path, units=16)
    with pytest.raises(InputError, match=r"the layer lstm needs .* the file has none"):
        small("MSCRNN", weights=path, units=64, branch_pooling="time")
    path.write_bytes(path.read_bytes()[:-100])
    for unusable in (path, tmp_path / "absent.weights.h5"):
        with pytest.raises(InputError, match=r"^Cannot load [^\n]*$"):
            small("MSFCN", weights=unusable)


def test_a_weight_file_is_never_passed_over_in_silence(tmp_path, monkeypatch):
    write_torchvision(path := tmp_path / "trunk.safetensors")
    monkeypatch.setattr(alexnet, "DENSE", {"fc6": 8, "fc7": 8})
    with pytest.raises(InputError, match="is for the torchvision trunk"):
        models.MSFCN(weights=path, trunk="caffe")
    with pytest.warns(UserWarning, match="fc6 and fc7 start at random"):
        models.AlexNet(weights=path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        models.AlexNet(weights=None)


@pytest.mark.parametrize("name", [*SMALL, "AlexNetBackbone", "VGGishBackbone"])
def test_the_example_in_the_docstring_runs(name):
    (example,) = doctest.DocTestFinder().find(getattr(models, name), globs=vars(models))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch, demo):
    write_zoo_onnx(tmp_path / "alexnet.onnx")
    write_vggish_checkpoint(tmp_path / "vggish.ckpt")
    files = {"alexnet": tmp_path / "alexnet.onnx", "vggish": tmp_path / "vggish.ckpt"}
    for home in ("ser_repro.models.starting_weights", "ser_repro.weights"):
        monkeypatch.setattr(f"{home}.resolve", lambda family, source: resolve(family, files[family]))
    monkeypatch.chdir(tmp_path)
    Path("recordings").mkdir()
    rows = ["file,label,speaker"]
    for label in demo.labels[:2]:
        for speaker, clip in list({clip.speaker: clip for clip in demo.clips if clip.label == label}.items())[:2]:
            soundfile.write(f"recordings/{label}_{speaker}.wav", clip.samples(), 16000)
            rows.append(f"{label}_{speaker}.wav,{label},{speaker}")
    Path("recordings/manifest.csv").write_text("\n".join(rows))
    soundfile.write("clip.wav", demo.clips[0].samples(), 16000)
    manual = (Path(__file__).parents[1] / "docs" / "builders.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(re.sub(r"epochs=\d+", "epochs=1", example), names)
    assert names["probabilities"].shape == (len(names["test"].targets), 2)
    assert names["classifier"].output.shape == (None, 5)
    assert names["vectors"].shape[1] == 2048
    assert (names["answer"].shape, names["shares"].shape[1], names["maps"].shape[1:]) == ((1, 2), 2, (8, 19, 19))
