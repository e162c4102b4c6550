"""One side of a network's row: `python benchmarks/networks.py plain|ours train|predict MODEL DATA CLIPS WEIGHTS`.

Both sides get the same batches. The plain side finds them ready in memory; ours makes them as it trains.
"""

import sys
import time
from dataclasses import replace

import baseline
from ser_repro.methods.batches import Batches

from ser_repro import load_corpus
from ser_repro.corpora import Clip
from ser_repro.evaluation.splits import make_folds
from ser_repro.features.labelled import Labelled
from ser_repro.methods import MhaCrnn, MscrnnA, Msfcn, Network
from ser_repro.methods.network import Trained
from ser_repro.runtime import load_keras
from ser_repro.training.task import Task


def task_of(method: Network, clips: tuple[Clip, ...]) -> Task:
    labels = sorted({clip.label for clip in clips})
    sounds, names = method.augmented(clips, [clip.label for clip in clips], 0)
    targets = load_keras().ops.convert_to_numpy([labels.index(name) for name in names])
    train = Labelled(method.features(sounds), targets, [], len(clips))
    return Task(train, train, len(labels), 0, lambda epoch, classifier: None, None)


def plain(work: str, method: Network, clips: tuple[Clip, ...], trunk: str) -> float:
    task = task_of(method, clips)
    source = Batches(replace(method, length_buckets=False), task.train, method.measure(task)[0], 0)
    batches = list(source.feed(source.order(0)))
    if isinstance(method, MhaCrnn):
        model = baseline.MHACRNN(classes=task.classes)
    else:
        model = (baseline.MSCRNNA if isinstance(method, MscrnnA) else baseline.MSFCN)(classes=task.classes, trunk=trunk)
    model.compile(method.optimizer(), "sparse_categorical_crossentropy", metrics=["accuracy"])
    step = model.train_on_batch if work == "train" else lambda inputs, targets: model.predict_on_batch(inputs)

    def cut(inputs: dict, most: int) -> dict:
        if "frames" not in inputs:
            return inputs
        length = inputs["length"].clip(max=most)
        return inputs | {"frames": inputs["frames"][:, : length.max()], "length": length}

    for most, (inputs, targets) in enumerate([batches[0], batches[-1], batches[0]], 2):  # tracing is not timed
        step(cut(inputs, most), targets)
    started = time.perf_counter()
    for inputs, targets in batches:
        step(cut(inputs, 10**9), targets)
    return time.perf_counter() - started


def ours(work: str, method: Network, clips: tuple[Clip, ...]) -> float:
    if work == "train":
        ends: list[float] = []
        replace(method, epochs=2).fit(clips, on_epoch=lambda epoch, predict: ends.append(time.perf_counter()))
        return ends[1] - ends[0]
    task = task_of(method, clips)
    arrays = method.measure(task)[0]
    classifier = Trained(method, method.build(task.classes, arrays), arrays)
    for count in (1, 2, 3):  # tracing is not timed
        classifier.probabilities(method.features(clips[-count:]))
    started = time.perf_counter()
    classifier.probabilities(task.train.features)
    return time.perf_counter() - started


if __name__ == "__main__":
    side, work, name, data, most, weights = sys.argv[1:]
    chosen = {
        "mscrnn-a": MscrnnA(weights="none"),
        "mscrnn-a-buckets": MscrnnA(weights="none", length_buckets=True),
        "mha-crnn": MhaCrnn(weights="none", epoch_choice="last", augment="none"),
        "msfcn-caffe": Msfcn(weights="none"),
        "msfcn-torchvision": Msfcn(weights=weights),
    }[name].resolved()
    train = make_folds(load_corpus(data), "speaker")[0].train
    train = tuple(sorted(train, key=lambda clip: clip.digest)[: int(most)])
    trunk = "torchvision" if name.endswith("torchvision") else "caffe"
    print(plain(work, chosen, train, trunk) if side == "plain" else ours(work, chosen, train))
