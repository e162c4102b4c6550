"""LightGBM on openSMILE functionals (Tu et al. 2023, sections 3.3 and 5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from ser_repro.corpora import Clip
from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays, vectors_of
from ser_repro.features.smile import FeatureSet, Framing, Functionals
from ser_repro.inputs import SelectedFunctionals
from ser_repro.methods.base import Method, hidden
from ser_repro.training.classifier import Classifier
from ser_repro.training.task import Task
from ser_repro.training.trees import Trees

IndexFolds = Sequence[tuple[list[int], list[int]]]  # each fold's training and test clips, as positions in the corpus


def ranking_over(
    method: Method, selection: SelectedFunctionals, clips: Sequence[Clip], folds: IndexFolds
) -> tuple[int, ...]:
    """One ranking for all folds, as the paper makes it. Every test clip has had a say in it."""
    return selection.rank(vectors_of(method.features(clips)), [clip.label for clip in clips], folds)


@dataclass(frozen=True, kw_only=True)
class LightGBM(Method):
    """LightGBM at its defaults on the 1582 IS10 functionals."""

    name = "lightgbm"

    feature_set: FeatureSet = "IS10"
    framing: Framing = "25ms"
    keep: int = 6373  # the widest set, so that nothing is left out
    importance: Literal["split", "gain"] = "split"
    rounds: int = 100
    ranking: tuple[int, ...] | None = hidden(None)

    @property
    def selection(self) -> SelectedFunctionals:
        return SelectedFunctionals(
            front_end=Functionals(self.feature_set, self.framing),
            keep=self.keep,
            importance=self.importance,
            rounds=self.rounds,
            ranking=self.ranking,
        )

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"vector": self.selection.front_end}

    def ranked_over(self, clips: Sequence[Clip], folds: IndexFolds) -> Self:
        return replace(self, ranking=ranking_over(self, self.selection, clips, folds))

    def learn(self, task: Task) -> Classifier:
        from ser_repro.features.selection import boost

        vectors = vectors_of(task.train.features)
        columns, details = self.selection.choose_columns(task.train, vectors)
        return Trees(boost(vectors[:, columns], task.train.targets, rounds=self.rounds), {"columns": columns}, details)

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        return Trees.read(folder, arrays)
