"""Small methods and corpora, and ways to call the command."""

import csv
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from ser_repro.cli import main
from ser_repro.corpora import Clip, Corpus
from ser_repro.features import VGGISH
from ser_repro.methods import Network
from ser_repro.runtime import load_keras

ROOT = Path(__file__).parents[1]
QUICK_SVM = ["--method", "svm", "--set", "feature_set=IS09"]


@dataclass(frozen=True, kw_only=True)
class Tiny(Network):
    """A user's own network: it trains in a second, and has dropout and batch statistics to get wrong."""

    name = "tiny"
    epochs: int = 4
    batch_size: int = 16
    learning_rate: float = 0.01

    def front_ends(self):
        return {"log_mel": VGGISH}

    def examples(self, clip, arrays):
        return [{"moments": np.concatenate([clip["log_mel"].mean(0), clip["log_mel"].std(0)])}]

    def build(self, classes, arrays):
        keras = load_keras()
        x = moments = keras.Input((128,), name="moments")
        x = keras.layers.Dense(16, "relu")(keras.layers.BatchNormalization(momentum=0.5)(x))
        x = keras.layers.Dense(classes, "softmax", dtype="float32")(keras.layers.Dropout(0.2)(x))
        return keras.Model([moments], x)


def table_corpus(rows):
    """A corpus without audio, from `(label, speaker, digest)` rows."""
    clips = [
        Clip(
            id=f"{i:04}",
            path="",
            file=f"{i}.wav",
            label=label,
            speaker=speaker,
            session=None,
            fold=None,
            digest=str(digest),
            seconds=1.0,
        )
        for i, (label, speaker, digest) in enumerate(rows)
    ]
    return Corpus(name="table", clips=tuple(clips), identity="unknown", notes=(), skipped=())


def call(*arguments):
    """The exit status of `ser-repro`, run in this process."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def start(*arguments, **environment):
    """A new Python process that can import the package and these helpers."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def python(*arguments, **environment):
    """What a new Python process prints. It must succeed."""
    process = start(*arguments, **environment)
    output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return output


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
