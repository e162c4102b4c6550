"""Train, report and predict with this Python and with another one, and compare their training curves.

Older versions of Keras give running means where newer ones give each batch's values, and no error shows that.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ser_repro

NETWORK = "--method msfcn --weights none --precision float32 --set units=8 --set learning_rate=1e-4".split()
CURVE = "training loss"


def command(python: str, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "ser_repro", *arguments], check=True)


def write_manifest(path: Path) -> None:
    """A quarter of the demo corpus."""
    rows = [[clip.path, clip.label, clip.speaker] for clip in ser_repro.load_corpus("demo").clips[::4]]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["file", "label", "speaker"], *rows])


def curves(python: str, manifest: Path, out: Path) -> np.ndarray:
    """`(folds, epochs)`. The second fold shows whether the first leaves a trace."""
    command(python, "evaluate", manifest, *NETWORK, "--epochs", "3", "--folds", "1,2", "--out", out)
    records = [json.loads(path.read_bytes()) for path in sorted(out.glob("records/*.json"))]
    return np.array([record["curves"][CURVE] for record in records])


def check(other: str, folder: Path) -> None:
    manifest = folder / "manifest.csv"
    write_manifest(manifest)
    expected = curves(sys.executable, manifest, folder / "here")
    found = curves(other, manifest, folder / "there")
    print(f"{CURVE} with {sys.executable}:\n{expected}\nand with {other}:\n{found}")
    running_means = expected.cumsum(axis=1) / [1, 2, 3]
    assert np.abs(running_means - expected).max() > 0.1, "The loss is too flat to show a running mean."
    np.testing.assert_allclose(found, expected, atol=0.02)
    command(other, "report", folder / "there")
    command(other, "train", manifest, *NETWORK, "--epochs", "1", "--out", folder / "model")
    command(other, "predict", folder / "model", ser_repro.load_corpus("demo").clips[0].path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(sys.argv[1], Path(scratch))
