"""Method: the settings and the recipe that turn labelled clips into a Recognizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np

from ser_repro.corpora import Clip
from ser_repro.errors import InputError
from ser_repro.features import perturbations
from ser_repro.features.cache import FrontEnd, Lazy, extract
from ser_repro.features.labelled import Arrays, Features, Labelled
from ser_repro.features.mixwav import draw_mixes
from ser_repro.features.perturbations import COPIES, Perturbed
from ser_repro.features.scaling import per_speaker
from ser_repro.features.sounds import WHOLE_CLIP_SECONDS, Levelled, Sound
from ser_repro.features.utterances import pieces, suitable_detector
from ser_repro.fingerprint import is_ours, source_of
from ser_repro.methods import settings
from ser_repro.recognizer import Recognizer
from ser_repro.storage import seed_from
from ser_repro.training.checkpoint import Checkpoint
from ser_repro.training.classifier import Classifier
from ser_repro.training.task import Task

if TYPE_CHECKING:
    import keras
    from onnx import ModelProto

OnEpoch = Callable[[int, Recognizer], None]
Augment = Literal["none", "mix-wav", "oversample", "perturb"]
# "default" is "none" in an experiment and "auto" in `train` and `evaluate`. "auto" is "silero" for clips of speech.
Detector = Literal["default", "auto", "silero", "energy", "none"]
MOST_PERTURBED = 5000  # a larger training set has variety of its own, and gets copies of this many sounds


def extra(off: object = "none", *, default: object = None) -> Any:
    """A newer setting. While it is `off` it is no part of a job's key or a saved model, so older ones stay valid."""
    return field(default=off if default is None else default, metadata={"off": off})


def hidden(default: Any) -> Any:
    """A field that is filled in by the package, and is no setting."""
    return field(default=default, repr=False, metadata={"setting": False})


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """Settings whose defaults are the paper's. A subclass gives `front_ends`, `learn` and `restore`."""

    name: ClassVar[str]
    revision: ClassVar[int] = 1  # raise it when equal settings give other numbers
    caveat: ClassVar[str | None] = None  # shown wherever the method's scores are

    augment: Augment = "none"
    alpha: float = 0.2
    level: Literal["recorded", "normalised"] = "recorded"
    speaker_normalisation: bool = False
    detector: Detector = extra("none", default="default")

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
        """A copy for `train` and `evaluate`: all of a clip's speech is heard, and its level does not matter."""
        return replace(self.detecting(), level="normalised")

    def detecting(self) -> Self:
        """A copy that finds the speech first, unless `detector` was chosen."""
        return replace(self, detector="auto") if self.detector == "default" else self

    def suited_to(self, clips: Sequence[Clip]) -> Self:
        """A copy in which the detector "auto" is settled on these training clips."""
        if self.detector != "auto":
            return self
        return replace(self, detector=cast(Detector, suitable_detector(clips, [clip.label for clip in clips])))

    def _extras(self) -> dict[str, Any]:
        """The newer settings, each with the value at which it is off."""
        return {item.name: item.metadata["off"] for item in fields(self) if "off" in item.metadata}

    def as_saved(self, saved: Mapping[str, Any]) -> Self:
        """A copy in which the newer settings that a saved model leaves out are off, whatever their defaults are now."""
        return replace(self, **{name: off for name, off in self._extras().items() if name not in saved})

    def takes_weights(self, source: str) -> bool:
        """Whether `--weights source` is meant for this method."""
        return False

    def resolved(self) -> Self:
        """A copy with "auto" and "default" settled for this machine, and its starting weights fetched."""
        return self

    def identity(self) -> dict[str, Any]:
        """All of a resolved method that decides its numbers, the same on any machine."""
        ours = is_ours(type(self))
        off = {name for name, value in self._extras().items() if getattr(self, name) == value}
        if self.detector == "default":
            off.add("detector")
        identity: dict[str, Any] = {
            "name": self.name,
            "class": None if ours else type(self).__qualname__,
            "revision": self.revision,
            "settings": {name: value for name, value in self.settings().items() if name not in off},
            "front_ends": {name: front_end.key for name, front_end in self.front_ends().items()},
        }
        if self.augment == "perturb":
            identity["copies"] = perturbations.REVISION
        return identity if ours else identity | {"source": source_of(type(self))}

    def departures(self) -> list[str]:
        """How the resolved method differs from the paper's in ways that its settings do not show."""
        return [self.caveat] if self.caveat else []

    def store_in(self, folder: Path, *, onnx: bool) -> None:  # noqa: B027
        """Write the files that the front ends need into a saved model's folder."""

    def stored_in(self, folder: Path) -> Self:
        """A copy that finds its files in a saved model's folder."""
        return self

    def waveform_graph(self, classifier: Classifier) -> "ModelProto | None":
        """An ONNX graph from "waveform" to the probabilities, with levelling and without detection, if there is one."""
        return None

    def to_keras(self, classifier: Classifier) -> "keras.Model":
        """A Keras model from `(batch, samples)` to the probabilities."""
        raise InputError(f"{self.name} is not a Keras network; use predict or export.")

    def check_clips(self, clips: Sequence[Clip]) -> None:
        """Refuse clips that the method cannot use."""
        if self.speaker_normalisation and any(clip.speaker is None for clip in clips):
            raise InputError("speaker_normalisation needs each clip's speaker, from a manifest or --speaker-regex.")

    def heard(self, sounds: Sequence[Sound]) -> list[Sound]:
        """The sounds after the method's gain policy."""
        return [Levelled(sound) for sound in sounds] if self.level == "normalised" else list(sounds)

    def fill_cache(self, train: Sequence[Clip], test: Sequence[Clip] = ()) -> None:
        """Extract features ahead of `fit`. Fixed windows and mixes depend on the fold and are left."""
        detector = self.suited_to(train).detector
        for clips, copied in ((train, True), (test, False)):
            short = [clip for clip in clips if clip.seconds <= WHOLE_CLIP_SECONDS]
            sounds = [piece for group in pieces(short, detector, WHOLE_CLIP_SECONDS) for piece in group]
            if copied:
                sounds += self._copies(sounds).values()
            for front_end in self.front_ends().values():
                extract(front_end, self.heard(sounds))

    def features(self, sounds: Sequence[Sound]) -> Features:
        """Each sound's features, by front end."""
        found = {name: extract(front_end, self.heard(sounds)) for name, front_end in self.front_ends().items()}
        if self.speaker_normalisation:
            found = {name: per_speaker(values, [sound.speaker for sound in sounds]) for name, values in found.items()}
        return Lazy(len(sounds), lambda index: {name: values[index] for name, values in found.items()})

    def _copies(self, sounds: Sequence[Sound]) -> dict[tuple[int, int], Sound]:
        """The perturbed copies, by the number of their original and their own. Digests choose, so folds share them."""
        if self.augment != "perturb":
            return {}
        by_digest = sorted(range(len(sounds)), key=lambda index: sounds[index].digest or "")
        chosen = by_digest if self.speaker_normalisation else by_digest[:MOST_PERTURBED]
        return {(index, copy): Perturbed(sounds[index], copy) for index in sorted(chosen) for copy in range(COPIES)}

    def augmented(self, sounds: Sequence[Sound], labels: Sequence[str], seed: int) -> tuple[list[Sound], list[str]]:
        """The training sounds followed by those made from them, and the labels of both."""
        if self.augment in ("none", "perturb"):
            copies = self._copies(sounds)
            return [*sounds, *copies.values()], [*labels, *(labels[index] for index, _ in copies)]
        mixes, mix_labels = draw_mixes(self.heard(sounds), labels, alpha=self.alpha, seed=seed_from("mixes", seed))
        made: list[Sound] = [mix if self.augment == "mix-wav" else mix.first for mix in mixes]
        return [*sounds, *made], [*labels, *mix_labels]

    def _labelled(
        self, clips: Sequence[Clip], labels: tuple[str, ...], window_seconds: float, augment_seed: int | None
    ) -> Labelled:
        """The features and classes of the clips' pieces. With a seed, the sounds that are made from them follow."""
        cut = pieces(clips, self.detector, window_seconds)
        sources = [clip for clip, group in zip(clips, cut, strict=True) for _ in group]
        sounds = [piece for group in cut for piece in group]
        names = [clip.label for clip in sources]
        originals = []
        if augment_seed is not None:
            originals = [index for index, _ in self._copies(sounds)]
            sounds, names = self.augmented(sounds, names, augment_seed)
        return Labelled(
            features=self.features(sounds),
            targets=np.array([labels.index(name) for name in names], np.int32),
            speakers=[sound.speaker for sound in sounds],
            real=len(sources),
            groups=[clip.group for clip in sources],
            originals=originals,
        )

    def task(self, train: Sequence[Clip], validation: Sequence[Clip], seed: int) -> Task:
        """What a resolved method learns from. Validation clips of labels that training lacks are left out."""
        self.check_clips(train)
        labels = tuple(sorted({clip.label for clip in train}))
        if len(labels) < 2:
            raise InputError(f"Training needs at least two labels; the training clips have {list(labels)}.")
        validation = [clip for clip in validation if clip.label in labels]
        method = self.suited_to(train)
        window_seconds = _window_seconds(train)
        return Task(
            train=method._labelled(train, labels, window_seconds, seed),
            validation=method._labelled(validation, labels, window_seconds, None),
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
        method = self.resolved().suited_to(train)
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
