"""What a caller may change about a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ser_repro.corpora import Corpus, load_corpus
from ser_repro.errors import InputError
from ser_repro.methods import Method
from ser_repro.training.checkpoint import INTERVAL_SECONDS

Data = str | Path | Corpus


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `run`, `evaluate` and `train`, under their names on the command line."""

    out: str | Path | None = None
    split: str | None = None
    epochs: int | None = None
    folds: Sequence[int] = ()
    seeds: int = 1
    weights: str | Path | None = None
    precision: str | None = None
    set: Mapping[str, object] = field(default_factory=dict)
    only: Sequence[str] = ()
    arms: Sequence[str] = ()
    workers: int | None = None
    scheduler: str | None = None
    keep_models: bool = False
    overwrite: bool = False
    checkpoint_seconds: float = INTERVAL_SECONDS
    skip_unreadable: bool = False
    speaker_regex: str | None = None
    subset: str | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "seeds", "workers"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"--{name} must be at least 1; got {value}.")
        if self.workers and self.scheduler:
            raise InputError("Pass --workers or --scheduler, not both.")

    def corpus(self, data: Data) -> Corpus:
        if isinstance(data, Corpus):
            return data
        return load_corpus(
            data, skip_unreadable=self.skip_unreadable, speaker_regex=self.speaker_regex, subset=self.subset
        )

    def applied(self, methods: Sequence[Method]) -> list[Method]:
        """The methods with these options' settings, each where it applies."""
        known = {name for method in methods for name in method.settings()}
        if unknown := [name for name in self.set if name not in known]:
            raise InputError(f"Unknown setting {unknown[0]!r}; the settings here are {', '.join(sorted(known))}.")
        given = {"epochs": self.epochs, "precision": self.precision, "weights": self.weights, **self.set}
        changes = {name: str(value) for name, value in given.items() if value is not None}
        weights = changes.pop("weights", None)
        takers = [weights is not None and method.takes_weights(weights) for method in methods]
        if weights not in (None, "none", "default") and "weights" in known and not any(takers):
            names = ", ".join(sorted({method.name for method in methods}))
            raise InputError(f"--weights {weights} does not fit {names}.")
        return [
            method.with_text(changes | ({"weights": str(weights)} if takes else {}))
            for method, takes in zip(methods, takers, strict=True)
        ]
