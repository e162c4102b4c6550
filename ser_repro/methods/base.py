"""Method: the settings and the recipe that turn labelled clips into a Recognizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ser_repro.corpora import Clip
from ser_repro.errors import InputError
from ser_repro.features.cache import FrontEnd, Lazy, extract
from ser_repro.features.labelled import Arrays, Features, Labelled
from ser_repro.features.mixwav import draw_mixes
from ser_repro.features.scaling import per_speaker
from ser_repro.features.sounds import WHOLE_CLIP_SECONDS, Levelled, Sound, pieces
from ser_repro.fingerprint import is_ours, source_of
from ser_repro.methods import settings
from ser_repro.recognizer import Recognizer
from ser_repro.storage import seed_from
from ser_repro.training.checkpoint import Checkpoint
from ser_repro.training.classifier import Classifier
from ser_repro.training.task import Task

OnEpoch = Callable[[int, Recognizer], None]


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """Settings whose defaults are the paper's. A subclass gives `front_ends`, `learn` and `restore`."""

    name: ClassVar[str]
    revision: ClassVar[int] = 1  # raise it when equal settings give other numbers
    caveat: ClassVar[str | None] = None  # shown wherever the method's scores are

    augment: Literal["none", "mix-wav", "oversample"] = "none"
    alpha: float = 0.2
    level: Literal["recorded", "normalised"] = "recorded"
    speaker_normalisation: bool = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name, cls.caveat = cls.__name__.lower(), vars(cls).get("caveat")

    def __post_init__(self) -> None:
        settings.check(self)

    @abstractmethod
    def front_ends(self) -> dict[str, FrontEnd]:
        """The features that the method reads, by name."""

    @abstractmethod
    def learn(self, task: Task) -> Classifier:
        """Fit everything that depends on the data."""

    @abstractmethod
    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        """The classifier that saved itself in `folder`."""

    @property
    def needs_validation(self) -> bool:
        return False

    def settings(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.metadata.get("setting", True)}

    def with_text(self, changes: Mapping[str, str]) -> Self:
        """A copy with those of the `--set` values that name a setting of this method."""
        known = {name: text for name, text in changes.items() if name in self.settings()}
        return replace(self, **{name: settings.parse(self, name, text) for name, text in known.items()})

    def for_use(self) -> Self:
        """A copy for `train` and `evaluate`: all of a clip is heard, and its recording level does not matter."""
        return replace(self, level="normalised")

    def takes_weights(self, source: str) -> bool:
        """Whether `--weights source` is meant for this method."""
        return False

    def resolved(self) -> Self:
        """A copy with "auto" and "default" settled for this machine, and its starting weights fetched."""
        return self

    def identity(self) -> dict[str, Any]:
        """All of a resolved method that decides its numbers, the same on any machine."""
        ours = is_ours(type(self))
        extras = {item.name: item.metadata["off"] for item in fields(self) if "off" in item.metadata}
        off = {name for name, value in extras.items() if getattr(self, name) == value}
        identity: dict[str, Any] = {
            "name": self.name,
            "class": None if ours else type(self).__qualname__,
            "revision": self.revision,
            "settings": {name: value for name, value in self.settings().items() if name not in off},
            "front_ends": {name: front_end.key for name, front_end in self.front_ends().items()},
        }
        return identity if ours else identity | {"source": source_of(type(self))}

    def departures(self) -> list[str]:
        """How the resolved method differs from the paper's in ways that its settings do not show."""
        return [self.caveat] if self.caveat else []

    def store_in(self, folder: Path, *, onnx: bool) -> None:  # noqa: B027
        """Write the files that the front ends need into a saved model's folder."""

    def stored_in(self, folder: Path) -> Self:
        """A copy that finds its files in a saved model's folder."""
        return self

    def check_clips(self, clips: Sequence[Clip]) -> None:
        """Refuse clips that the method cannot use."""
        if self.speaker_normalisation and any(clip.speaker is None for clip in clips):
            raise InputError("speaker_normalisation needs each clip's speaker, from a manifest or --speaker-regex.")

    def heard(self, sounds: Sequence[Sound]) -> list[Sound]:
        """The sounds after the method's gain policy."""
        return [Levelled(sound) for sound in sounds] if self.level == "normalised" else list(sounds)

    def fill_cache(self, sounds: Sequence[Sound]) -> None:
        """Extract features ahead of `fit`. The windows of long sounds, and mixes, depend on the fold and are left."""
        for front_end in self.front_ends().values():
            extract(front_end, self.heard([sound for sound in sounds if sound.seconds <= WHOLE_CLIP_SECONDS]))

    def features(self, sounds: Sequence[Sound]) -> Features:
        """Each sound's features, by front end."""
        found = {name: extract(front_end, self.heard(sounds)) for name, front_end in self.front_ends().items()}
        if self.speaker_normalisation:
            found = {name: per_speaker(values, [sound.speaker for sound in sounds]) for name, values in found.items()}
        return Lazy(len(sounds), lambda index: {name: values[index] for name, values in found.items()})

    def augmented(self, sounds: Sequence[Sound], labels: Sequence[str], seed: int) -> tuple[list[Sound], list[str]]:
        """The training sounds followed by those made from them, and the labels of both."""
        if self.augment == "none":
            return list(sounds), list(labels)
        mixes, mix_labels = draw_mixes(self.heard(sounds), labels, alpha=self.alpha, seed=seed_from("mixes", seed))
        made: list[Sound] = [mix if self.augment == "mix-wav" else mix.first for mix in mixes]
        return [*sounds, *made], [*labels, *mix_labels]

    def _labelled(
        self, clips: Sequence[Clip], labels: tuple[str, ...], window_seconds: float, augment_seed: int | None
    ) -> Labelled:
        """The clips' features and classes. With a seed, the sounds that are made from them follow."""
        parts = [(piece, clip.label) for clip in clips for piece in pieces(clip, window_seconds)]
        sounds = [piece for piece, _ in parts]
        names = [label for _, label in parts]
        if augment_seed is not None:
            sounds, names = self.augmented(sounds, names, augment_seed)
        targets = np.array([labels.index(name) for name in names], np.int32)
        return Labelled(self.features(sounds), targets, [sound.speaker for sound in sounds], len(parts))

    def task(self, train: Sequence[Clip], validation: Sequence[Clip], seed: int) -> Task:
        """What a resolved method learns from. Validation clips of labels that training lacks are left out."""
        self.check_clips(train)
        labels = tuple(sorted({clip.label for clip in train}))
        if len(labels) < 2:
            raise InputError(f"Training needs at least two labels; the training clips have {list(labels)}.")
        validation = [clip for clip in validation if clip.label in labels]
        window_seconds = _window_seconds(train)
        return Task(
            train=self._labelled(train, labels, window_seconds, seed),
            validation=self._labelled(validation, labels, window_seconds, None),
            labels=labels,
            seed=seed,
        )

    def fit(
        self,
        train: Sequence[Clip],
        validation: Sequence[Clip] = (),
        *,
        seed: int = 0,
        on_epoch: OnEpoch | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Recognizer:
        """Train. `on_epoch(epoch, recognizer)` may watch each epoch; nothing that it learns comes back."""
        method = self.resolved()
        task = method.task(train, validation, seed)
        if method.needs_validation and not task.validation.real:
            raise InputError(f"{self.name} chooses its epoch on validation clips, and has none of its labels.")
        recognizer_of = partial(Recognizer, method, task.labels, _window_seconds(train))

        def after_epoch(epoch: int, classifier: Classifier) -> None:
            if on_epoch:
                on_epoch(epoch, recognizer_of(classifier))

        return recognizer_of(method.learn(replace(task, after_epoch=after_epoch, checkpoint=checkpoint)))


def _window_seconds(train: Sequence[Clip]) -> float:
    """The length of the windows in which a long recording is heard: that of the median clip, within 3 to 10 s."""
    return round(min(max(median(clip.seconds for clip in train), 3.0), 10.0), 1)


def extra(off: object = "none") -> Any:
    """A setting for an optional part. While it is `off` it is no part of a job's key, so finished jobs are kept."""
    return field(default=off, metadata={"off": off})


def hidden(default: Any) -> Any:
    """A field that is filled in by the package, and is no setting."""
    return field(default=default, repr=False, metadata={"setting": False})
