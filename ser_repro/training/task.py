"""Task: all that a training may know."""

from collections.abc import Callable
from dataclasses import dataclass

from ser_repro.features.labelled import Labelled
from ser_repro.training.checkpoint import Checkpoint
from ser_repro.training.classifier import Classifier


@dataclass(frozen=True)
class Task:
    """It holds no test clips. `after_epoch` takes the epoch, from 1, and the classifier as it then is."""

    train: Labelled
    validation: Labelled
    labels: tuple[str, ...]
    seed: int
    after_epoch: Callable[[int, Classifier], None] = lambda epoch, classifier: None
    checkpoint: Checkpoint | None = None

    @property
    def classes(self) -> int:
        return len(self.labels)
