"""Time the networks beside plain Keras, and print one table: `python benchmarks/networks.py --data EMODB`.

Both sides get the same batches of `ser_repro.datasets`, ready in memory, and the same optimiser. Each side runs in a
process of its own. Tracing is not timed, and short work is repeated and its best time taken. Use an idle machine.
"""

import argparse
import csv
import json
import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import baseline
import keras
import numpy as np

import ser_repro
from ser_repro import models
from ser_repro.methods import MhaCrnn, MscrnnA, Msfcn, Network

Batch = tuple[dict[str, np.ndarray], np.ndarray]
Measured = tuple[float, float]  # seconds, and the peak memory of the process in GB
LEAST_SECONDS = 2


@dataclass(frozen=True)
class Case:
    """`builder` names the model both in `ser_repro.models` and in `baseline`."""

    method: Network
    builder: str
    trunk: str | None = None


MSCRNN_A = Case(MscrnnA(weights="none"), "MSCRNNA")
MHA_CRNN = Case(MhaCrnn(weights="none", augment="none", epoch_choice="last"), "MHACRNN")
MSFCN = Case(Msfcn(weights="none"), "MSFCN")
ROWS = {
    "train MSCRNN-A": MSCRNN_A,
    "train MHA-CRNN": MHA_CRNN,
    "train MSFCN, Caffe trunk": MSFCN,
    "train MSFCN, torchvision trunk": replace(MSFCN, trunk="torchvision"),
    "predict MSCRNN-A": MSCRNN_A,
    "predict MHA-CRNN": MHA_CRNN,
    "predict MSFCN, Caffe trunk": MSFCN,
}
BUCKETS = "train MSCRNN-A, length_buckets=true"
COMMAND = "an epoch of MSCRNN-A by the command, with test curves"
FEEDING = "feed a batch of images"


def write_sample(data: str, clips: int, manifest: Path) -> int:
    """List this many training clips, or all, and a ninth as many test clips of one speaker. Return the first number."""
    shuffled = sorted(ser_repro.load_corpus(data).clips, key=lambda clip: clip.digest)
    train = [clip for clip in shuffled if clip.speaker != shuffled[0].speaker][:clips]
    test = [clip for clip in shuffled if clip.speaker == shuffled[0].speaker][: len(train) // 9 + 1]
    with manifest.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "label", "speaker", "partition"])
        for part, chosen in (("train", train), ("test", test)):
            writer.writerows([Path(clip.path).resolve(), clip.label, clip.speaker, part] for clip in chosen)
    return len(train)


def shortened(batch: Batch, frames: int) -> Batch:
    """The batch with at most this many frames, and padded only to its longest clip."""
    inputs, targets = batch
    if "frames" not in inputs:
        return batch
    length = inputs["length"].clip(max=frames)
    return inputs | {"frames": inputs["frames"][:, : length.max()], "length": length}, targets


def best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(case: Case, training: bool, policy: str | None, batches: list[Batch], classes: int) -> Measured:
    """One side of a row. A `policy` of None stands for plain Keras in float32."""
    options = {"classes": classes} | ({"trunk": case.trunk} if case.trunk else {})
    if policy is None:
        model = getattr(baseline, case.builder)(**options)
        optimizer = case.method.optimizer()
    else:
        keras.config.set_dtype_policy(policy)
        model = getattr(models, case.builder)(weights=None, **options)
        optimizer = models.fast.fused(case.method.optimizer())
    model.compile(optimizer, "sparse_categorical_crossentropy")
    step = model.train_on_batch if training else lambda inputs, targets: model.predict_on_batch(inputs)
    # Once it has met two shapes, Keras traces a step that serves them all.
    step(*shortened(batches[0], 2))
    if "frames" in batches[0][0] or len(batches) > 1:
        step(*shortened(batches[-1], 3))
    seconds = best_time(lambda: [step(*batch) for batch in batches])
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


@cache
def measure_apart(manifest: Path, case: Case, training: bool, policy: str | None) -> Measured:
    train, _ = ser_repro.datasets(manifest, case.method)
    batches = [shortened(train[index], 10**9) for index in range(len(train))]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, case, training, policy, batches, len(train.labels)).result()


def epoch_by_command(manifest: Path, policy: str) -> float:
    """How much longer `evaluate` takes for two epochs than for one."""
    command = [sys.executable, "-m", "ser_repro", "evaluate", manifest, "--method", "mscrnn-a", "--weights", "none"]
    seconds = []
    for epochs in ("1", "2"):
        options = ["--precision", policy.removeprefix("mixed_"), "--epochs", epochs]
        out = manifest.with_name(f"{policy}-{epochs}")
        subprocess.run([*command, *options, "--out", out], stdout=subprocess.DEVNULL, check=True)
        records = (json.loads(path.read_text()) for path in out.glob("records/*.json"))
        seconds.append(max(record["seconds"] for record in records))
    return seconds[1] - seconds[0]


def table(data: str, clips: int, policies: list[str], only: str = "") -> Iterator[str]:
    """The lines of a Markdown table. Ours trains under each of `policies`, and predicts in float32."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "sample.csv")
        clips = write_sample(data, clips, manifest)
        yield f"| Work, on {clips} clips | Our policy | Baseline, s | Ours, s | Ratio | Baseline, GB | Ours, GB |"
        yield "|---|---|--:|--:|--:|--:|--:|"
        titles = [*ROWS, *([BUCKETS] if clips > 32 else []), COMMAND]
        for title in filter(re.compile(only).search, titles):
            case, training = ROWS.get(title, MSCRNN_A), not title.startswith("predict")
            plain, plain_memory = measure_apart(manifest, case, training, None)
            if title == BUCKETS:
                case = replace(case, method=replace(case.method, length_buckets=True))
            for policy in policies if training else ["float32"]:
                if title == COMMAND:
                    ours, memories = epoch_by_command(manifest, policy), " | "
                else:
                    ours, memory = measure_apart(manifest, case, training, policy)
                    memories = f"{plain_memory:.1f} | {memory:.1f}"
                yield f"| {title} | {policy} | {plain:.3f} | {ours:.3f} | {plain / ours:.1f}x | {memories} |"
        if re.search(only, FEEDING):
            train, _ = ser_repro.datasets(manifest, MSFCN.method)
            yield f"| {FEEDING} | | | {best_time(lambda: train[0]):.4f} | | | |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a corpus with speakers")
    parser.add_argument("--clips", type=int, default=32, help="how many clips to time; a batch has 32")
    parser.add_argument("--only", default="", help="a regular expression for the rows to measure")
    arguments = parser.parse_args()
    precision = MSFCN.method.resolved().precision
    policy = precision if precision == "float32" else f"mixed_{precision}"
    for line in table(arguments.data, arguments.clips, [policy], arguments.only):
        print(line, flush=True)


if __name__ == "__main__":
    main()
