"""The training examples of a network, and their order."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.methods.network import Network, collate

HELD_BYTES = 2**29  # examples stay in memory up to this size; the rest are made again from the feature cache


class Batches:
    """Each epoch's order depends on the seed and the epoch alone, so that a resumed training sees the same batches."""

    def __init__(self, method: Network, train: Labelled, arrays: Arrays, seed: int) -> None:
        self._method, self._train, self._arrays, self._seed = method, train, arrays, seed
        self._sources: list[tuple[int, int]] = []  # clip and segment
        self._held: list[Arrays] = []
        self._lengths: list[int] = []
        size = 0
        for clip, features in enumerate(train.features):
            for segment, example in enumerate(method.examples(features, arrays)):
                self._sources.append((clip, segment))
                self._lengths.append(len(example.get("frames", ())))
                size += sum(array.nbytes for array in example.values())
                if size <= HELD_BYTES and method.holds_examples:
                    self._held.append(example)

    def order(self, epoch: int) -> list[np.ndarray]:
        """The example numbers of each batch."""
        random, size = np.random.default_rng([self._seed, epoch]), self._method.batch_size
        order = random.permutation(len(self._sources))
        bucketed = self._method.length_buckets and any(self._lengths)
        if bucketed:  # a tenth of jitter varies the batch-mates from epoch to epoch
            order = np.argsort(self._lengths * random.uniform(0.9, 1.1, len(order)))[::-1]
        # A last batch of one has no batch statistics, so it joins the one before.
        batches = np.split(order, range(size, len(order) - 1, size))
        return [batches[i] for i in random.permutation(len(batches))] if bucketed else batches

    def _example(self, index: int) -> Arrays:
        if index < len(self._held):
            return self._held[index]
        clip, segment = self._sources[index]
        return self._method.examples(self._train.features[clip], self._arrays)[segment]

    def _batch(self, indices: np.ndarray) -> tuple[Arrays, np.ndarray]:
        targets = self._train.targets[[self._sources[index][0] for index in indices]]
        return collate([self._example(index) for index in indices]), targets

    def feed(self, order: Sequence[np.ndarray]) -> Iterator[tuple[Arrays, np.ndarray]]:
        """Inputs and targets. The next batch is made while the network works on this one."""
        with ThreadPoolExecutor(1) as pool:
            ahead = None
            for indices in order:
                ready, ahead = ahead, pool.submit(self._batch, indices)
                if ready:
                    yield ready.result()
            if ahead:
                yield ahead.result()
