"""Mix-wav (Tu et al. 2023, sections 3.1 and 4.2): new training clips as weighted sums of two clips of one class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ser_repro.features.sounds import Sound, Waveform, derived_digest


def multiples(counts: Mapping[str, int]) -> dict[str, int]:
    """By how much each class grows: the whole number that brings it nearest to twice the largest class."""
    return {label: int(2 * max(counts.values()) / count + 0.5) for label, count in counts.items()}


@dataclass(frozen=True)
class Mix:
    """`weight * first + (1 - weight) * second`, starts aligned and the shorter padded with zeros."""

    first: Sound
    second: Sound
    weight: float

    @property
    def digest(self) -> str | None:
        return derived_digest([self.first, self.second], "mix", self.weight)

    @property
    def seconds(self) -> float:
        return max(self.first.seconds, self.second.seconds)

    @property
    def speaker(self) -> str | None:
        return (self.first if self.weight >= 0.5 else self.second).speaker

    def samples(self) -> np.ndarray:
        first, second = self.first.samples(), self.second.samples()
        mixed = np.zeros(max(len(first), len(second)), np.float32)
        mixed[: len(first)] = self.weight * first
        mixed[: len(second)] += (1 - self.weight) * second
        return mixed


def draw_mixes(
    sounds: Sequence[Sound], labels: Sequence[str], *, alpha: float, seed: int
) -> tuple[list[Mix], list[str]]:
    """The mixes that balance the classes, and their labels. Parents differ, so a class of one clip gets none."""
    members: dict[str, list[Sound]] = {}
    for sound, label in zip(sounds, labels, strict=True):
        members.setdefault(label, []).append(sound)
    random = np.random.default_rng(seed)
    mixes, mix_labels = [], []
    for label, multiple in sorted(multiples({label: len(group) for label, group in members.items()}).items()):
        group = members[label]
        for _ in range((multiple - 1) * len(group) if len(group) > 1 else 0):
            first, second = random.choice(len(group), 2, replace=False)
            mixes.append(Mix(group[first], group[second], round(float(random.beta(alpha, alpha)), 9)))
            mix_labels.append(label)
    return mixes, mix_labels


def mix_wav(
    waveforms: Sequence[np.ndarray], labels: Sequence[str], *, alpha: float = 0.2, seed: int = 0
) -> tuple[list[np.ndarray], list[str]]:
    """The given mono float waveforms followed by their mixes, and the labels of both. Pass training clips only."""
    mixes, mix_labels = draw_mixes([Waveform(waveform) for waveform in waveforms], labels, alpha=alpha, seed=seed)
    return [*waveforms, *(mix.samples() for mix in mixes)], [*labels, *mix_labels]
