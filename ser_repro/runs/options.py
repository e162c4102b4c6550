"""What a caller may change about a run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from ser_repro.corpora import Corpus, load_corpus
from ser_repro.errors import InputError
from ser_repro.methods import Method, Network
from ser_repro.training.checkpoint import INTERVAL_SECONDS
from ser_repro.training.keras_options import KerasOptions

type Data = str | Path | Corpus
type Paths = str | Path | Sequence[str | Path]
CORPUS_OPTIONS = ("skip_unreadable", "speaker_regex", "subset", "columns", "label_level")
METHOD_OPTIONS = ("epochs", "weights", "precision", "set", "loss", "optimizer", "class_weight", "callbacks")


def listed(value: Any) -> list[Any]:
    """The items of a list or tuple, nothing for None, and otherwise the one value."""
    return list(value) if isinstance(value, list | tuple | range) else [] if value is None else [value]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `run`, `evaluate` and `train`, under their names on the command line."""

    out: str | Path | None = None
    overwrite: bool = False
    keep_models: bool = False
    # Which jobs
    split: str | None = None
    folds: Sequence[int] = ()
    seeds: int = 1
    only: Sequence[str] = ()
    arms: Sequence[str] = ()
    baseline: Paths = ()
    # How a method trains
    epochs: int | None = None
    weights: Paths | None = None
    precision: str | None = None
    set: Mapping[str, object] | None = None
    loss: Any = None
    optimizer: Any = None
    class_weight: Literal["balanced"] | Mapping[str, float] | None = None
    callbacks: Sequence[Any] = ()
    # Where the jobs run
    workers: int | None = None
    scheduler: str | None = None
    checkpoint_seconds: float = INTERVAL_SECONDS
    checkpoint_dir: str | Path | None = None
    # How a corpus is read
    skip_unreadable: bool = False
    speaker_regex: str | None = None
    subset: str | None = None
    columns: Mapping[str, str] | None = None
    label_level: int | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "seeds", "workers"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise InputError(f"--{name} must be a whole number of at least 1; got {value!r}.")
        for name in ("folds", "only", "arms"):
            object.__setattr__(self, name, listed(getattr(self, name)))
        if not isinstance(self.set, Mapping | None):
            raise InputError(f"set takes a dict from settings to values; got {self.set!r}.")
        if self.workers and self.scheduler:
            raise InputError("Pass --workers or --scheduler, not both.")
        for name in {"epochs", "precision", "weights"} & self.settings.keys():
            if getattr(self, name) is not None:
                raise InputError(f"Pass --{name} or --set {name}, not both.")

    @classmethod
    def of(cls, function: str, given: Mapping[str, Any], allowed: Collection[str] | None = None) -> Self:
        """The keywords that `function` got. One that it would not use is refused."""
        allowed = allowed or [field.name for field in fields(cls)]
        for name in given:
            if name not in allowed:
                close = get_close_matches(name, allowed, 1)
                hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(allowed)}."
                raise InputError(f"{function} has no option {name!r}; {hint} A method's settings go in set={{...}}.")
        return cls(**given)

    @property
    def settings(self) -> dict[str, object]:
        return dict(self.set or {})

    @property
    def weight_sources(self) -> list[str]:
        return [str(source) for source in listed(self.settings.get("weights", self.weights))]

    @property
    def keras_options(self) -> KerasOptions:
        return KerasOptions(
            loss=self.loss, optimizer=self.optimizer, class_weight=self.class_weight, callbacks=self.callbacks
        )

    def corpus(self, data: Data) -> Corpus:
        if isinstance(data, Corpus):
            return data
        if not isinstance(data, str | PathLike):
            raise InputError(f"The data must be a folder, a table's file or a Corpus; got a {type(data).__name__}.")
        return load_corpus(data, **{name: getattr(self, name) for name in CORPUS_OPTIONS})

    def corpora(self, data: Data | Sequence[Data]) -> list[Corpus]:
        """Where some of the sources are tables, `columns` is meant for those."""
        sources = listed(data)
        if not sources:
            raise InputError("Name at least one corpus.")
        are_tables = [isinstance(source, str | PathLike) and Path(source).expanduser().is_file() for source in sources]
        for_others = replace(self, columns=None) if any(are_tables) else self
        return [(self if is_table else for_others).corpus(s) for s, is_table in zip(sources, are_tables, strict=True)]

    def _weights_for(self, methods: Sequence[Method]) -> list[str | None]:
        """For each method, the one of `--weights` that is meant for it. "none" and "default" give way to a file."""
        found: list[str | None] = [None] * len(methods)
        for source in self.weight_sources:
            general = source in ("none", "default")
            takers = [index for index, method in enumerate(methods) if method.takes_weights(source)]
            if not takers and not general:
                raise InputError(_unfit(source, methods))
            for index in takers:
                if not general and found[index] not in (None, "none", "default"):
                    raise InputError(f"Both --weights {found[index]} and {source} fit {methods[index].name}; pass one.")
                found[index] = (found[index] or source) if general else source
        return found

    def applied(self, methods: Sequence[Method]) -> list[Method]:
        """The methods with these options' settings, each where it applies. One that applies nowhere is refused."""
        known = {name for method in methods for name in method.settings()}
        if unknown := [name for name in self.settings if name not in known]:
            raise InputError(f"Unknown setting {unknown[0]!r}; the settings here are {', '.join(sorted(known))}.")
        for_keras = self.keras_options.given()
        if for_keras and not any(isinstance(method, Network) for method in methods):
            raise InputError(f"{for_keras[0]} is for Keras networks, and none is trained here.")
        given = {"epochs": self.epochs, "precision": self.precision, **self.settings, "weights": None}
        changes = {name: str(value) for name, value in given.items() if value is not None}
        applied = []
        for method, weights in zip(methods, self._weights_for(methods), strict=True):
            method = method.with_text(changes | ({"weights": weights} if weights else {}))
            if for_keras and isinstance(method, Network):
                method = replace(method, keras_options=self.keras_options)
            applied.append(method)
        return applied

    def idle(self, methods: Sequence[Method]) -> list[str]:
        """Those of --epochs and --precision that were given, and that none of these methods has."""
        known = {name for method in methods for name in method.settings()}
        return [name for name in ("epochs", "precision") if getattr(self, name) is not None and name not in known]


def _unfit(source: str, methods: Sequence[Method]) -> str:
    names = ", ".join(sorted({method.name for method in methods})) or "this experiment"
    absent = "" if Path(source).expanduser().exists() else ", and is no file or folder"
    return f"--weights {source} does not fit {names}{absent}."
