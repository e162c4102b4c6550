"""The networks of Tu et al. 2023: MHA-CRNN and its fusion with selected functionals, both trained with Mix-wav."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from ser_repro.corpora import Clip
from ser_repro.features.labelled import Arrays
from ser_repro.features.smile import FeatureSet, Framing, Functionals
from ser_repro.inputs import Crops, Input, SelectedFunctionals
from ser_repro.inputs.vectors import embedding_width
from ser_repro.methods.base import Augment, extra, hidden
from ser_repro.methods.boosting import IndexFolds, ranking_over
from ser_repro.methods.network import EpochChoice, Network
from ser_repro.methods.settings import Share
from ser_repro.methods.whisper import Whisper
from ser_repro.methods.whisper_stream import embedding_inputs, stream_of
from ser_repro.runtime import load_keras, load_models

if TYPE_CHECKING:
    import keras


def decaying_sgd(learning_rate: float, momentum: float, decay: float) -> "keras.optimizers.Optimizer":
    """SGD with Keras 2's `decay`: rate / (1 + decay * step)."""
    optimizers = load_keras().optimizers
    return optimizers.SGD(optimizers.schedules.InverseTimeDecay(learning_rate, 1, decay), momentum)


@dataclass(frozen=True, kw_only=True)
class MhaCrnn(Network):
    """VGGish's convolutions, multi-head attention and a Bi-LSTM on 3 s of log-mel, with Mix-wav."""

    name = "mha-crnn"
    family = "vggish"

    # Section 3.1: Mix-wav
    augment: Augment = "mix-wav"
    alpha: float = 0.2
    # The schedule
    epochs: int = 150
    batch_size: int = 32
    learning_rate: float = 1e-3
    momentum: Share = 0.9
    decay: Share = 1e-6
    epoch_choice: EpochChoice = "validation"
    # Sections 3.2 and 4.4: the input and the network
    crop: Literal["one", "all"] = "one"
    heads: int = 8
    head_size: int = 512
    attention_input: Literal[2048, 1024] = 2048
    lstm_layers: int = 1

    def inputs(self) -> list[Input]:
        return [Crops(crop=self.crop)]

    def optimizer(self) -> "keras.optimizers.Optimizer":
        return decaying_sgd(self.learning_rate, self.momentum, self.decay)

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MHACRNN(
            classes=classes,
            weights=self.builder_weights,
            heads=self.heads,
            head_size=self.head_size,
            attention_input=self.attention_input,
            lstm_layers=self.lstm_layers,
        )

    def for_use(self) -> Self:
        return replace(super().for_use(), crop="all")


@dataclass(frozen=True, kw_only=True)
class MhaCrnnFusion(Network):
    """MHA-CRNN joined with the 1200 best IS10 functionals: the paper's proposal."""

    name = "mha-crnn-fusion"
    family = "vggish"

    # As in MhaCrnn
    augment: Augment = "mix-wav"
    alpha: float = 0.2
    epochs: int = 150
    batch_size: int = 32
    learning_rate: float = 1e-3
    momentum: Share = 0.9
    decay: Share = 1e-6
    epoch_choice: EpochChoice = "validation"
    crop: Literal["one", "all"] = "one"
    heads: int = 8
    head_size: int = 512
    attention_input: Literal[2048, 1024] = 2048
    lstm_layers: int = 1
    # Section 3.3: the functionals and their selection
    feature_set: FeatureSet = "IS10"
    framing: Framing = "25ms"
    keep: int = 1200
    importance: Literal["split", "gain"] = "split"
    rounds: int = 100
    ranking: tuple[int, ...] | None = hidden(None)
    # Section 3.4: the fusion
    join: Literal["lstm", "dense"] = "lstm"
    # Beyond the paper: Whisper's vector, joined to the functionals
    whisper: str = extra()
    encoder: Path | None = hidden(None)

    @property
    def selection(self) -> SelectedFunctionals:
        return SelectedFunctionals(
            front_end=Functionals(self.feature_set, self.framing),
            keep=self.keep,
            importance=self.importance,
            rounds=self.rounds,
            ranking=self.ranking,
        )

    def inputs(self) -> list[Input]:
        return [Crops(crop=self.crop), self.selection, *embedding_inputs(self.whisper_stream(), into="functionals")]

    def optimizer(self) -> "keras.optimizers.Optimizer":
        return decaying_sgd(self.learning_rate, self.momentum, self.decay)

    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        return load_models().MHACRNNFusion(
            classes=classes,
            weights=self.builder_weights,
            heads=self.heads,
            head_size=self.head_size,
            attention_input=self.attention_input,
            lstm_layers=self.lstm_layers,
            functionals=len(arrays["columns"]) + embedding_width(arrays),
            join=self.join,
        )

    def for_use(self) -> Self:
        return replace(super().for_use(), crop="all")

    def ranked_over(self, clips: Sequence[Clip], folds: IndexFolds) -> Self:
        return replace(self, ranking=ranking_over(self, self.selection, clips, folds))

    def whisper_stream(self) -> Whisper | None:
        return stream_of(self.whisper, self.encoder)
