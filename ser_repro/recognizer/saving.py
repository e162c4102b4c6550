"""A Recognizer as a versioned folder: `model.json`, `arrays.safetensors`, and the files of its classifier."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save as serialised

from ser_repro import __version__
from ser_repro.errors import InputError
from ser_repro.features.labelled import Arrays
from ser_repro.storage import file_digest, read_document, visible, write_document, writing

KIND, FORMAT = "ser_repro model", 2
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place that a new folder cannot take, a saved model unasked, and anything else at all."""
    place = folder.resolve()
    if place == Path.cwd().resolve() or os.path.ismount(place):
        raise InputError(f"A model cannot replace the current folder or a drive; name one inside, as {folder}/model.")
    parent = next(path for path in place.parents if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {folder}: {parent} is not a folder that you may write to.")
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
def replacing(folder: Path, *, overwrite: bool) -> Iterator[Path]:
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


def write_arrays(folder: Path, arrays: Arrays) -> None:
    (folder / ARRAYS).write_bytes(serialised({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def write_description(folder: Path, description: dict[str, Any]) -> None:
    """Write `model.json`, with the digest of each file that the folder holds by now."""
    files = {path.name: file_digest(path) for path in visible(folder)}
    write_document(folder / DESCRIPTION, KIND, FORMAT, {"ser_repro": __version__, **description, "files": files})


def read_description(folder: Path) -> dict[str, Any]:
    """The content of `model.json`, once each file of the model has been checked against it."""
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {DESCRIPTION}.")
    description = read_document(folder / DESCRIPTION, KIND, FORMAT)
    for name, digest in description["files"].items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise InputError(f"{folder / name} is missing or damaged.")
    # Format 1 has no estimate. The settings that it lacks are off, which `Method.as_saved` sees to.
    return {"estimate": None} | description
