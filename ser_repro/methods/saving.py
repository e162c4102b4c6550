"""A Recognizer as a versioned folder: `model.json`, `arrays.safetensors`, and the files of its classifier."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from safetensors.numpy import save as serialised

from ser_repro import __version__
from ser_repro.audio import RATE
from ser_repro.errors import InputError
from ser_repro.features.sounds import Waveform
from ser_repro.methods import method_class
from ser_repro.methods.recognizer import Recognizer
from ser_repro.storage import file_digest, read_document, visible, write_document, writing

KIND, FORMAT = "ser_repro model", 1
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"
EXPORT_TOLERANCE = 1e-3


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse to replace a saved model unasked, and anything else at all."""
    if not folder.exists() or (folder.is_dir() and not visible(folder)):
        return
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        ours = {DESCRIPTION, *description["files"]} if description["kind"] == KIND else set()
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if not ours or {path.name for path in visible(folder)} - ours:
        raise InputError(f"{folder} holds something other than a saved model; choose a new or empty folder.")
    if not overwrite:
        raise InputError(f"{folder} already holds a model; choose another folder, or pass --overwrite.")


@contextmanager
def _replacing(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block ends well."""
    check_destination(folder, overwrite=overwrite)
    folder = folder.resolve()
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            check_destination(folder, overwrite=overwrite)
            if folder.exists():
                for hidden in folder.glob(".*"):  # such as .git
                    shutil.move(hidden, new)
                folder.rename(old)
            new.rename(folder)


def _write(recognizer: Recognizer, folder: Path, *, onnx: bool) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in recognizer.classifier.arrays.items()}
    (folder / ARRAYS).write_bytes(serialised(arrays))
    recognizer.classifier.save(folder, onnx=onnx)
    recognizer.method.store_in(folder, onnx=onnx)
    description = {
        "ser_repro": __version__,
        "method": recognizer.method.identity(),
        "labels": recognizer.labels,
        "window_seconds": recognizer.window_seconds,
        "details": recognizer.classifier.details,
        "files": {path.name: file_digest(path) for path in visible(folder)},
    }
    write_document(folder / DESCRIPTION, KIND, FORMAT, description)


def save(recognizer: Recognizer, folder: Path, *, overwrite: bool) -> None:
    with _replacing(folder, overwrite=overwrite) as new:
        _write(recognizer, new, onnx=False)


def export(recognizer: Recognizer, folder: Path, *, overwrite: bool) -> float:
    """Write the ONNX form, and keep it only if it answers as `recognizer` does on tones of several lengths."""
    random = np.random.default_rng(0)
    times = [np.arange(int(seconds * RATE)) / RATE for seconds in (0.6, 1.7, 2.4, 4.1)]
    tones = [np.sin(2 * np.pi * (140 + 30 * t) * t) ** 5 / 4 + random.normal(0, 0.01, len(t)) for t in times]
    probes = [Waveform(tone.astype(np.float32)) for tone in tones]
    with _replacing(folder, overwrite=overwrite) as new:
        _write(recognizer, new, onnx=True)
        difference = float(np.abs(load(new).probabilities(probes) - recognizer.probabilities(probes)).max())
        if not difference <= EXPORT_TOLERANCE:
            raise InputError(f"The export differs from the model by {difference:.2g} in probability; it was not kept.")
    return difference


def load(folder: str | Path) -> Recognizer:
    """The model that `train`, `export` or `Recognizer.save` wrote to `folder`."""
    folder = Path(folder).expanduser().resolve()
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {DESCRIPTION}.")
    description: dict[str, Any] = read_document(folder / DESCRIPTION, KIND, FORMAT)
    for name, digest in description["files"].items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise InputError(f"{folder / name} is missing or damaged.")
    identity = description["method"]
    method = method_class(identity["name"], identity["class"])(**identity["settings"]).stored_in(folder)
    classifier = method.restore(folder, load_file(folder / ARRAYS))
    classifier.details = description["details"]
    return Recognizer(method, tuple(description["labels"]), description["window_seconds"], classifier)
