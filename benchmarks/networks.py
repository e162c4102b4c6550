"""Time the builders beside plain Keras, and print one table: `python benchmarks/networks.py --data EMODB`.

Both sides get the same batches of `ser_repro.datasets`, ready in memory, and the same optimiser. Each side runs in a
process of its own. Tracing is not timed, and short work is repeated and its best time taken. Use an idle machine.
"""

import argparse
import multiprocessing
import re
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

import baseline
import keras
import numpy as np

import ser_repro
from ser_repro import models
from ser_repro.methods import MhaCrnn, MscrnnA, Msfcn, Network

Batch = tuple[dict[str, np.ndarray], np.ndarray]
LEAST_SECONDS = 3


@dataclass(frozen=True)
class Row:
    """`builder` names the model both in `ser_repro.models` and in `baseline`."""

    title: str
    method: Network
    builder: str
    options: dict[str, str]


ROWS = [
    Row("MSCRNN-A", MscrnnA(weights="none"), "MSCRNNA", {}),
    Row("MHA-CRNN", MhaCrnn(weights="none", augment="none", epoch_choice="last"), "MHACRNN", {}),
    Row("MSFCN, Caffe trunk", Msfcn(weights="none"), "MSFCN", {}),
    Row("MSFCN, torchvision trunk", Msfcn(weights="none"), "MSFCN", {"trunk": "torchvision"}),
]


@cache
def batches_of(data: str, method: Network, most: int) -> tuple[list[Batch], int]:
    """The first training batches of the first fold, and the number of classes."""
    train, _ = ser_repro.datasets(data, method)
    return [train[index] for index in range(min(most, len(train)))], len(train.labels)


def shortened(batch: Batch, frames: int) -> Batch:
    """The batch with at most this many frames, and padded only to its longest clip."""
    inputs, targets = batch
    if "frames" not in inputs:
        return batch
    length = inputs["length"].clip(max=frames)
    return inputs | {"frames": inputs["frames"][:, : length.max()], "length": length}, targets


def measure(row: Row, work: str, policy: str | None, batches: list[Batch], classes: int) -> tuple[float, float]:
    """Seconds for all batches, and this process's peak memory in GB. A `policy` of None stands for plain Keras."""
    if policy is None:
        model = getattr(baseline, row.builder)(classes=classes, **row.options)
        optimizer = row.method.optimizer()
    else:
        keras.config.set_dtype_policy(policy)
        model = getattr(models, row.builder)(classes=classes, weights=None, **row.options)
        optimizer = models.fast.fused(row.method.optimizer())
    model.compile(optimizer, "sparse_categorical_crossentropy")
    step = model.train_on_batch if work == "train" else lambda inputs, targets: model.predict_on_batch(inputs)
    batches = [shortened(batch, 10**9) for batch in batches]
    # Once it has met two shapes, Keras traces a step that serves them all.
    step(*shortened(batches[0], 2))
    if "frames" in batches[0][0] or len(batches) > 1:
        step(*shortened(batches[-1], 3))
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        started = time.perf_counter()
        for batch in batches:
            step(*batch)
        times.append(time.perf_counter() - started)
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def table(data: str, most_batches: int, policies: list[str], only: str = "") -> Iterator[str]:
    """The lines of a Markdown table. Ours trains under each of `policies`, and predicts in float32."""
    yield "| Work | Clips | Our policy | Baseline, s | Ours, s | Ratio | Baseline, GB | Ours, GB |"
    yield "|---|--:|---|--:|--:|--:|--:|--:|"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for work, row in ((work, row) for work in ("train", "predict") for row in ROWS):
            if not re.search(only, f"{work} {row.title}"):
                continue
            batches, classes = batches_of(data, row.method, most_batches)
            clips = sum(len(targets) for _, targets in batches)
            plain, plain_memory = pool.submit(measure, row, work, None, batches, classes).result()
            for policy in policies if work == "train" else ["float32"]:
                ours, memory = pool.submit(measure, row, work, policy, batches, classes).result()
                figures = f"{plain:.3f} | {ours:.3f} | {plain / ours:.1f}x | {plain_memory:.1f} | {memory:.1f}"
                yield f"| {work} {row.title} | {clips} | {policy} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a corpus")
    parser.add_argument("--batches", type=int, default=1, help="how many batches of 32 clips to time")
    parser.add_argument("--only", default="", help="a regular expression for the rows to measure")
    arguments = parser.parse_args()
    precision = Msfcn(weights="none").resolved().precision
    policy = precision if precision == "float32" else f"mixed_{precision}"
    for line in table(arguments.data, arguments.batches, [policy], arguments.only):
        print(line, flush=True)


if __name__ == "__main__":
    main()
