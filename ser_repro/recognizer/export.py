"""`model.onnx`: a whole model in one file, and the signals on which an export is checked."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ser_repro.audio import RATE
from ser_repro.features.sounds import Waveform
from ser_repro.onnx_runtime import onnx_runner

if TYPE_CHECKING:
    from onnx import ModelProto

WHOLE_GRAPH = "model.onnx"
TOLERANCE = 1e-3  # in probability


def write_whole_graph(graph: "ModelProto", labels: Sequence[str], folder: Path) -> None:
    """Name the output "probabilities", and store the labels in its order."""
    from onnx import TensorProto, helper

    (output,) = graph.graph.output
    if output.name != "probabilities":
        graph.graph.node.append(helper.make_node("Identity", [output.name], ["probabilities"]))
    output.CopyFrom(helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, len(labels)]))
    helper.set_model_props(graph, {"labels": json.dumps(list(labels))})
    (folder / WHOLE_GRAPH).write_bytes(graph.SerializeToString())


def run_whole_graph(folder: Path, sounds: Sequence[Waveform]) -> np.ndarray:
    run = onnx_runner(folder / WHOLE_GRAPH)
    return np.concatenate([run({"waveform": sound.values[None]}) for sound in sounds])


def tones() -> list[Waveform]:
    """Test signals of several lengths."""
    random = np.random.default_rng(0)
    times = [np.arange(int(seconds * RATE)) / RATE for seconds in (0.6, 1.7, 2.4, 4.1)]
    waves = [np.sin(2 * np.pi * (140 + 30 * t) * t) ** 5 / 4 + random.normal(0, 0.01, len(t)) for t in times]
    return [Waveform(wave.astype(np.float32)) for wave in waves]
