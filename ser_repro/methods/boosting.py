"""LightGBM on openSMILE functionals, and the choice among them (Tu et al. 2023, sections 3.3 and 5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from ser_repro.corpora import Clip
from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays, Features, vectors_of
from ser_repro.features.smile import FeatureSet, Framing, Functionals
from ser_repro.methods.base import Method, hidden
from ser_repro.training.classifier import Classifier
from ser_repro.training.task import Task

TREES = "trees.txt"
NAMED_FEATURES = 30  # how many of the best a record names


@dataclass(frozen=True, kw_only=True)
class Selecting(Method):
    """A method that reads the `keep` most important functionals, ranked on five folds of its training clips."""

    feature_set: FeatureSet = "IS10"
    framing: Framing = "25ms"
    keep: int = 1200
    importance: Literal["split", "gain"] = "split"
    rounds: int = 100
    ranking: tuple[int, ...] | None = hidden(None)

    @property
    def functionals(self) -> Functionals:
        return Functionals(self.feature_set, self.framing)

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"vector": self.functionals}

    def _rank(self, vectors: np.ndarray, targets: Any, cv: Any) -> np.ndarray:
        from ser_repro.features.selection import LightGBMSelector

        selector = LightGBMSelector(importance=self.importance, cv=cv, rounds=self.rounds, cache=True)
        return np.asarray(selector.fit(vectors, targets).ranking_)

    def ranked_over(self, clips: Sequence[Clip], folds: Sequence[tuple[list[int], list[int]]]) -> Self:
        """A copy with one ranking for all folds, as the paper makes it. Every test clip has had a say in it."""
        vectors = vectors_of(self.features(clips))
        return replace(self, ranking=tuple(self._rank(vectors, [clip.label for clip in clips], folds).tolist()))

    def choose_columns(self, task: Task, vectors: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """The columns to keep, and the names of the best. Mixes have no say in the ranking."""
        if self.keep >= vectors.shape[1]:
            return np.arange(vectors.shape[1]), {}
        real = task.train.real
        ranking = np.array(self.ranking) if self.ranking else self._rank(vectors[:real], task.train.targets[:real], 5)
        names = self.functionals.names
        return np.sort(ranking[: self.keep]), {"top features": [names[i] for i in ranking[:NAMED_FEATURES]]}


class Trees(Classifier):
    def __init__(self, booster: Any, arrays: Arrays, details: dict[str, Any] | None = None) -> None:
        super().__init__(arrays, details)
        self.booster = booster

    def probabilities(self, features: Features) -> np.ndarray:
        return np.asarray(self.booster.predict(vectors_of(features)[:, self.arrays["columns"]]))

    def save(self, folder: Path, *, onnx: bool) -> None:
        (folder / TREES).write_bytes(self.booster.model_to_string().encode())


@dataclass(frozen=True, kw_only=True)
class LightGBM(Selecting):
    """LightGBM at its defaults on the 1582 IS10 functionals."""

    name = "lightgbm"
    keep: int = 6373  # the widest set, so that nothing is left out

    def learn(self, task: Task) -> Classifier:
        from ser_repro.features.selection import boost

        vectors = vectors_of(task.train.features)
        columns, details = self.choose_columns(task, vectors)
        return Trees(boost(vectors[:, columns], task.train.targets, rounds=self.rounds), {"columns": columns}, details)

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        import lightgbm

        return Trees(lightgbm.Booster(model_str=(folder / TREES).read_bytes().decode()), arrays)
