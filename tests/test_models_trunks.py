"""From a weight file to activations, against NumPy working on the file's own tensors with channels first."""

import keras
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

from ser_repro.models import AlexNet, AlexNetBackbone, VGGishBackbone
from ser_repro.weights import resolve
from tests import weight_files
from tests.network_helpers import assert_close, normal


def conv_relu(x, kernel, bias, stride=1, pad=0):
    windows = sliding_window_view(np.pad(x, ((0, 0), (pad, pad), (pad, pad))), kernel.shape[2:], axis=(1, 2))
    groups = len(x) // kernel.shape[1]
    pairs = zip(np.split(kernel, groups), np.split(windows[:, ::stride, ::stride], groups), strict=True)
    y = np.concatenate([np.tensordot(k, w, ((1, 2, 3), (0, 3, 4))) for k, w in pairs])
    return np.maximum(y + bias[:, None, None], 0)


def pool(x, size):
    return sliding_window_view(x, (size, size), axis=(1, 2))[:, ::2, ::2].max(axis=(3, 4))


def lrn(x):
    sums = np.stack([np.square(x[max(channel - 2, 0) : channel + 3]).sum(axis=0) for channel in range(len(x))])
    return x / (1 + 1e-4 / 5 * sums) ** 0.75


def alexnet_maps(image, layers, caffe):
    x, maps = image.transpose(2, 0, 1), []
    for i, (pad, layer) in enumerate(zip((0 if caffe else 2, 2, 1, 1, 1), layers, strict=False)):
        x = conv_relu(x, *layer, stride=4 if i == 0 else 1, pad=pad)
        if i in (0, 1, 4):
            x = pool(lrn(x) if caffe and i < 2 else x, 3)
            maps.append(x)
    return maps


def pairs_of(tensors):
    values = list(tensors.values())
    return list(zip(values[::2], values[1::2], strict=True))


@pytest.mark.parametrize(
    ("file", "write"), [("a.onnx", weight_files.write_zoo_onnx), ("a.safetensors", weight_files.write_torchvision)]
)
def test_alexnet_through_fc7(tmp_path, monkeypatch, file, write):
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path))
    layers, image = pairs_of(write(tmp_path / file, dense=True)), 58 * normal(1, 227, 227, 3)
    pretrained, model = resolve("alexnet", tmp_path / file), AlexNet(weights=tmp_path / file)
    for large in (tmp_path / file, pretrained.path):
        large.unlink()
    x = alexnet_maps(image[0], layers, caffe=file.endswith(".onnx"))[-1].ravel()
    for kernel, bias in layers[5:7]:
        x = np.maximum(kernel @ x + bias, 0)
    assert pretrained.has_dense
    assert_close(keras.Model(model.inputs, model.get_layer("fc7").output)([image])[0], x)


def test_the_imagenet_torchvision_trunk(shared):
    path, image = shared / "weights" / "alexnet_torchvision.safetensors", normal(1, 227, 227, 3)
    tensors = load_file(path)
    layers = [(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in weight_files.TORCHVISION]
    maps = AlexNetBackbone(weights=path)([image])
    for actual, expected in zip(maps, alexnet_maps(image[0], layers, caffe=False), strict=True):
        assert_close(actual[0], expected.transpose(1, 2, 0))


def test_the_vggish_trunk(tmp_path):
    layers, log_mel = pairs_of(weight_files.write_vggish_checkpoint(tmp_path / "a.ckpt")), normal(1, 298, 64)
    x = log_mel
    for i, (kernel, bias) in enumerate(layers[:6]):
        x = conv_relu(x, kernel.transpose(3, 2, 0, 1), bias, pad=1)
        if i in (0, 1, 3, 5):
            x = pool(np.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, 0))), 2)
    assert_close(VGGishBackbone(weights=tmp_path / "a.ckpt")([log_mel])[0], x.transpose(1, 2, 0))
