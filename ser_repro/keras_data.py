"""The package's own batches, for a researcher's own `model.fit`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ser_repro.corpora import join_corpora
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import default_split
from ser_repro.methods import Network
from ser_repro.runs.comparing import MethodLike, arm_of
from ser_repro.runs.options import CORPUS_OPTIONS, Data, Options
from ser_repro.runs.planning import CorpusPlanner
from ser_repro.runtime import load_keras
from ser_repro.training.batches import HELD_BYTES_FOR_GPU, Batch, Batches

keras = load_keras()
OPTIONS = ("split", "weights", "set", "epochs", "precision", *CORPUS_OPTIONS)


class Dataset(keras.utils.PyDataset):  # type: ignore[name-defined]
    """Batches of `(inputs by name, class numbers)`. A clip that is heard in segments has a row for each.

    Attributes:
        labels: The names of the classes, in the order of their numbers.
        targets: The class number of each row. A test set keeps this order.
    """

    def __init__(self, batches: Batches, labels: tuple[str, ...], *, shuffled: bool) -> None:
        super().__init__()
        self.labels = labels
        self.targets = batches.targets
        self._batches = batches
        self._shuffled = shuffled
        self._epoch = 0
        self._order = self._order_of_epoch()
        # Keras fixes its shapes by the first two batches, so frames are padded alike in all of them.
        self._frames = max(batches.lengths, default=0)

    def _order_of_epoch(self) -> list[np.ndarray]:
        if self._shuffled:
            return self._batches.order(self._epoch)
        rows = np.arange(len(self.targets))
        return np.split(rows, rows[self._batches.size :: self._batches.size])

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: int) -> Batch:
        return self._batches.batch(self._order[index], self._epoch, self._frames)

    def on_epoch_end(self) -> None:
        self._epoch += 1
        self._order = self._order_of_epoch()


def datasets(
    data: Data | Sequence[Data], method: MethodLike, *, fold: int = 1, seed: int = 0, **options: Any
) -> tuple[Dataset, Dataset]:
    """The training and test batches of one fold, as `evaluate` makes them for this network.

    Scaling, selection and Mix-wav come from the training clips alone. Test clips of a label that training lacks are
    left out. The options are those of `evaluate` that decide the batches, such as `split`, `weights` and `set`.
    """
    chosen = Options.of("datasets", options, OPTIONS)
    (network,) = chosen.applied([arm_of(method).method])
    if not isinstance(network, Network):
        raise InputError(f"{network.name} is not a network, and has no batches.")
    corpus = join_corpora(chosen.corpora(data))
    split = chosen.split or default_split(corpus)
    planner = CorpusPlanner(corpus.name, corpus, Options(folds=[fold]))
    sides = planner.sides(split, fold, network.needs_validation)
    network = network.resolved()
    task = network.task(sides.train, sides.test, seed)
    arrays, _ = network.measure(replace(task, validation=task.train))  # which must not see the test clips
    train = network.batches(task.train, arrays, seed, for_gpu=True)
    examples = partial(network.examples, arrays=arrays)
    test = Batches(task.validation, examples, size=network.batch_size, seed=seed, held_bytes=HELD_BYTES_FOR_GPU)
    return Dataset(train, task.labels, shuffled=True), Dataset(test, task.labels, shuffled=False)
