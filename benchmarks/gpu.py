"""Check a GPU against the CPU, and print the benchmark's GPU rows: `python benchmarks/gpu.py --data EMODB`.

Every builder runs at its full size. Its outputs and gradients must equal those of a process that sees no GPU, a step
in mixed precision must stay finite, and on TensorFlow its LSTM must run on cuDNN. It exits with 1 if one fails.
"""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # Several processes share the GPU.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import keras
import networks
import numpy as np

from ser_repro import models

TENSORFLOW = keras.backend.backend() == "tensorflow"
BUILDERS = [
    "AlexNet",
    "MSFCN",
    "PCRN",
    "MSCRNN",
    "MSCRNNSA",
    "MSCRNNA",
    "DCNNDTPM",
    "ACRNN",
    "MHACRNN",
    "MHACRNNFusion",
]
TOLERANCE = 1e-2  # Rounding can tip a ReLU or a maximum, which changes a gradient by more than rounding does.
TARGETS = np.array([0, 1, 2])
STEPS = {"frames": 96, "segments": 9}
RATE = 1000.0  # so large that the rounding of a weight is small beside its step


def batch_for(model: keras.Model) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    shapes = {x.name: (3, *(size or STEPS[x.name] for size in x.shape[1:])) for x in model.inputs}
    batch = {name: random.standard_normal(shape, "float32") for name, shape in shapes.items()}
    lengths = np.array([4, 40 if "frames" in batch else 9, 1], "int32")
    return batch | ({"length": lengths} if "length" in batch else {})


def built(builder: str, policy: str) -> keras.Model:
    keras.utils.set_random_seed(0)  # Dropout's random numbers follow from it alike on every device.
    keras.config.set_dtype_policy(policy)
    model = getattr(models, builder)(weights=None)
    keras.config.set_dtype_policy("float32")
    model.compile(keras.optimizers.SGD(RATE), "sparse_categorical_crossentropy")
    return model


def outputs_and_gradients(builder: str, weights: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The gradients are read from one step of plain gradient descent."""
    model = built(builder, "float32")
    model.set_weights(weights)
    probabilities = model.predict_on_batch(batch_for(model))
    before = [np.array(weight) for weight in model.trainable_weights]
    model.train_on_batch(batch_for(model), TARGETS)
    return probabilities, [
        (old - np.array(new)) / RATE for old, new in zip(before, model.trainable_weights, strict=True)
    ]


def difference(found: list[np.ndarray], wanted: list[np.ndarray]) -> float:
    """The largest relative one. An array that is nearly 0, as a gradient before batch norm is, has only rounding."""
    floor = 1e-3 * max(map(np.linalg.norm, wanted))
    return np.max([np.linalg.norm(a - b) / max(np.linalg.norm(b), floor) for a, b in zip(found, wanted, strict=True)])


def hide_gpus() -> None:
    if TENSORFLOW:
        import tensorflow as tf

        tf.config.set_visible_devices([], "GPU")
    else:
        import jax

        jax.config.update("jax_platforms", "cpu")
    assert not models.fast.on_gpu()


def without_tf32() -> None:
    """TF32 rounds to 10 bits. The timed rows keep it, as they run in processes of their own."""
    if TENSORFLOW:
        import tensorflow as tf

        tf.config.experimental.enable_tensor_float_32_execution(False)
    else:
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")


def misses_cudnn(model: keras.Model) -> bool:
    if not TENSORFLOW or not any(isinstance(layer, models.PackedLSTM) for layer in model.layers):
        return False
    import tensorflow as tf

    graph = tf.function(model.train_step).get_concrete_function((batch_for(model), TARGETS)).graph
    return not any(operation.type == "CudnnRNNV3" for operation in graph.get_operations())


def check(builder: str, policy: str, cpu: ProcessPoolExecutor) -> bool:
    """Print one builder's row, and say whether it passed."""
    model = built(builder, policy)
    weights = model.get_weights()
    on_cpu = cpu.submit(outputs_and_gradients, builder, weights)
    outputs, gradients = outputs_and_gradients(builder, weights)
    finite = bool(np.isfinite(model.train_on_batch(batch_for(model), TARGETS)))
    cpu_outputs, cpu_gradients = on_cpu.result()
    of_outputs, of_gradients = difference([outputs], [cpu_outputs]), difference(gradients, cpu_gradients)
    slow = misses_cudnn(model)
    print(f"| {builder}{', not on cuDNN' * slow} | {of_outputs:.1e} | {of_gradients:.1e} | {finite} |", flush=True)
    return bool(of_outputs < TOLERANCE and of_gradients < TOLERANCE) and finite and not slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builders", nargs="*", default=BUILDERS, help="the builders to check; by default all")
    parser.add_argument("--policy", default="mixed_bfloat16", help="mixed_float16 suits GPUs before NVIDIA's Ampere")
    parser.add_argument("--data", help="a corpus for the timed rows; without one, nothing is timed")
    parser.add_argument("--clips", type=int, default=480, help="how many clips to time")
    arguments = parser.parse_args()
    if not models.fast.on_gpu():
        parser.exit(2, "Keras's back end finds no GPU. docs/install.md says what to install.\n")
    without_tf32()
    print(
        f"| Builder | Outputs' difference from the CPU | Gradients' | Finite in {arguments.policy} |\n|---|--:|--:|---|"
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=hide_gpus) as cpu:
        passed = [check(builder, arguments.policy, cpu) for builder in arguments.builders]
    if arguments.data:
        print()
        for line in networks.table(arguments.data, arguments.clips, ["float32", arguments.policy]):
            print(line, flush=True)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
