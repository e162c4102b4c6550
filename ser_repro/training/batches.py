"""The examples of a network, their order in training, and their batches."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ser_repro.features.labelled import Arrays, Labelled

type Examples = Callable[[Arrays], list[Arrays]]  # from one clip's features to its examples
type Augment = Callable[[Arrays, np.random.Generator], Arrays]
type Batch = tuple[Arrays, np.ndarray]  # inputs and class numbers

FRAME_STEP = 64  # padded lengths are multiples of this, so that a compiler meets few shapes
HELD_BYTES = 2**29  # examples stay in memory up to this size; the rest are made again from the feature cache
HELD_BYTES_FOR_GPU = 2**32  # a GPU takes less time for a step than the CPU takes to make its examples


def collate(examples: Sequence[Arrays], least_frames: int = 0) -> Arrays:
    """One batch. The input "frames" may vary in length: it is padded, and "length" is added."""
    batch = {name: np.stack([example[name] for example in examples]) for name in examples[0] if name != "frames"}
    if "frames" not in examples[0]:
        return batch
    lengths = np.array([len(example["frames"]) for example in examples], np.int32)
    longest = -(-max(int(lengths.max()), least_frames) // FRAME_STEP) * FRAME_STEP
    frames = np.zeros((len(examples), longest, examples[0]["frames"].shape[1]), np.float32)
    for row, example in zip(frames, examples, strict=True):
        row[: len(example["frames"])] = example["frames"]
    return batch | {"frames": frames, "length": lengths}


class Batches:
    """Each epoch depends on the seed and its number alone, so that a resumed training sees the same batches."""

    def __init__(
        self,
        clips: Labelled,
        examples: Examples,
        *,
        size: int,
        seed: int,
        held_bytes: int,
        length_buckets: bool = False,
        augment: Augment | None = None,
    ) -> None:
        self.size = size
        self.lengths: list[int] = []  # in frames, for a network that reads "frames"
        self._clips = clips
        self._examples = examples
        self._seed = seed
        self._length_buckets = length_buckets
        self._augment = augment
        self._sources: list[tuple[int, int]] = []  # clip and segment
        self._held: list[Arrays] = []
        for clip, features in enumerate(clips.features):
            for segment, example in enumerate(examples(features)):
                self._sources.append((clip, segment))
                self.lengths.append(len(example.get("frames", ())))
                held_bytes -= sum(array.nbytes for array in example.values())
                if held_bytes >= 0:
                    self._held.append(example)
        self.targets = clips.targets[[clip for clip, _ in self._sources]]

    def order(self, epoch: int) -> list[np.ndarray]:
        """The example numbers of each batch."""
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(len(self._sources))
        bucketed = self._length_buckets and any(self.lengths)
        if bucketed:  # a tenth of jitter varies the batch-mates from epoch to epoch
            order = np.argsort(self.lengths * random.uniform(0.9, 1.1, len(order)))[::-1]
        # A last batch of one has no batch statistics, so it joins the one before.
        batches = np.split(order, range(self.size, len(order) - 1, self.size))
        return [batches[i] for i in random.permutation(len(batches))] if bucketed else batches

    def _example(self, index: int, epoch: int) -> Arrays:
        clip, segment = self._sources[index]
        held = index < len(self._held)
        example = self._held[index] if held else self._examples(self._clips.features[clip])[segment]
        if self._augment is None:
            return example
        own = {name: array.copy() for name, array in example.items()}  # `augment` may change its argument
        return self._augment(own, np.random.default_rng([self._seed, epoch, index, 1]))

    def batch(self, indices: np.ndarray, epoch: int, least_frames: int = 0) -> Batch:
        return collate([self._example(index, epoch) for index in indices], least_frames), self.targets[indices]

    def feed(self, epoch: int, first_step: int, least_frames: int = 0) -> Iterator[Batch]:
        """The rest of an epoch. The next batch is made while the network works on this one."""
        with ThreadPoolExecutor(1) as pool:
            ahead = None
            for indices in self.order(epoch)[first_step:]:
                ready, ahead = ahead, pool.submit(self.batch, indices, epoch, least_frames)
                if ready:
                    yield ready.result()
            if ahead:
                yield ahead.result()
