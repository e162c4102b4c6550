"""Job: one method, fold and seed. `run_job` is the same function in this process, in a worker and on a cluster."""

import gc
import json
import platform
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ser_repro import __version__, hardware
from ser_repro.corpora import Clip
from ser_repro.errors import MethodError
from ser_repro.methods import Method, Network
from ser_repro.runs.folder import Folder, file_name
from ser_repro.runs.options import Options
from ser_repro.runs.record import Failure, Record
from ser_repro.runs.watching import Watcher
from ser_repro.storage import WriteError
from ser_repro.training.checkpoint import Checkpoint

LIBRARIES = ("keras", "tensorflow", "jax", "lightgbm", "sklearn", "onnxruntime", "numpy")
_one_at_a_time = threading.Lock()  # Keras's seeds and precision are global, and a Dask worker may have threads


@dataclass(frozen=True)
class Job:
    """`key` hashes all that is meant to change the numbers. `identity` and `departures` go into the record."""

    key: str
    corpus: str
    arm: str
    fold: int
    seed: int
    method: Method
    train: tuple[Clip, ...]
    validation: tuple[Clip, ...]
    test: tuple[Clip, ...]
    identity: dict[str, Any]
    departures: list[str]
    before: Callable[[], Method] | None = None

    @property
    def title(self) -> str:
        return f"{self.corpus} {self.arm} fold {self.fold} seed {self.seed}"

    def done_in(self, folder: Folder, options: Options) -> bool:
        return folder.has(self.key) and (not options.keep_models or folder.model_path(self.title, self.key).is_dir())

    def failure(self, error: BaseException | str) -> Failure:
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, MemoryError) or "ResourceExhausted" in type(error).__name__ or "RESOURCE_EXH" in cause:
            cause = "out of memory; lower batch_size or --workers"
        elif not isinstance(error, str | ValueError | FloatingPointError):
            cause = f"{type(error).__name__}: {cause}"
        return Failure(self.key, cause)


def _train_and_score(job: Job, folder: Folder, options: Options) -> Record:
    started = time.perf_counter()
    method = job.method
    if isinstance(method, Network):
        method = replace(method, keras_options=method.keras_options.for_job(file_name(job.title)))
    watcher = Watcher(job.test, folder.scratch(job.key) / "test-curve.safetensors")
    checkpoint = Checkpoint(folder.scratch(job.key) / "training.safetensors", options.checkpoint_seconds)
    if not watcher.intact and checkpoint.progress().get("epoch"):
        checkpoint.path.unlink()  # the curve so far is lost, and only training again brings it back
    recognizer = method.fit(
        job.train, job.validation, seed=job.seed, on_epoch=watcher.after_epoch, checkpoint=checkpoint
    )
    probabilities = recognizer.probabilities(job.test)
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("the trained model's output is not finite; lower learning_rate")
    if options.keep_models:
        recognizer.save(folder.model_path(job.title, job.key), overwrite=True)
    details = json.loads(json.dumps(recognizer.classifier.details))
    curves = details.pop("curves", {})
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    record = Record(
        key=job.key,
        method=job.identity,
        departures=job.departures,
        seed=job.seed,
        labels=list(recognizer.labels),
        predicted=probabilities.argmax(1).tolist(),
        probabilities=probabilities.round(6).tolist(),
        curves=curves | watcher.curves(len(curves.get("training loss", ()))),
        explained={name: values.round(4).tolist() for name, values in recognizer.explain(job.test).items()},
        details=details,
        versions={"ser_repro": __version__, "python": platform.python_version(), **loaded},
        device=hardware.network_device() if isinstance(method, Network) else hardware.cpu(),
        seconds=round(time.perf_counter() - started, 2),
    )
    if watcher.with_batch_statistics:
        record["with_batch_statistics"] = watcher.with_batch_statistics
    if isinstance(method, Network) and hardware.gpus():
        record["gpu_arithmetic"] = hardware.gpu_arithmetic()
    return record


def run_job(job: Job, folder: Folder, options: Options) -> Record | Failure:
    """Do the job unless another run has, and keep and return its outcome. What would fail every job is raised."""
    with _one_at_a_time, folder.lock(job.key):
        if job.done_in(folder, options):
            return folder.outcome(job.key)
        if isinstance(job.method, Network):
            gc.collect()  # Keras models are cyclic, so the last job's is still in memory
        outcome: Record | Failure
        try:
            outcome = _train_and_score(job, folder, options)
        except (WriteError, MethodError):
            raise
        except Exception as error:
            outcome = job.failure(error)
        folder.keep(outcome)
        return outcome
