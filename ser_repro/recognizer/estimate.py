"""How good a trained model is likely to be, in plain sentences."""

from collections.abc import Callable, Sequence

import numpy as np

from ser_repro.corpora import Clip
from ser_repro.evaluation.metrics import unweighted_accuracy

CLIPS_PER_LABEL = 60  # of the training clips, the model is asked about this many
UA = "UA (the mean recall of the labels)"
DETECTOR_NOTES = {
    "energy": "The speech detector missed most clips of some label, so this model takes any distinct sound for speech.",
    "none": "This model has no speech detector, so it also labels silence and noise.",
}


def _sample(clips: Sequence[Clip], labels: Sequence[str]) -> list[Clip]:
    by_label = [[clip for clip in clips if clip.label == label] for label in labels]
    return [clip for group in by_label for clip in group[:: -(-len(group) // CLIPS_PER_LABEL)]]


def _basis(train: Sequence[Clip], held_out: Sequence[Clip]) -> str:
    """What was held out. Without `held_out`, the inner folds of `train` were."""
    trained, tested = {clip.speaker for clip in train}, {clip.speaker for clip in held_out}
    if held_out and None not in trained | tested and not trained & tested:
        return f"on new speakers, from {len(tested)} held out of training, who also chose the epoch"
    if not held_out and None not in trained and len(trained) > 1:
        return "on new speakers, from inner folds that held out whole speakers"
    origin = f"{len(held_out)} held-out clips" if held_out else "inner folds"
    return f"on new clips of the same speakers, from {origin}; expect less on other speakers"


def estimate(
    predict: Callable[[Sequence[Clip]], np.ndarray],
    labels: Sequence[str],
    train: Sequence[Clip],
    validation: Sequence[Clip],
    *,
    inner_ua: float | None,
    detector: str,
    by_speaker: bool,
) -> str:
    """`predict` gives probabilities. With `by_speaker`, it needs all clips of a speaker at once."""
    held_out = list(validation) if {clip.label for clip in validation} >= set(labels) else []
    asked = held_out or (list(train) if by_speaker else _sample(train, labels))
    predicted = np.array(labels)[predict(asked).argmax(1)]
    score = unweighted_accuracy(np.array([clip.label for clip in asked]), predicted)
    chance = 100 / len(labels)
    if not held_out and inner_ua is not None:
        score = inner_ua
    if held_out or inner_ua is not None:
        lines = [
            f"Expected {UA}: about {score:.0f}% {_basis(train, held_out)}. Chance is {chance:.0f}%.",
            "That is for recordings like these. In other rooms or languages, or on unacted speech, expect less.",
        ]
    else:
        lines = [
            f"There is only a training score: {score:.0f}% {UA}, where chance is {chance:.0f}%.",
            "It says nothing about new recordings. `ser-repro evaluate` with the same options measures that.",
        ]
    if len(set(predicted)) == 1:
        clips = "held-out" if held_out else "training"
        lines.append(f'The model predicts one label, "{predicted[0]}", for every {clips} clip tried. Do not use it.')
    elif score <= chance:
        lines.append("That is no better than chance. Do not rely on this model.")
    if detector != "silero":
        lines.append(DETECTOR_NOTES.get(detector, DETECTOR_NOTES["none"]))
    return "\n".join(lines)
