"""Released networks without their megabytes: the structure is kept as it was written, and the weights are seeded."""

import hashlib
import io
import json
import shutil
import zipfile

import h5py

from tests.release.inputs import seeded

WEIGHTS = "model.weights.h5"


def hollow_keras(path):
    """Replace a `.keras` file by a description of it, with each tensor's shape and range."""
    groups, tensors = {}, {}

    def describe(name, item):
        if isinstance(item, h5py.Group):
            groups[name] = dict(item.attrs)
        else:
            values = item[()]
            spread = 0.1 if values.ndim == 1 else 0  # biases that are still zero would hide a mix-up
            tensors[name] = [values.shape, values.dtype.name, float(values.min()), float(values.max()) + spread]

    with zipfile.ZipFile(path) as archive, h5py.File(io.BytesIO(archive.read(WEIGHTS))) as file:
        file.visititems(describe)
        texts = {name: json.loads(archive.read(name)) for name in archive.namelist() if name != WEIGHTS}
    description = {"texts": texts, "groups": groups, "tensors": tensors}
    path.with_name(f"{path.name}.hollow").write_text(json.dumps(description, separators=(",", ":")) + "\n")
    path.unlink()


def fill_keras(source, path):
    description, weights = json.loads(source.read_text()), io.BytesIO()
    with h5py.File(weights, "w") as file:
        for name, attributes in description["groups"].items():
            file.require_group(name).attrs.update(attributes)
        for name, (shape, dtype, low, high) in description["tensors"].items():
            file[name] = seeded(name, shape, low, high).astype(dtype, copy=False)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(WEIGHTS, weights.getbuffer())
        for name, content in description["texts"].items():
            archive.writestr(name, json.dumps(content))


def hollow_onnx(path):
    """Replace an `.onnx` file by one whose large tensors are empty."""
    import onnx

    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if len(tensor.raw_data) > 2000:
            tensor.ClearField("raw_data")
            tensor.doc_string = "hollow"
    path.with_name(f"{path.name}.hollow").write_bytes(model.SerializeToString())
    path.unlink()


def fill_onnx(source, path):
    import onnx

    model = onnx.load_from_string(source.read_bytes())
    for tensor in model.graph.initializer:
        if tensor.doc_string == "hollow":
            tensor.raw_data = seeded(tensor.name, tuple(tensor.dims), -0.03, 0.03).tobytes()
    onnx.save(model, path)


def filled(source, folder):
    """A copy of a released model's folder, with its network filled in and `model.json` signed as format 1 is."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.hollow"))
    content = json.loads((folder / "model.json").read_text())
    head = {name: content.pop(name) for name in ("kind", "format", "checksum")}
    for hollow in source.glob("*.hollow"):
        path = folder / hollow.stem
        {".keras": fill_keras, ".onnx": fill_onnx}[path.suffix](hollow, path)
        with path.open("rb") as file:
            content["files"][path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        head["checksum"] = hashlib.sha256(json.dumps([content], sort_keys=True).encode()).hexdigest()[:32]
        (folder / "model.json").write_text(json.dumps(head | content))
    return folder
