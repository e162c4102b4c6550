"""Check a GPU against the CPU, and print the benchmark's GPU rows: `python benchmarks/gpu.py --data EMODB`.

Every builder runs at its full size on TensorFlow. Its outputs and gradients must equal those of a process that sees no
GPU, its LSTM must run on cuDNN, and a training step in mixed float16 must stay finite. It exits with 1 if one fails.
"""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # Several processes share the GPU.

import keras
import networks
import numpy as np
import tensorflow as tf

from ser_repro import models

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


def batch_for(model: keras.Model) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    batch = {x.name: random.standard_normal((3, *(size or 9 for size in x.shape[1:])), "float32") for x in model.inputs}
    return batch | ({"length": np.array([4, 9, 1], "int32")} if "length" in batch else {})


def outputs_and_gradients(builder: str, weights: list[np.ndarray]) -> list[np.ndarray]:
    """Without dropout, whose random numbers differ between devices."""
    model = getattr(models, builder)(weights=None)
    model.set_weights(weights)
    with tf.GradientTape() as tape:
        probabilities = model(batch_for(model), training=False)
        loss = keras.losses.sparse_categorical_crossentropy(TARGETS, probabilities)
    return [np.asarray(x) for x in (probabilities, *tape.gradient(loss, model.trainable_variables))]


def hide_gpus() -> None:
    tf.config.set_visible_devices([], "GPU")


def check(builder: str, cpu: ProcessPoolExecutor) -> bool:
    """Print one builder's row, and say whether it passed."""
    keras.config.set_dtype_policy("mixed_float16")
    model = getattr(models, builder)(weights=None)
    keras.config.set_dtype_policy("float32")
    weights = model.get_weights()
    expected = cpu.submit(outputs_and_gradients, builder, weights)
    pairs = zip(outputs_and_gradients(builder, weights), expected.result(), strict=True)
    difference = np.max([np.linalg.norm(found - wanted) / (np.linalg.norm(wanted) + 1e-12) for found, wanted in pairs])

    model.compile("adam", "sparse_categorical_crossentropy")
    finite = bool(np.isfinite(model.train_on_batch(batch_for(model), TARGETS)))
    graph = tf.function(model.train_step).get_concrete_function((batch_for(model), TARGETS)).graph
    cudnn = any(operation.type == "CudnnRNNV3" for operation in graph.get_operations())
    recurrent = any(isinstance(layer, models.PackedLSTM) for layer in model.layers)
    print(f"| {builder} | {difference:.1e} | {cudnn if recurrent else 'no LSTM'} | {finite} |", flush=True)
    return bool(difference < TOLERANCE) and finite and cudnn == recurrent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="demo", help="the corpus for the timed rows")
    parser.add_argument("--clips", type=int, default=480, help="how many clips to time")
    arguments = parser.parse_args()
    if keras.backend.backend() != "tensorflow" or not models.fast.on_gpu():
        parser.exit(2, "TensorFlow finds no GPU, or is not Keras's back end. The gpu extra installs its libraries.\n")
    tf.config.experimental.enable_tensor_float_32_execution(False)  # It rounds to 10 bits. The timed rows keep it.
    print("| Builder | Largest relative difference from the CPU | cuDNN | Finite in float16 |\n|---|--:|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=hide_gpus) as cpu:
        passed = [check(builder, cpu) for builder in BUILDERS]
    print()
    for line in networks.table(arguments.data, arguments.clips, ["float32", "mixed_float16"]):
        print(line, flush=True)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
