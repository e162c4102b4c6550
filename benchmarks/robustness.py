"""The default method on unseen speakers' clips as people record them: `python benchmarks/robustness.py DATA OTHER`.

OTHER is another corpus, whose speakers talk in the background. Only the white noise is of a kind that training adds.
A clip in which no speech is found counts as wrong.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import soxr
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from ser_repro import load_corpus
from ser_repro.audio import RATE
from ser_repro.corpora import Clip
from ser_repro.evaluation.metrics import unweighted_accuracy
from ser_repro.evaluation.splits import make_folds
from ser_repro.methods import Recognizer, Whisper

random = np.random.default_rng(0)


def room_tone(seconds: float) -> np.ndarray:
    """Mostly low frequencies, 60 dB below full scale."""
    noise = lfilter([1], [1, -0.9], random.normal(size=int(seconds * RATE)))
    return 1e-3 * noise / noise.std()


def at_15_db(speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    mixed = speech + noise * speech.std() / noise.std() / 10 ** (15 / 20)
    return mixed / max(1, np.abs(mixed).max())


def babble(length: int, others: Sequence[Clip]) -> np.ndarray:
    voices = [others[index].samples() for index in random.choice(len(others), 6)]
    return sum(np.resize(np.roll(voice, random.integers(len(voice))), length) / voice.std() for voice in voices)


def machine(length: int) -> np.ndarray:
    """Mains buzz and about eight knocks a second."""
    time = np.arange(length) / RATE
    buzz = sum(np.sin(2 * np.pi * (50 * k * time + random.random())) / k**0.5 for k in range(1, 60))
    knock = np.sin(2 * np.pi * random.uniform(600, 3000) * time[:400]) * np.geomspace(1, 0.01, 400)
    knocks = fftconvolve(random.random(length) < 8 / RATE, knock)[:length]
    return buzz / buzz.std() + knocks / max(knocks.std(), 1e-3)


def in_a_room(speech: np.ndarray) -> np.ndarray:
    """By the image method: a room of 6 by 4 by 3 m that rings for 0.5 s (Eyring), with the microphone 1 to 3 m away."""
    size = np.array([6.0, 4.0, 3.0])
    mouth, microphone = random.uniform([1, 1, 1.2], [2, 3, 1.8]), random.uniform([3, 1.5, 1], [3.7, 2.5, 1.5])
    cells = np.indices((57, 57, 57)).reshape(3, -1).T - 28
    distances = np.linalg.norm(cells * size + np.where(cells % 2, size - mouth, mouth) - microphone, axis=1)
    gains = (-0.9) ** np.abs(cells).sum(1) / distances
    response = np.bincount(((distances - distances.min()) / 343 * RATE).astype(int), gains)[: RATE // 2]
    echoed = fftconvolve(speech, response)
    return echoed * np.abs(speech).max() / np.abs(echoed).max()


def by_telephone(speech: np.ndarray) -> np.ndarray:
    """300 to 3400 Hz, at 8 kHz in 8-bit mu-law."""
    narrow = soxr.resample(sosfilt(butter(4, [300, 3400], "band", fs=RATE, output="sos"), speech), RATE, 8000)
    codes = np.round(127 * np.log1p(255 * np.abs(narrow) / np.abs(narrow).max()) / np.log(256))
    return soxr.resample(np.sign(narrow) * (256 ** (codes / 127) - 1) / 510, 8000, RATE)


def turn_labels(model: Recognizer, waves: Sequence[np.ndarray]) -> list[str | None]:
    """The clips in random order, 0.5 to 1.5 s apart. A turn gets the label of the row that covers most of it."""
    parts, spans, end = [], {}, 0.0
    for index in random.permutation(len(waves)):
        parts += [np.zeros(int(random.uniform(0.5, 1.5) * RATE)), waves[index]]
        start = end + len(parts[-2]) / RATE
        end = start + len(parts[-1]) / RATE
        spans[index] = (start, end)
    (answer,) = model.predict(np.concatenate(parts) + room_tone(end + 1)[: sum(map(len, parts))], rate=RATE)
    labels = []
    for _, (start, end) in sorted(spans.items()):
        overlap, label = max((min(row.end, end) - max(row.start, start), row.label) for row in answer.timeline)
        labels.append(label if overlap > 0 else None)
    return labels


def main(data: str, other: str, split: str, every: int) -> None:
    others = load_corpus(other).clips
    conditions = {
        "2 s of room tone on each side": lambda x: np.concatenate([room_tone(2), x, room_tone(2)]),
        "white noise at 15 dB": lambda x: at_15_db(x, random.normal(size=len(x))),
        "six other voices at 15 dB": lambda x: at_15_db(x, babble(len(x), others)),
        "buzz and knocks at 15 dB": lambda x: at_15_db(x, machine(len(x))),
        "a room's echo": in_a_room,
        "telephone": by_telephone,
    }
    truth, found = [], defaultdict(list)
    for fold in make_folds(load_corpus(data), split):
        model, test = Whisper().fit(fold.train), fold.test[::every]
        truth += [clip.label for clip in test]
        found["as recorded"] += [model.labels[index] for index in model.probabilities(test).argmax(1)]
        waves = [clip.samples() for clip in test]
        for name, change in conditions.items():
            found[name] += [answer.label for answer in model.predict([change(wave) for wave in waves], rate=RATE)]
        found["turns of a conversation"] += turn_labels(model, waves)
    print(f"| {len(truth)} clips | UA | Right, % | No speech found |\n|---|--:|--:|--:|")
    for name, labels in found.items():
        expected, predicted = np.array(truth), np.array(labels, str)
        ua, right = unweighted_accuracy(expected, predicted), 100 * np.mean(expected == predicted)
        print(f"| {name} | {ua:.1f} | {right:.1f} | {labels.count(None)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("other")
    parser.add_argument("--split", default="speaker")
    parser.add_argument("--every", type=int, default=1, help="test every Nth clip of each fold")
    main(**vars(parser.parse_args()))
