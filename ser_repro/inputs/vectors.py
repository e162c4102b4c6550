"""Inputs that are one vector for a whole clip: openSMILE's functionals, and Whisper's vector."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

from ser_repro.features.image import Array
from ser_repro.features.labelled import Arrays, Labelled, vectors_of
from ser_repro.features.scaling import fit_scaling, standardised
from ser_repro.features.smile import Functionals
from ser_repro.inputs.base import Details, Input

NAMED_FEATURES = 30  # how many of the best a record names
RANKING_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class SelectedFunctionals(Input):
    """The `keep` functionals that LightGBM finds most important, standardised (Tu et al. 2023, section 3.3)."""

    name = "functionals"
    fits_in_a_model = False

    front_end: Functionals
    source: str = "vector"
    keep: int = 1200
    importance: Literal["split", "gain"] = "split"
    rounds: int = 100
    ranking: tuple[int, ...] | None = None  # made beforehand, and not from the training clips

    def rank(self, vectors: np.ndarray, targets: Any, cv: Any) -> tuple[int, ...]:
        """All columns, the most important first. `cv` is that of `LightGBMSelector`."""
        from ser_repro.features.selection import LightGBMSelector

        selector = LightGBMSelector(importance=self.importance, cv=cv, rounds=self.rounds, cache=True)
        return tuple(selector.fit(vectors, targets).ranking_.tolist())

    def choose_columns(self, train: Labelled, vectors: np.ndarray) -> tuple[np.ndarray, Details]:
        """The columns to keep, and the names of the best. Mixes have no say in the ranking."""
        if self.keep >= vectors.shape[1]:
            return np.arange(vectors.shape[1]), {}
        ranking = self.ranking or self.rank(vectors[: train.real], train.targets[: train.real], RANKING_FOLDS)
        names = self.front_end.names
        return np.sort(ranking[: self.keep]), {"top features": [names[i] for i in ranking[:NAMED_FEATURES]]}

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        vectors = vectors_of(train.features, self.source)
        columns, details = self.choose_columns(train, vectors)
        return fit_scaling(vectors[:, columns], self.prefix) | {"columns": columns}, details

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        return {"functionals": standardised(features[arrays["columns"]], arrays, self.prefix)}


@dataclass(frozen=True, kw_only=True)
class Embedding(Input):
    """Beyond the papers: a frozen encoder's vector, standardised. `into` names the model's input that gets it."""

    name = "embedding"

    source: str = "embedding"
    prefix: str = "embedding_"
    into: str = "embedding"

    def measure(self, train: Labelled, known: Arrays) -> tuple[Arrays, Details]:
        return fit_scaling((clip[self.source] for clip in train.features), self.prefix), {}

    def values(self, features: Array, arrays: Arrays, xp: ModuleType = np) -> dict[str, Array]:
        return {self.into: standardised(features, arrays, self.prefix, xp)}


@dataclass(frozen=True, kw_only=True)
class AllFunctionals(Embedding):
    """Beyond the papers: a set of openSMILE's functionals in the place of an encoder's vector, or joined to it."""

    fits_in_a_model = False

    source: str = "vector"
    prefix: str = "functionals_"


def embedding_width(arrays: Arrays) -> int:
    """The joint width of the `Embedding` and `AllFunctionals` that were measured, or 0 without either."""
    return sum(len(arrays.get(f"{kind.prefix}mean", ())) for kind in (Embedding, AllFunctionals))
