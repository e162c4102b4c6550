"""The neutral format: `<layer>.kernel` and `<layer>.bias` in float32, with Keras's axis order."""

import numpy as np

type Tensors = dict[str, np.ndarray]

FAMILIES = {"caffe": "alexnet", "torchvision": "alexnet", "vggish": "vggish"}
CONV_KERNELS = {
    "caffe": {
        "conv1": (11, 11, 3, 96),
        "conv2": (5, 5, 48, 256),
        "conv3": (3, 3, 256, 384),
        "conv4": (3, 3, 192, 384),
        "conv5": (3, 3, 192, 256),
    },
    "torchvision": {
        "conv1": (11, 11, 3, 64),
        "conv2": (5, 5, 64, 192),
        "conv3": (3, 3, 192, 384),
        "conv4": (3, 3, 384, 256),
        "conv5": (3, 3, 256, 256),
    },
    "vggish": {
        "conv1": (3, 3, 1, 64),
        "conv2": (3, 3, 64, 128),
        "conv3_1": (3, 3, 128, 256),
        "conv3_2": (3, 3, 256, 256),
        "conv4_1": (3, 3, 256, 512),
        "conv4_2": (3, 3, 512, 512),
    },
}
DENSE_KERNELS = {"fc6": (9216, 4096), "fc7": (4096, 4096)}


def variant_of(tensors: Tensors) -> str:
    """Name the network that `tensors` belong to, or raise ValueError saying what is wrong with them."""
    first = tensors["conv1.kernel"].shape if "conv1.kernel" in tensors else None
    variant = next((name for name, kernels in CONV_KERNELS.items() if kernels["conv1"] == first), None)
    if variant is None:
        raise ValueError("it holds the first convolution of neither AlexNet nor VGGish")
    has_dense = FAMILIES[variant] == "alexnet" and any(name.startswith("fc") for name in tensors)
    expected: dict[str, tuple[int, ...]] = {}
    for layer, shape in (CONV_KERNELS[variant] | (DENSE_KERNELS if has_dense else {})).items():
        expected |= {f"{layer}.kernel": shape, f"{layer}.bias": shape[-1:]}
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in tensors:
            raise ValueError(f"{name} is missing")
        if tensors[name].shape != expected.get(name):
            raise ValueError(f"{name} has shape {tensors[name].shape}, not {expected.get(name)}")
        if not np.isfinite(tensors[name]).all():
            raise ValueError(f"{name} holds values that are not finite")
    return variant
