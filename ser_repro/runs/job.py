"""Job: one method, fold and seed. `run_job` is the same function in this process, in a worker and on a cluster."""

import json
import platform
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ser_repro import __version__, runtime
from ser_repro.corpora import Clip
from ser_repro.evaluation.metrics import METRICS
from ser_repro.methods import Method
from ser_repro.recognizer import Recognizer
from ser_repro.runs.folder import Folder, Record
from ser_repro.runs.options import Options
from ser_repro.storage import WriteError
from ser_repro.training.checkpoint import Checkpoint

LIBRARIES = ("keras", "tensorflow", "jax", "lightgbm", "sklearn", "numpy")
_one_at_a_time = threading.Lock()  # Keras's seeds and precision are global, and a Dask worker may have threads


@dataclass(frozen=True)
class Job:
    """`key` hashes all that is meant to change the numbers. `about` goes into the record as it is."""

    key: str
    corpus: str
    arm: str
    fold: int
    seed: int
    method: Method
    train: tuple[Clip, ...]
    validation: tuple[Clip, ...]
    test: tuple[Clip, ...]
    about: dict[str, Any]
    before: Callable[[], Method] | None = None

    @property
    def title(self) -> str:
        return f"{self.corpus} {self.arm} fold {self.fold} seed {self.seed}"

    def done_in(self, folder: Folder, options: Options) -> bool:
        return folder.has(self.key) and (not options.keep_models or folder.model_path(self.title, self.key).is_dir())

    def failure(self, error: BaseException | str) -> Record:
        """The record of this job's failure, with its cause in one line."""
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, MemoryError) or "ResourceExhausted" in type(error).__name__ or "RESOURCE_EXH" in cause:
            cause = "out of memory; lower batch_size or --workers"
        elif not isinstance(error, str | ValueError | FloatingPointError):
            cause = f"{type(error).__name__}: {cause}"
        return {"key": self.key, "error": cause}


def _train_and_score(job: Job, folder: Folder, options: Options) -> Record:
    started = time.perf_counter()
    labels, truth = np.array(sorted({clip.label for clip in job.train})), np.array([clip.label for clip in job.test])
    # The test curve is kept apart from the training's checkpoint, which knows nothing of test clips.
    watched = Checkpoint(folder.scratch(job.key) / "test-curve.safetensors")
    by_epoch: dict[str, list[float]] = watched.progress()

    def watch(epoch: int, current: Recognizer) -> None:
        predicted = labels[current.probabilities(job.test).argmax(1)]
        by_epoch[str(epoch)] = [round(metric(truth, predicted), 4) for metric in METRICS.values()]
        watched.save([], by_epoch)

    checkpoint = Checkpoint(folder.scratch(job.key) / "training.safetensors", options.checkpoint_seconds)
    if not by_epoch and checkpoint.progress().get("epoch"):
        checkpoint.path.unlink()  # the curve so far is lost, and only training again brings it back
    recognizer = job.method.fit(job.train, job.validation, seed=job.seed, on_epoch=watch, checkpoint=checkpoint)
    probabilities, details = recognizer.probabilities(job.test), dict(recognizer.classifier.details)
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("the trained model's output is not finite; lower learning_rate")
    curves = details.pop("curves", {})
    if by_epoch:
        rows = [by_epoch[epoch] for epoch in sorted(by_epoch, key=int)]
        curves = curves | {f"test {name}": [row[column] for row in rows] for column, name in enumerate(METRICS)}
    explained = {name: values.round(4).tolist() for name, values in recognizer.explain(job.test).items()}
    if options.keep_models:
        recognizer.save(folder.model_path(job.title, job.key), overwrite=True)
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {
        "key": job.key,
        **job.about,
        "seed": job.seed,
        "labels": list(recognizer.labels),
        "predicted": probabilities.argmax(1).tolist(),
        "probabilities": probabilities.round(6).tolist(),
        "curves": curves,
        "explained": explained,
        "details": json.loads(json.dumps(details)),
        "versions": {"ser_repro": __version__, "python": platform.python_version(), **loaded},
        "device": runtime.device(),
        "seconds": round(time.perf_counter() - started, 2),
    }


def run_job(job: Job, folder: Folder, options: Options) -> Record:
    """Do the job unless another run has, and keep and return its record. Only a failure to write is raised."""
    with _one_at_a_time, folder.lock(job.key):
        if job.done_in(folder, options):
            return folder.record(job.key)
        try:
            record = _train_and_score(job, folder, options)
        except WriteError:
            raise
        except Exception as error:
            record = job.failure(error)
        folder.keep(record)
        return record
