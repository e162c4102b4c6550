"""The networks of Tu et al. 2023: MHA-CRNN and its fusion with selected functionals, both trained with Mix-wav."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from ser_repro.audio import RATE
from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays, vectors_of
from ser_repro.features.mel import VGGISH
from ser_repro.features.scaling import fit_scaling, standardised
from ser_repro.methods.boosting import Selecting
from ser_repro.methods.network import Network, segments
from ser_repro.methods.settings import Share
from ser_repro.methods.whisper_stream import WhisperStream
from ser_repro.runtime import load_keras
from ser_repro.storage import seed_from
from ser_repro.training.task import Task

PADDED_VGGISH = replace(VGGISH, min_samples=3 * RATE)
FRAMES = 298


@dataclass(frozen=True, kw_only=True)
class MhaCrnn(Network):
    """VGGish's convolutions, multi-head attention and a Bi-LSTM on 3 s of log-mel, with Mix-wav."""

    name = "mha-crnn"
    family = "vggish"
    augment: Literal["none", "mix-wav", "oversample"] = "mix-wav"
    epochs: int = 150
    learning_rate: float = 1e-3
    epoch_choice: Literal["last", "validation"] = "validation"
    momentum: Share = 0.9
    decay: Share = 1e-6
    crop: Literal["one", "all"] = "one"
    heads: int = 8
    head_size: int = 512
    attention_input: Literal[2048, 1024] = 2048
    lstm_layers: int = 1

    def for_use(self) -> Self:
        return replace(super().for_use(), crop="all")

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"log_mel": PADDED_VGGISH}

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        log_mel = clip["log_mel"]
        if self.crop == "all":
            return [{"log_mel": segment} for segment in segments(log_mel, FRAMES)]
        # Drawn from the length alone, the crop is the same in training, scoring and `predict`, in any file format.
        start = seed_from("crop", len(log_mel)) % (len(log_mel) - FRAMES + 1)
        return [{"log_mel": log_mel[start : start + FRAMES].copy()}]

    def optimizer(self) -> Any:
        optimizers = load_keras().optimizers
        # Keras 2's `decay`: rate / (1 + decay * step).
        return optimizers.SGD(optimizers.schedules.InverseTimeDecay(self.learning_rate, 1, self.decay), self.momentum)

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder("MHACRNN", classes)


@dataclass(frozen=True, kw_only=True)
class MhaCrnnFusion(MhaCrnn, Selecting, WhisperStream):
    """MHA-CRNN joined with the 1200 best IS10 functionals: the paper's proposal."""

    name = "mha-crnn-fusion"
    augment: Literal["none", "mix-wav", "oversample"] = "mix-wav"
    join: Literal["lstm", "dense"] = "lstm"

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"log_mel": PADDED_VGGISH, "vector": self.functionals} | self.stream_front_ends()

    def measure(self, task: Task) -> tuple[Arrays, dict[str, Any]]:
        vectors = vectors_of(task.train.features)
        columns, details = self.choose_columns(task, vectors)
        return fit_scaling(vectors[:, columns]) | {"columns": columns} | self.stream_scaling(task), details

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        functionals = standardised(clip["vector"][arrays["columns"]], arrays)
        joined = np.concatenate([functionals, *self.stream_inputs(clip, arrays).values()])
        return [example | {"functionals": joined} for example in super().examples(clip, arrays)]

    def build(self, classes: int, arrays: Arrays) -> Any:
        return self.from_builder(
            "MHACRNNFusion", classes, functionals=len(arrays["columns"]) + self.stream_width(arrays)
        )
