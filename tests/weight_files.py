"""Files of random weights in the published formats, written without the package's own tables."""

import numpy as np

CAFFE = {
    "conv1": (96, 3, 11, 11),
    "conv2": (256, 48, 5, 5),
    "conv3": (384, 256, 3, 3),
    "conv4": (384, 192, 3, 3),
    "conv5": (256, 192, 3, 3),
}
CAFFE_DENSE = {"fc6": (4096, 9216), "fc7": (4096, 4096), "fc8": (1000, 4096)}
TORCHVISION = {
    "features.0": (64, 3, 11, 11),
    "features.3": (192, 64, 5, 5),
    "features.6": (384, 192, 3, 3),
    "features.8": (256, 384, 3, 3),
    "features.10": (256, 256, 3, 3),
}
TORCHVISION_DENSE = {"classifier.1": (4096, 9216), "classifier.4": (4096, 4096), "classifier.6": (1000, 4096)}
VGGISH = {
    "vggish/conv1": (3, 3, 1, 64),
    "vggish/conv2": (3, 3, 64, 128),
    "vggish/conv3/conv3_1": (3, 3, 128, 256),
    "vggish/conv3/conv3_2": (3, 3, 256, 256),
    "vggish/conv4/conv4_1": (3, 3, 256, 512),
    "vggish/conv4/conv4_2": (3, 3, 512, 512),
    "vggish/fc2": (4096, 128),
}


def random_tensors(shapes, kernel_suffix, bias_suffix, output_axis=0):
    """Kernels scaled so that activations keep their size, and biases."""
    generator, tensors = np.random.default_rng(0), {}
    for layer, shape in shapes.items():
        limit = (6 * shape[output_axis] / np.prod(shape).item()) ** 0.5
        tensors[layer + kernel_suffix] = (generator.random(shape, np.float32) - 0.5) * (2 * limit)
        tensors[layer + bias_suffix] = generator.random(shape[output_axis], np.float32) - 0.5
    return tensors


def write_zoo_onnx(path, dense=False):
    import onnx

    tensors = random_tensors(CAFFE | (CAFFE_DENSE if dense else {}), "_w_0", "_b_0")
    initializers = [onnx.numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "bvlc_alexnet", [], [], initializers)), path)
    return tensors


def write_torchvision(path, dense=False):
    from safetensors.numpy import save_file

    tensors = random_tensors(TORCHVISION | (TORCHVISION_DENSE if dense else {}), ".weight", ".bias")
    save_file(tensors, path)
    return tensors


def write_vggish_checkpoint(path):
    """A single-file checkpoint of TensorFlow's first format, as Google's is."""
    import tensorflow as tf

    tensors = random_tensors(VGGISH, "/weights", "/biases", output_axis=-1)
    tf.raw_ops.Save(filename=str(path), tensor_names=list(tensors), data=list(tensors.values()))
    return tensors
