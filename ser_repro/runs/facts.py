"""What the figures that train nothing need to know about a corpus. It is kept in the plan."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ser_repro.audio import RATE
from ser_repro.corpora import Clip
from ser_repro.features.mixwav import Mix
from ser_repro.methods import MhaCrnn

ENVELOPE_SAMPLES = 160


def _augmented(train: Sequence[Clip]) -> tuple[list[Any], list[str]]:
    return MhaCrnn().augmented(train, [clip.label for clip in train], seed=0)


def class_counts(train: Sequence[Clip]) -> dict[str, Any]:
    """Each label's clips before and after Mix-wav."""
    before, after = Counter(clip.label for clip in train), Counter(_augmented(train)[1])
    return {label: [before[label], after[label]] for label in sorted(before)}


def one_mix(train: Sequence[Clip]) -> dict[str, Any]:
    """The peak envelopes of the most even mix and of its parents."""
    mixes: list[Any] = [sound for sound in _augmented(train)[0] if isinstance(sound, Mix)]
    if not mixes:
        return {}
    mix = min(mixes, key=lambda mix: abs(mix.weight - 0.5))

    def envelope(samples: np.ndarray) -> list[float]:
        peaks = np.maximum.reduceat(np.abs(samples), range(0, len(samples), ENVELOPE_SAMPLES))
        return [round(float(peak), 3) for peak in peaks]

    return {
        "weight": mix.weight,
        "label": mix.first.label,
        "files": [mix.first.file, mix.second.file],
        "step_seconds": ENVELOPE_SAMPLES / RATE,
        "envelopes": [envelope(sound.samples()) for sound in (mix.first, mix.second, mix)],
    }


FACTS: dict[str, Callable[[Sequence[Clip]], dict[str, Any]]] = {"class counts": class_counts, "mix": one_mix}
