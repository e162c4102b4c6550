"""Readers that turn each published file format into neutral tensors."""

from pathlib import Path

import numpy as np

from ser_repro.errors import InputError
from ser_repro.runtime import load_keras
from ser_repro.weights.layouts import CONV_KERNELS, DENSE_KERNELS, Tensors, variant_of

TORCHVISION_LAYERS = {
    "features.0": "conv1",
    "features.3": "conv2",
    "features.6": "conv3",
    "features.8": "conv4",
    "features.10": "conv5",
    "classifier.1": "fc6",
    "classifier.4": "fc7",
}
_ALEXNET_LAYERS = [*CONV_KERNELS["caffe"], *DENSE_KERNELS]
_CHANNELS_FIRST_NAMES = {
    **{f"{layer}_w_0": f"{layer}.kernel" for layer in _ALEXNET_LAYERS},
    **{f"{layer}_b_0": f"{layer}.bias" for layer in _ALEXNET_LAYERS},
    **{f"{theirs}.weight": f"{layer}.kernel" for theirs, layer in TORCHVISION_LAYERS.items()},
    **{f"{theirs}.bias": f"{layer}.bias" for theirs, layer in TORCHVISION_LAYERS.items()},
}


def _from_channels_first(tensors: Tensors) -> Tensors:
    """Rename Caffe's or torchvision's tensors, and move their (out, in, height, width) axes to Keras's order."""
    neutral = {}
    for theirs in tensors.keys() & _CHANNELS_FIRST_NAMES.keys():
        name, tensor = _CHANNELS_FIRST_NAMES[theirs], tensors[theirs]
        if name == "fc6.kernel":  # It reads a flattened map, whose order changes with the channel axis.
            tensor = tensor.reshape(-1, 256, 6, 6).transpose(0, 2, 3, 1).reshape(len(tensor), -1)
        neutral[name] = tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor.T
    return neutral


def _read_onnx(path: Path) -> Tensors:
    import onnx

    graph = onnx.load(path, load_external_data=False).graph
    wanted = (tensor for tensor in graph.initializer if tensor.name in _CHANNELS_FIRST_NAMES)
    return _from_channels_first({t.name: onnx.numpy_helper.to_array(t, str(path.parent)) for t in wanted})


def _read_safetensors(path: Path) -> Tensors:
    from safetensors.numpy import load_file

    tensors = load_file(path)
    return tensors if "conv1.kernel" in tensors else _from_channels_first(tensors)


def _read_checkpoint(path: Path) -> Tensors:
    load_keras()  # before TensorFlow starts, so that it does not take all of a GPU's memory
    import tensorflow as tf

    reader = tf.train.load_checkpoint(str(path))
    tensors = {}
    for layer in CONV_KERNELS["vggish"]:
        scope = f"vggish/{layer.split('_')[0]}/{layer}" if "_" in layer else f"vggish/{layer}"
        tensors[f"{layer}.kernel"] = reader.get_tensor(f"{scope}/weights")
        tensors[f"{layer}.bias"] = reader.get_tensor(f"{scope}/biases")
    return tensors


_READERS = {".onnx": _read_onnx, ".safetensors": _read_safetensors, ".ckpt": _read_checkpoint}


def read(path: Path) -> tuple[str, Tensors]:
    """The variant and the checked neutral tensors of a weight file."""
    if path.suffix.lower() not in _READERS:
        raise InputError(f"Cannot use {path} as weights: expected a file ending in {', '.join(_READERS)}")
    try:
        tensors = _READERS[path.suffix.lower()](path)
        tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}
        return variant_of(tensors), tensors
    except Exception as error:  # Each library has error types of its own for a damaged file.
        raise InputError(f"Cannot use {path} as weights: {' '.join(str(error).split())[:200]}") from error
